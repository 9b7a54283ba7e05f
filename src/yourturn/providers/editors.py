"""Decides whether a run that looks headless is really a person's, driven through an editor.

No real editor or desktop app was run, so their program names are reported. Gemini CLI and Qwen Code
were run under a stand-in with Zed's name.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from yourturn.model import Ancestor

# Each pattern matches the name of the editor's program. VS Code is not listed, because the agents'
# own extensions identify themselves.
_EDITORS = {
    "Zed": r"zed(-editor|itor|-preview|-nightly|-remote-server.*|-remote-serv)?",
    "JetBrains": r"(idea|pycharm|(web|php)storm|goland|clion|rider|rubymine|rustrover)(64)?",
    "Neovim": r"nvim",
    "Emacs": r"emacs(-.*)?",
    "Sublime Text": r"sublime_text",
    "Xcode": r"xcode",
    "Obsidian": r"obsidian",
    "Conductor": r"conductor",
}
_SHELLS = re.compile(r"-?((ba|z|da|k|c|tc|fi)?sh|nu|cmd|pwsh|powershell)")
# Qwen Code's own extension and desktop app pass these options (reported).
_OWN_EDITORS = {"--channel=VSCode", "--channel=desktop"}
_SDK_AGENT = re.compile(r"claude-(agent-sdk|code)[/\\]cli\.js$")


def named(programs: Iterable[str]) -> str:
    """Returns the usual name of the first editor among `programs`, or "" if there is none."""
    pairs = ((_bare(program), name) for program in programs for name in _EDITORS)
    return next((name for program, name in pairs if re.fullmatch(_EDITORS[name], program)), "")


def drives(lineage: Sequence[Ancestor], agents: Collection[str]) -> bool:
    """Whether an editor drives the agent. `lineage` begins with the agent's own process.

    The editor must be among the process's ancestors, with no shell prompt and no other agent in
    between. So an agent that was started in the editor's terminal does not count.
    """
    if lineage and _OWN_EDITORS.intersection(lineage[0].argv):
        return True
    for ancestor in lineage[1:]:
        if named([ancestor.name]):
            return lineage[0].tty in ("", ancestor.tty)
        name, arguments = _bare(ancestor.name), ancestor.argv[1:]
        is_prompt = _SHELLS.fullmatch(name) and all(each.startswith("-") for each in arguments)
        if is_prompt or name in agents or any(map(_SDK_AGENT.search, arguments)):
            return False
    return False


def _bare(program: str) -> str:
    return program.lower().removesuffix(".exe")
