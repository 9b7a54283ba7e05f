"""The tool calls in a Codex rollout that have not ended, one of which a dialog may be about."""

from __future__ import annotations

import json
import re

from msgspec import Struct

from yourturn.model import Call
from yourturn.providers import records as read
from yourturn.providers.passages import Text, ToolCall
from yourturn.providers.records import Record
from yourturn.providers.tools import mcp_name
from yourturn.structs import replace
from yourturn.text import command, plain

_MAX_OPEN = 16
_NEVER_APPROVED = ("request_user_input", "wait_agent")
# A script that outlasts its yield time gets this output, but goes on, and its dialog stays open.
_YIELDED = re.compile(r"Script running with cell ID (\S+)")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_TOOL = re.compile(r"\btools\b\.?(\w*)")
_CMD = re.compile(r"""[{,]\s*["']?cmd["']?\s*:\s*("(?:[^"\\]|\\.)*+"|'[^'\\]*')\s*[,}]""")
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n\\]+)(?:\n|\\n)")
_MAX_READ_LENGTH = 200_000  # Characters.
_SHELL, _PATCH = "shell", "apply_patch"
_ONE_CALL = "This is the script whose call waits for approval."
_SEVERAL_CALLS = "This is the script that waits. Its files do not say for which of its calls."


class OpenCall(Struct, frozen=True):
    call: Call
    awaited: str  # The id that its next output will carry.
    cell: str = ""
    tool: str = ""
    escalates: bool = False  # True if the call asks to leave the sandbox.


def fold(calls: tuple[OpenCall, ...], item: Record, at: float) -> tuple[OpenCall, ...]:
    kind, call_id = read.string(item, "type"), read.string(item, "call_id")
    if kind.endswith("_output"):
        yielded = _YIELDED.match(_output(item))
        return tuple(
            replace(each, cell=yielded[1]) if yielded and each.awaited == call_id else each
            for each in calls
            if yielded or each.awaited != call_id
        )
    name = item.get("name")
    if kind not in ("function_call", "custom_tool_call") or name in _NEVER_APPROVED:
        return calls
    if name == "wait":
        cell = str(arguments_of(item).get("cell_id"))
        return tuple(replace(c, awaited=call_id) if c.cell == cell else c for c in calls)
    escalates = "require_escalated" in str(item.get("input") or item.get("arguments"))
    call = Call(at, _preview(item), text_id=text_id_of(item, at))
    opened = OpenCall(call, call_id, tool=plain(str(name)), escalates=escalates)
    return (*calls, opened)[-_MAX_OPEN:]


def _output(item: Record) -> str:
    output = item.get("output")
    if isinstance(output, list):
        return next((read.string(block, "text") for block in read.parts(item, "output")), "")
    return output if isinstance(output, str) else ""


def arguments_of(item: Record) -> Record:
    arguments = _decoded(read.string(item, "arguments"))
    return arguments if isinstance(arguments, dict) else {}


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def text_id_of(item: Record, at: float) -> str:
    return f"{read.string(item, 'call_id')} at {at}"


def passage_of(item: Record, at: float) -> ToolCall | Text:
    name, source = text_id_of(item, at), read.optional(read.string, item, "input")
    tool, arguments = _called(item)
    if (tool in (_SHELL, _PATCH) and all(arguments.values())) or not source:
        return ToolCall(name, "", tool, arguments)
    if item.get("name") != "exec":
        return ToolCall(name, "", tool, {"input": source})
    return Text(name, source, caveat=_ONE_CALL if tool else _SEVERAL_CALLS)


def _called(item: Record) -> tuple[str, Record]:
    """The tool and its arguments, as far as they are certain."""
    match item.get("name"):
        case "exec_command":
            return _SHELL, {"command": read.optional(read.string, arguments_of(item), "cmd")}
        case "apply_patch":
            return _PATCH, {"patch": read.string(item, "input")}
        case "exec":
            return _script(read.string(item, "input"))
    namespace = read.optional(read.string, item, "namespace").removesuffix("__")
    arguments = arguments_of(item) if isinstance(item.get("arguments"), str) else {}
    return f"{namespace}__{item.get('name')}".removeprefix("__"), arguments


def _preview(item: Record) -> str:
    tool, arguments = _called(item)
    if item.get("name") in ("exec_command", "exec") and tool == _SHELL:
        return command(arguments["command"])
    if tool == _PATCH:
        paths = _PATCHED.findall(read.string(item, "input"))
        return command(f"Edit {', '.join(paths)}") if paths else ""
    # In 0.177 an MCP server's form waits as an approval does, and its words are in no file.
    return f"MCP tool {name}" if (name := mcp_name(tool)) else ""


def _script(source: str) -> tuple[str, Record]:
    """Returns a script's tool and arguments, if the script spells out a single call."""
    tools = _TOOL.findall(_STRING.sub("", source)) if len(source) <= _MAX_READ_LENGTH else []
    if tools == ["apply_patch"]:
        patches = [text for each in _STRING.findall(source) if _is_patch(text := _literal(each))]
        return _PATCH, {"patch": patches[0] if len(patches) == 1 else ""}
    if tools == ["exec_command"] and len(literals := _CMD.findall(source)) == 1:
        return _SHELL, {"command": _literal(literals[0])}
    return tools[0] if len(tools) == 1 and mcp_name(tools[0]) else "", {}


def _is_patch(text: str) -> bool:
    return text.lstrip().startswith("*** Begin Patch") and text.rstrip().endswith("*** End Patch")


def _literal(quoted: str) -> str:
    """Returns the value of a JavaScript string, or "" if JSON's rules cannot decode it."""
    if quoted.startswith("'"):
        return "" if "\\" in quoted else quoted[1:-1]
    return value if isinstance(value := _decoded(quoted), str) else ""
