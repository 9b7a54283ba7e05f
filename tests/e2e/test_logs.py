"""`yourturn logs` tells what the monitor did, and nothing that a person would not paste."""

import subprocess

import pytest

from tests.e2e.checks import alerts
from tests.phone.servers import TOPIC, Scripted
from tests.support.running import COMMAND, Running, environment, yourturn
from tests.support.waiting import until

TOKEN = "tk_0123456789abcdefghijklmnopqrs"


def logs(home):
    done = yourturn(home, "logs")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("answer", [403, 500, None], ids=["refused", "failed", "hung up"])
def test_the_log_holds_troubles_and_no_conversation_topic_or_token(
    home, claude, codex, configure, stack, answer
):
    def echo(request):
        return answer and (answer, f"{request.path} {request.headers} {request.body}".encode())

    server = stack.enter_context(Scripted(echo))
    phone = f"[phone]\nurl = '{server.url}'\ntoken = '{TOKEN}'\nafter = 0\ndetails = true\n"
    configure(phone)
    with Running(home) as monitor:
        for agent in (claude(title="Private title"), codex(title="Private title")):
            agent.prompt("Private prompt")
            agent.write(b'{"type": "user", "message": "Private and cut short\n')
            agent.append({"type": "assistant", "message": ["Private and misshapen"]})
            agent.finish("Private answer")
            monitor.wait_for("pending", session=agent.id)
        claude("blog").ask_approval("./private.sh")
        until(lambda: server.address in monitor.stderr, monitor.report)
        configure(phone.replace(f"'{TOKEN}'", f"['{TOKEN}']"))
        until(lambda: "last good settings" in monitor.stderr, monitor.report)
        configure(phone.replace("http://", "htp:/"))
        until(lambda: monitor.stderr.count("last good settings") == 2, monitor.report)
    log = logs(home)
    assert ("last good settings" in log, server.address in log) == (True, True)
    assert [word for word in ("private", TOPIC, TOKEN) if word.lower() in log.lower()] == []


def test_the_log_outlasts_a_crash_and_a_restart(home, claude, configure):
    with Running(home) as monitor:
        assert alerts(monitor, agent := claude())
        assert yourturn(home, "unmute").returncode == 0
        configure(alerts="enabled = 'maybe'")
        until(lambda: "last good settings" in logs(home))
        monitor.kill()
    first = logs(home)
    assert (f"claude session {agent.id}: delivered" in first, "Asked: Unmute" in first) == (
        True,
        True,
    )
    configure()
    with Running(home):
        pass
    assert logs(home).startswith(first)
    assert logs(home) != first


def test_follow_prints_what_is_added(home, tmp_path, configure, stack):
    stack.enter_context(Running(home))
    with (output := tmp_path / "output").open("w") as file:
        command = [*COMMAND, "logs", "--follow"]
        follower = stack.enter_context(
            subprocess.Popen(command, env=environment(home), stdout=file)
        )
    stack.callback(follower.kill)
    until(output.read_text, "the log so far")
    configure(alerts="enabled = 'maybe'")
    until(lambda: "last good settings" in output.read_text(), output.read_text)


def test_with_no_log_it_says_so_and_leaves_nothing_behind(home):
    before = set(home.rglob("*"))
    done = yourturn(home, "logs")
    assert "log" in done.stdout + done.stderr
    assert ("Traceback" in done.stderr, done.returncode in (0, 1)) == (False, True)
    assert set(home.rglob("*")) == before
