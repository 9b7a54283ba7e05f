"""The real Gemini CLI and Qwen Code, driven over the Agent Client Protocol as an editor does it."""

import itertools
import json
import shutil
import subprocess

import psutil
import pytest

from tests.live import cards, install
from tests.support.running import environment, yourturn

PROMPT, ANSWER = "Sort the shelf labels", "The labels are now in order."


class Host:
    """A shell under an editor's name, whose child is the agent."""

    def __init__(self, name, agent, project):
        (program := agent.home / name).symlink_to(shutil.which("sh"))
        self.process = subprocess.Popen(
            [program, "-c", '"$@"; exit', name, *agent.command(project, "--acp")],
            cwd=project,
            env=environment(agent.home, PATH=install.search_path(), **agent.environment()),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._ids = itertools.count(1)
        self.ask("initialize", protocolVersion=1, clientCapabilities={})
        self.session = self.ask("session/new", cwd=str(project), mcpServers=[])["sessionId"]

    def ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        replies = map(json.loads, self.process.stdout)
        return next(reply["result"] for reply in replies if reply.get("id") == request["id"])

    def prompt(self, text):
        self.ask("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": text}])

    def close(self):
        for child in psutil.Process(self.process.pid).children(recursive=True):
            child.kill()
        self.process.communicate()


@pytest.mark.parametrize(
    ("name", "was_typed_in"), [("gemini", True), ("gemini", False), ("qwen", False)]
)
def test_a_turn_in_an_editor_alerts_until_the_editor_closes(
    request, name, was_typed_in, home, project, monitor, desktop
):
    agent = request.getfixturevalue(name)
    typed = home / ".gemini/tmp/bookshop/logs.json"
    if was_typed_in:  # Only then does a prompt that was not typed look headless.
        typed.parent.mkdir(parents=True)
        typed.write_text("[]")
    agent.model.say(PROMPT, ANSWER)
    host = Host("zed", agent, project)
    host.prompt(PROMPT)
    card = cards.shown(desktop, ANSWER)
    assert typed.with_name("chats").exists() is (name == "gemini")
    assert monitor.wait_for("delivered")["session"] == host.session
    plan = json.loads(yourturn(home, "open", "--dry-run", "--json").stdout)
    assert plan["reason"] == "no window of Zed was found"
    host.close()
    cards.withdrawn(desktop, card)
