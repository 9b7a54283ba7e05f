"""Whether a run that looks headless is a person's, at work in an editor that drives its agent."""

import re
from collections.abc import Collection, Iterable, Sequence

from yourturn.model import Ancestor

# By the name of the program. VS Code is not here, as the agents' own extensions name themselves.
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
_OWN_EDITORS = {"--channel=VSCode", "--channel=desktop"}  # How Qwen Code's name themselves.
_SDK_AGENT = re.compile(r"claude-(agent-sdk|code)[/\\]cli\.js$")


def named(programs: Iterable[str]) -> str:
    """The first editor among `programs`, as people call it, or nothing."""
    pairs = ((_bare(program), name) for program in programs for name in _EDITORS)
    return next((name for program, name in pairs if re.fullmatch(_EDITORS[name], program)), "")


def drives(lineage: Sequence[Ancestor], agents: Collection[str]) -> bool:
    """`lineage` begins with the agent's own process.

    Not if it was started in the editor's terminal, or by another agent that the editor drives.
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
