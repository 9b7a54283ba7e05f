"""The change that a tool call asks for, as a unified diff.

No file is opened. Where a call gives only a piece of a file, lines are numbered within that piece.
"""

import difflib
import re
from collections.abc import Iterator, Sequence

from yourturn.model import MAX_WHOLE_LENGTH
from yourturn.providers.records import Record

_EDITING_TOOL = re.compile(
    r"(?i)(multi_?|notebook)?edit(or|_file)?|(fs_?)?(write|append)(_?file|_to_file)?|create(_file)?"
    r"|(str_?|search_|multi_)?replace(_editor|_file_content)?|(apply_?)?patch|delete(_?file)?"
)
_WRITING_TOOL = re.compile(r"(?i)(write|create)(_file)?")
# The names that agents give to the same argument.
_PATH = ("file_path", "filePath", "notebook_path", "path", "target_file")
_OLD = ("old_string", "oldString", "old_str", "oldStr", "old_text", "oldText")
_NEW = (
    *("new_string", "newString", "new_str", "newStr", "new_text", "newText"),
    *("content", "contents", "file_text", "new_source", "text"),
)
_PATCH = ("patch", "patchText", "input")
_DIFF = ("diff",)
_PATCHED_FILE = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?", re.M
)
_PATCH_MARK = re.compile(r"\*\*\* End (of File|Patch)")
_NO_FILE = "/dev/null"
# The most pairs of an old and a new line to compare. Matching can take cubic time.
_MAX_PAIRS = 100_000
_CONTEXT = 3  # Unchanged lines around a change.


def paths(tool: str, arguments: Record) -> list[str]:
    """The files that the call changes. There are none unless it is an edit."""
    if not _EDITING_TOOL.fullmatch(tool) or arguments.get("command") == "view":
        return []
    if patch := _patch(arguments):
        named = (path for file in _PATCHED_FILE.findall(patch) for path in file[1:])
        return [path.strip() for path in named if path]
    return [path] if (path := _value(arguments, _PATH)) else []


def diff(tool: str, arguments: Record) -> str:
    """Empty unless the call is an edit whose change can be read."""
    if not (changed := paths(tool, arguments)):
        return ""
    if patch := _patch(arguments):
        return "".join(f"{line}\n" for line in _from_patch(patch))
    if own := _value(arguments, _DIFF):
        return own
    if not all(_name(each, _NEW) for each in _replacements(arguments)):
        return ""
    changes = [(_value(each, _OLD), _value(each, _NEW)) for each in _replacements(arguments)]
    hunks = [line for old, new in changes for line in _hunks(_lines(old), _lines(new))]
    headers = [f"--- {changed[0]}", f"+++ {changed[0]}"] if hunks else []
    return "".join(f"{line}\n" for line in (*headers, *hunks))


def applied(tool: str, arguments: Record, text: str | None) -> str | None:
    """Returns a file's text after the edit. None stands for a text that is not known."""
    if _WRITING_TOOL.fullmatch(tool):
        return _value(arguments, _NEW)
    for each in _replacements(arguments):
        if not text or not (old := _value(each, _OLD)) or old not in text:
            return None
        text = text.replace(old, _value(each, _NEW))  # Agents refuse an ambiguous replacement.
        if len(text) > 2 * MAX_WHOLE_LENGTH:
            return None
    return text


def beside_diff(arguments: Record) -> Record:
    """The arguments of an edit that its diff does not show."""
    if _patch(arguments):
        return _without(arguments, _PATCH)
    if _value(arguments, _DIFF):
        return _without(arguments, _PATH, _DIFF)
    if (listed := _replacements(arguments)) == [arguments]:
        return _without(arguments, _PATH, _OLD, _NEW)
    rest = {name: value for name, value in _without(arguments, _PATH).items() if name != "edits"}
    for number, each in enumerate(listed, 1):
        rest |= {f"{k} in edit {number}": v for k, v in _without(each, _OLD, _NEW).items()}
    return rest


def _without(arguments: Record, *spellings: Sequence[str]) -> Record:
    """Drops the arguments with these names, and every flag that is false."""
    shown = {_name(arguments, names) for names in spellings}
    return {
        name: value for name, value in arguments.items() if name not in shown and value is not False
    }


def _name(arguments: Record, names: Sequence[str]) -> str | None:
    return next((name for name in names if isinstance(arguments.get(name), str)), None)


def _value(arguments: Record, names: Sequence[str]) -> str:
    return str(arguments[name]) if (name := _name(arguments, names)) else ""


def _patch(arguments: Record) -> str:
    patch = _value(arguments, _PATCH)
    return f"{patch.rstrip()}\n" if patch.lstrip().startswith("*** Begin Patch") else ""


def _replacements(arguments: Record) -> list[Record]:
    listed = arguments.get("edits")
    is_list = isinstance(listed, list) and all(isinstance(each, dict) for each in listed)
    return listed if is_list and listed else [arguments]


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, so that no other character can begin a line of the diff."""
    return text.removesuffix("\n").split("\n") if text else []


def _hunks(old: list[str], new: list[str]) -> list[str]:
    if len(old) * len(new) <= _MAX_PAIRS:
        return list(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    start, old_end, new_end = max(0, head - _CONTEXT), len(old) - tail, len(new) - tail
    lines = [
        *(f" {line}" for line in old[start:head]),
        *(f"-{line}" for line in old[head:old_end]),
        *(f"+{line}" for line in new[head:new_end]),
        *(f" {line}" for line in old[old_end : old_end + _CONTEXT]),
    ]
    return [_header(lines, start + 1), *lines] if old != new else []


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines both begin with."""
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _header(lines: Sequence[str], start: int = 1) -> str:
    old, new = (sum(not line.startswith(sign) for line in lines) for sign in "+-")
    return f"@@ -{start - (not old)},{old} +{start - (not new)},{new} @@"


def _from_patch(patch: str) -> Iterator[str]:
    """Converts OpenAI's format: https://developers.openai.com/api/docs/guides/tools-apply-patch."""
    pieces = _PATCHED_FILE.split(patch)[1:]
    for action, path, moved_to, body in zip(*[iter(pieces)] * 4, strict=True):
        yield f"--- {_NO_FILE if action == 'Add' else path}"
        yield f"+++ {_NO_FILE if action == 'Delete' else moved_to or path}"
        hunks: list[tuple[str, list[str]]] = [("", [])]
        for line in _lines(body):
            if line.startswith("@@"):
                hunks.append((line[2:], []))
            elif not _PATCH_MARK.fullmatch(line.rstrip()):
                hunks[-1][1].append(line or " ")
        for section, lines in hunks:
            yield from (_header(lines) + section, *lines) if lines else ()
