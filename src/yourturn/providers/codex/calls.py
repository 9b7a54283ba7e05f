"""The tool calls in a Codex rollout that have not ended, one of which a dialog may be about."""

from __future__ import annotations

import json
import re

from msgspec import Struct

from yourturn.model import Call
from yourturn.providers import records as read
from yourturn.providers.records import Record
from yourturn.providers.tools import mcp_name
from yourturn.structs import replace
from yourturn.text import command, plain

_MOST_OPEN = 16
_NEVER_APPROVED = ("request_user_input", "wait_agent")
# A script that outlasts its yield time has an output, yet goes on, and so does its dialog.
_YIELDED = re.compile(r"Script running with cell ID (\S+)")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_TOOL = re.compile(r"\btools\b\.?(\w*)")
_CMD = re.compile(r"""[{,]\s*["']?cmd["']?\s*:\s*("(?:[^"\\]|\\.)*+"|'[^'\\]*')\s*[,}]""")
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n\\]+)(?:\n|\\n)")
_LONGEST_READ = 200_000  # Characters.


class OpenCall(Struct, frozen=True):
    call: Call
    awaited: str  # The id that its next output will carry.
    cell: str = ""
    tool: str = ""
    escalates: bool = False  # It asks to leave the sandbox.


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
        cell = str(_arguments(item).get("cell_id"))
        return tuple(replace(c, awaited=call_id) if c.cell == cell else c for c in calls)
    escalates = "require_escalated" in str(item.get("input") or item.get("arguments"))
    call = OpenCall(Call(at, _preview(item)), call_id, tool=plain(str(name)), escalates=escalates)
    return (*calls, call)[-_MOST_OPEN:]


def _output(item: Record) -> str:
    output = item.get("output")
    if isinstance(output, list):
        return next((read.string(block, "text") for block in read.parts(item, "output")), "")
    return output if isinstance(output, str) else ""


def _arguments(item: Record) -> Record:
    arguments = _decoded(read.string(item, "arguments"))
    return arguments if isinstance(arguments, dict) else {}


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _preview(item: Record) -> str:
    match item.get("name"):
        case "exec_command":
            return _command(_arguments(item).get("cmd"))
        case "apply_patch":
            return _patch(read.string(item, "input"))
        case "exec":
            return _script(read.string(item, "input"))
    namespace = read.optional(read.string, item, "namespace").removesuffix("__")
    return _mcp(f"{namespace}__{item.get('name')}".removeprefix("__"))


def _mcp(tool: str) -> str:
    """In 0.177 a server's form waits as an approval does, and its words are in no file."""
    return f"MCP tool {name}" if (name := mcp_name(tool)) else ""


def _script(source: str) -> str:
    """A script is a program. What it will do is known only if it spells out a single call."""
    if len(source) > _LONGEST_READ:
        return ""
    tools = _TOOL.findall(_STRING.sub("", source))
    if tools == ["apply_patch"]:
        return _patch(source)
    if len(tools) == 1 and (preview := _mcp(tools[0])):
        return preview
    literals = _CMD.findall(source)
    if tools != ["exec_command"] or len(literals) != 1:
        return ""
    return _command(literals[0][1:-1] if literals[0][0] == "'" else _decoded(literals[0]))


def _command(value: object) -> str:
    return command(value) if isinstance(value, str) else ""


def _patch(text: str) -> str:
    paths = _PATCHED.findall(text)
    return plain(f"Edit {', '.join(paths)}") if paths else ""
