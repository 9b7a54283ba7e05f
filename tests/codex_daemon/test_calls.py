"""Which calls a rollout leaves open, and what is said of them."""

import json

import pytest

from yourturn.model import Call
from yourturn.providers.codex.calls import fold


def script(source):
    return {"type": "custom_tool_call", "call_id": "1", "name": "exec", "input": source}


def function(name, call_id="1", **arguments):
    fields = {"name": name, "call_id": call_id, "arguments": json.dumps(arguments)}
    return {"type": "function_call", **fields}


def output(call_id, text):
    return {"type": "function_call_output", "call_id": call_id, "output": text}


def open_calls(*items):
    calls = ()
    for at, item in enumerate(items):
        calls = fold(calls, item, at)
    return [Call(each.call.at, each.call.preview, each.call.runs) for each in calls]


@pytest.mark.parametrize(
    ("item", "preview"),
    [
        (function("exec_command", cmd="make\nrm -r \x1b[2J"), "make ⏎ rm -r ␛[2J"),
        (script('text(await tools.exec_command({"cmd": "echo \\"a\\""}));'), 'echo "a"'),
        (script("await tools.exec_command({tty: true, cmd: 'cat tools.py'})"), "cat tools.py"),
        (script('tools.apply_patch("*** Begin Patch\\n*** Add File: /a b\\n+x")'), "Edit /a b"),
        (script('text(await tools.mcp__stock__reserve({item: "mug"}));'), "MCP tool stock.reserve"),
        (script("tools.mcp__stock__reserve({}); tools.exec_command({cmd})"), ""),
        (
            {"type": "function_call", "name": "reserve", "namespace": "mcp__stock"},
            "MCP tool stock.reserve",
        ),
        ({"type": "function_call", "name": "mcp__stock__reserve"}, "MCP tool stock.reserve"),
        (script('tools.exec_command({cmd: "ls " + folder})'), ""),
        (script("tools.exec_command({cmd: `rm ${file}`})"), ""),
        (script('tools.exec_command({cmd: "ls"}); tools.exec_command({cmd})'), ""),
        (script('tools.exec_command({cmd: "ls"}); tools["apply_patch"](patch)'), ""),
        (script('for (const o of [{cmd: "ls"}, {cmd: "rm"}]) tools.exec_command(o)'), ""),
        (function("exec_command", cmd=["ls"]), ""),
        (function("something_new", cmd="ls"), ""),
    ],
)
def test_a_preview_is_given_only_where_it_is_certain(item, preview):
    assert open_calls(item) == [Call(0, preview)]


def test_a_script_that_yields_stays_open_until_a_wait_sees_it_end():
    running = "Script running with cell ID 7\nWall time 31.0 seconds"
    items = [script('tools.exec_command({cmd: "ls"})'), output("1", running)]
    items += [function("wait", "2", cell_id="7"), output("2", running)]
    items += [function("wait", "3", cell_id="7")]
    assert open_calls(*items) == [Call(0, "ls")]
    assert open_calls(*items, output("3", [{"text": "Script completed"}])) == []
