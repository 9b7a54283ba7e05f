"""Describes tool calls. Agents name their tools differently, but their arguments much alike."""

import json
import re
from collections.abc import Iterator

from yourturn.model import MAX_OPTIONS, OPTION_LENGTH
from yourturn.providers import edits
from yourturn.providers import records as read
from yourturn.providers.records import Record
from yourturn.text import command, plain

_SHELL = re.compile(r"(?i)^(bash|powershell|shell|(run_shell|run_terminal|execute)_command)$")
_MCP = re.compile(r"mcp__(.+?)__(.+)")
_SUBJECTS = (
    *("command", "file_path", "filePath", "notebook_path", "url", "query", "pattern"),
    *("path", "dir_path", "description"),
)
_SEVERAL = ("multiSelect", "multi_select", "multiple", "multi", "is_multi_select")


def subject(tool: str, arguments: Record) -> str:
    """Returns a one-line preview: a shell's command, or another tool's name and main argument."""
    line = arguments.get("command")
    if isinstance(line, str) and (_SHELL.search(tool)):
        return command(line)
    about = next((v for key in _SUBJECTS if isinstance(v := arguments.get(key), str)), "")
    return command(f"{tool}: {about.strip()}" if about else tool)


def in_full(tool: str, arguments: Record) -> str:
    """Like `subject`, with nothing left out but what the diff of an edit shows."""
    line = arguments.get("command")
    if isinstance(line, str) and _SHELL.search(tool):
        return line
    if edits.diff(tool, arguments):
        tool = f"{tool}: {', '.join(edits.paths(tool, arguments))}"
        arguments = edits.beside_diff(arguments)
    return "\n".join([tool, *(f"{name}: {_written(value)}" for name, value in arguments.items())])


def _written(value: object) -> str:
    """Formats an argument. Later lines are indented, so that none can pass for another one."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\n", "\n  ")


def mcp_name(tool: str) -> str:
    """`server.tool` for `mcp__server__tool`, and nothing for an agent's own tool."""
    return plain(".".join(named.groups())) if (named := _MCP.fullmatch(tool)) else ""


def options(arguments: Record) -> tuple[str, ...]:
    """Returns the options of a single question. Those of several questions would be mixed up."""
    question, *others = _questions(arguments)
    labels = [] if others else [label for label, _ in _options(question)]
    if len(labels) > MAX_OPTIONS:
        labels[MAX_OPTIONS - 1 :] = [f"… {len(labels) - MAX_OPTIONS + 1} more"]
    return tuple(plain(label, OPTION_LENGTH) for label in labels)


def questions_in_full(arguments: Record, message: str) -> str:
    """Every question, with its options and their descriptions. `message` is what a form says."""
    asked = [_question_in_full(question) for question in _questions(arguments)]
    if not message or arguments.get("questions") or any(message in each for each in asked):
        return "\n\n".join(filter(None, asked)) or message
    return "\n\n".join(filter(None, (message, *asked)))


def _questions(arguments: Record) -> list[Record]:
    """A form's fields count as questions."""
    schema = read.optional(read.part, arguments, "requestedSchema")
    fields = read.optional(read.part, schema, "properties").values()
    questions = [*fields] or read.optional(read.parts, arguments, "questions") or [arguments]
    return [each if isinstance(each, dict) else {} for each in questions]


def _options(question: Record) -> Iterator[tuple[str, str]]:
    """Each label, with its description."""
    offered = next(filter(None, map(question.get, ("options", "choices", "enum", "oneOf"))), None)
    for each in offered if isinstance(offered, list) else ():
        if isinstance(each, str):
            yield each, ""
        elif isinstance(each, dict) and (label := _first(each, "label", "title")):
            yield (
                label,
                "\n".join(filter(None, (_first(each, n) for n in ("description", "preview")))),
            )


def _question_in_full(question: Record) -> str:
    header, words = _first(question, "header"), _first(question, "question", "title")
    lines = [f"{header}: {words}" if header and words else words, _first(question, "description")]
    if any(question.get(name) is True for name in _SEVERAL):
        lines.append("(Several may be chosen.)")
    for number, (label, description) in enumerate(_options(question), 1):
        lines.append(f"{number}. {label}\n{description}".rstrip().replace("\n", "\n   "))
    return "\n".join(filter(None, lines))


def _first(record: Record, *names: str) -> str:
    return next((text for name in names if (text := read.optional(read.string, record, name))), "")
