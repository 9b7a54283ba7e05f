"""What a tool call is about. Agents name their tools differently, but the arguments much alike."""

import re

from yourturn.model import MOST_OPTIONS, OPTION_LENGTH
from yourturn.providers import records as read
from yourturn.providers.records import Record
from yourturn.text import command, plain

_SHELL = re.compile(r"(?i)^(bash|powershell|shell|(run_shell|run_terminal|execute)_command)$")
_MCP = re.compile(r"mcp__(.+?)__(.+)")
_SUBJECTS = (
    *("command", "file_path", "filePath", "notebook_path", "url", "query", "pattern"),
    *("path", "dir_path", "description"),
)


def subject(tool: str, arguments: Record) -> str:
    """A shell's command as it is, and any other tool by its name."""
    line = arguments.get("command")
    if isinstance(line, str) and (_SHELL.search(tool)):
        return command(line)
    about = next((v for key in _SUBJECTS if isinstance(v := arguments.get(key), str)), "")
    return plain(f"{tool}: {command(about)}" if about else tool)


def mcp_name(tool: str) -> str:
    """`server.tool` for `mcp__server__tool`, and nothing for an agent's own tool."""
    return plain(".".join(named.groups())) if (named := _MCP.fullmatch(tool)) else ""


def options(arguments: Record) -> tuple[str, ...]:
    """Those of a single question. With several, nobody could tell which belong to which."""
    questions = read.optional(read.parts, arguments, "questions") or [arguments]
    fields = read.optional(
        read.part, read.optional(read.part, arguments, "requestedSchema"), "properties"
    )
    if len(questions := [*fields.values()] or questions) > 1 or not isinstance(questions[0], dict):
        return ()
    offered = next(filter(None, map(questions[0].get, ("options", "choices", "enum"))), None)
    listed = offered[:MOST_OPTIONS] if isinstance(offered, list) else []
    labels = (each.get("label") if isinstance(each, dict) else each for each in listed)
    return tuple(plain(label, OPTION_LENGTH) for label in labels if isinstance(label, str))
