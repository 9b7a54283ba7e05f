"""A whole need is the one that was asked about, whatever has happened to its files."""

import json
import os
import tracemalloc

import pytest

from tests.support.gemini import Gemini
from tests.support.world import World
from yourturn.leases.rules import Rule
from yourturn.model import MAX_WHOLE_LENGTH, WholeNeed
from yourturn.scan import lines
from yourturn.settings.values import Alerts, Settings
from yourturn.sources import whole
from yourturn.sources.codex_daemon.dialogs import Dialog, blocked
from yourturn.sources.reports import Report, as_session, merged
from yourturn.terms import Liveness
from yourturn.wording import whole as wording

ANSWER = "# Summary\n\n" + "- A step.\n" * 500 + "\nThree tests still fail."
PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@ def total():\n-    1\n+    2\n*** End Patch"


@pytest.fixture
def world(home):
    with World(home, ["claude", "codex", "gemini", "opencode"]) as world:
        yield world


def waiting(world):
    world.wait()
    [row] = [row for row in world.snapshot.sessions if row.need]
    return row


def read(world):
    return whole.of_row(waiting(world), world.settings)


def edit(claude, path, **result):
    claude.call("Edit", file_path=path, old_string="a", new_string="b")
    block = {"type": "tool_result", "tool_use_id": claude.calls.pop(), **result}
    claude.append(claude.record("user", message={"content": [block]}))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_later_turn_with_the_same_preview_is_not_taken_for_the_one_asked_about(world, name):
    agent = getattr(world, name)()
    agent.prompt("First")
    agent.finish(ANSWER)
    first = waiting(world)
    agent.prompt("Second")
    agent.finish(later := ANSWER.replace("- A step.\n" * 300, "- A step.\n" * 300 + "- More.\n"))
    assert waiting(world).preview == first.preview
    expected = WholeNeed(first.need, ANSWER, is_markdown=True, prompt="First")
    assert whole.of_row(first, world.settings) == expected
    assert (read(world).text, read(world).prompt) == (later, "Second")


def test_a_database_that_has_moved_on_gives_the_preview_and_says_so(world):
    agent = world.opencode()
    agent.prompt()
    agent.finish("The first answer.")
    first = waiting(world)
    agent.prompt()
    agent.finish("The second answer.")
    need = whole.of_row(first, world.settings)
    assert (need.text, need.reason) == ("The first answer.", wording.GONE)


def test_a_plan_in_a_database_is_whole_though_an_earlier_turn_began_it(world):
    agent, path = world.opencode(), "/plans/cart.md"

    def tool(name, status="completed", **arguments):
        state = {"status": status, "input": arguments, "time": {"start": agent.now}}
        return {"type": "tool", "tool": name, "state": state}

    agent.prompt("Plan it")
    agent.step(
        tool("write", filePath=path, content="1. Round once.\n"), tool("write", filePath="a")
    )
    agent.complete("tool-calls")
    world.wait()
    agent.prompt("Revise it")
    agent.step(tool("edit", filePath=path, oldString="once", newString="twice"))
    agent.complete("tool-calls")
    agent.step(tool("plan_exit", "running"))
    need = read(world)
    assert (need.text, need.prompt, need.files) == ("1. Round twice.\n", "Revise it", (path,))


def test_the_files_are_those_that_this_turn_really_edited(world):
    claude = world.claude()
    claude.prompt("First")
    edit(claude, "/earlier.py")
    claude.finish()
    world.wait()
    claude.prompt("Second")
    edit(claude, "/cart.py")
    edit(claude, "/refused.py", is_error=True)
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And the tax"}
    claude.append(claude.record("attachment", attachment=queued))
    edit(claude, "/tax.py")
    edit(claude, "/cart.py")
    claude.call("Write", file_path="/new.py", content="x = 1\n")
    claude.register("waiting", "permission prompt")
    need = read(world)
    assert (need.prompt, need.files) == ("And the tax", ("/cart.py", "/tax.py"))
    assert need.text == "Write: /new.py"
    assert need.diff == "--- /new.py\n+++ /new.py\n@@ -0,0 +1 @@\n+x = 1\n"


def test_a_prompt_that_reached_the_disk_after_its_answer_is_still_its_own(world):
    claude = world.claude(registry=False)
    claude.prompt("First")
    claude.finish("One.")
    world.wait()
    late = claude.record("user", message={"content": "Second"})
    world.wait(1)
    claude.append(*claude.ending("Two."), late)
    assert (read(world).prompt, read(world).text) == ("Second", "Two.")


@pytest.mark.parametrize(("count", "last"), [(8, "eu-8"), (9, "… 2 more"), (30, "… 23 more")])
def test_a_preview_counts_the_options_that_only_the_whole_need_has(world, count, last):
    (claude := world.claude()).prompt()
    options = [{"label": f"eu-{number + 1}"} for number in range(count)]
    claude.call("AskUserQuestion", questions=[{"question": "Where?", "options": options}])
    claude.register("waiting", "input needed")
    assert waiting(world).options.endswith(f" / eu-7 / {last}")
    assert read(world).text.endswith(f"\n{count}. eu-{count}")


def test_every_argument_of_another_tool_is_shown(world):
    claude = world.claude()
    claude.prompt()
    claude.call("mcp__db__run", query="drop table a;\nforce: false", options={"force": True})
    claude.register("waiting", "permission prompt")
    assert read(world).text.split("\n") == [
        "mcp__db__run",
        "query: drop table a;",
        "  force: false",
        'options: {"force": true}',
    ]


def test_a_subagents_dialog_has_its_own_command_and_its_parents_prompt(world):
    parent = world.opencode()
    parent.prompt("Delegate it")
    parent.step()
    child = world.opencode(parent=parent.id)
    child.prompt("The task")
    child.step(child.command())
    need = read(world)
    assert (need.kind, need.text, need.prompt) == ("approval", "make", "Delegate it")


def codex_approval(world, *scripts):
    codex = world.codex()
    codex.prompt()
    for number, source in enumerate(scripts):
        call = {"type": "custom_tool_call", "name": "exec", "call_id": str(number), "input": source}
        codex.append(codex.record("response_item", call))
    world.wait()
    dialogs = {codex.id: Dialog("1", world.now, world.now)}
    [session] = blocked(dialogs, world.tracker.sessions, confirmed=True).values()
    return whole.of_session(session, world.settings)


def test_a_patch_in_a_codex_script_is_a_diff(world):
    need = codex_approval(world, f"text(await tools.apply_patch({json.dumps(PATCH)}));")
    assert (need.text, need.reason) == ("apply_patch: cart.py", "")
    assert need.diff == "--- cart.py\n+++ cart.py\n@@ -1,1 +1,1 @@ def total():\n-    1\n+    2\n"


@pytest.mark.parametrize(
    "source",
    [
        'tools.exec_command({cmd: "ls"});\ntools.exec_command({cmd: "rm -r a"});',
        'tools.exec_command({cmd: "rm " + folder});',
        'tools.apply_patch("*** Begin Patch\\n*** Delete File: " + name + "\\n*** End Patch");',
    ],
)
def test_a_codex_script_whose_call_is_not_spelt_out_is_shown_as_a_script(world, source):
    need = codex_approval(world, source)
    assert (need.text, need.diff, "the script" in need.reason) == (source, "", True)


def test_of_several_open_calls_none_is_shown(world):
    need = codex_approval(world, *(f'tools.exec_command({{cmd: "{cmd}"}})' for cmd in ("ls", "rm")))
    assert (need.text, need.prompt) == ("", "Fix the cart total")
    assert "which call waits" in need.reason


def gemini_calls(gemini, *calls, status="success"):
    listed = [
        {"id": f"{tool} {arguments}", "name": tool, "args": arguments, "status": status}
        for tool, arguments in calls
    ]
    gemini.message("gemini", "", toolCalls=listed, model="m")


@pytest.mark.parametrize(("old", "text"), [("once", "1. Round twice.\n"), ("absent", "")])
def test_a_plan_in_a_file_is_put_together_from_its_edits_or_not_at_all(world, old, text):
    gemini, path = Gemini(world.home, lambda: world.now), "/plans/cart.md"
    gemini.prompt()
    gemini_calls(gemini, ("write_file", {"file_path": path, "content": "1. Round once.\n"}))
    gemini_calls(gemini, ("write_file", {"file_path": "/plans/other.md", "content": "Other"}))
    gemini.message("info", "x" * 2**17)
    world.wait(1)
    gemini.prompt("Change it")
    gemini_calls(gemini, ("replace", {"file_path": path, "old_string": old, "new_string": "twice"}))
    gemini_calls(gemini, ("exit_plan_mode", {"plan_filename": "cart.md"}), status="scheduled")
    need = read(world)
    assert (need.text, need.is_markdown, bool(need.reason)) == (text, True, not text)


@pytest.mark.parametrize(("commands", "text"), [(["make\nls"], "make\nls"), (["make", "ls"], "")])
def test_a_reported_approval_shows_the_only_call_that_is_open(world, commands, text):
    gemini = Gemini(world.home, lambda: world.now)
    gemini.prompt()
    calls = (("run_shell_command", {"command": command}) for command in commands)
    gemini_calls(gemini, *calls, status="scheduled")
    world.wait(1)
    [watched] = world.tracker.sessions.values()
    report = Report(1, "gemini", watched.id, "approval", "", world.now, world.now)
    need = whole.read_local(merged(watched, as_session(report, Liveness.UNKNOWN, 0)))
    assert (need.text, need.prompt, bool(need.reason)) == (text, "Fix the cart", not text)


@pytest.mark.parametrize("mishandling", ["deleted", "emptied", "garbled", "a folder"])
def test_a_transcript_that_cannot_be_read_gives_the_preview_and_the_reason(world, mishandling):
    claude = world.claude()
    claude.prompt()
    claude.finish(ANSWER)
    row = waiting(world)
    claude.transcript.unlink()
    if mishandling == "a folder":
        claude.transcript.mkdir()
    elif mishandling != "deleted":
        claude.transcript.write_bytes(
            b"" if mishandling == "emptied" else b'\xff{"type": 7}\n[\n' * 99
        )
    need = whole.of_row(row, world.settings)
    assert (need.text, need.is_markdown) == (row.preview, False)
    assert need.reason.startswith("Only the preview is shown")


@pytest.mark.parametrize(
    "settings",
    [
        Settings(Alerts(preview=False)),
        Settings(rules=(Rule(1, {"preview": False}, project=("shop",), need=("finished",)),)),
    ],
)
def test_the_settings_of_either_process_hide_it(world, settings):
    claude = world.claude()
    claude.prompt()
    claude.finish()
    row, [session] = waiting(world), world.tracker.sessions.values()
    hidden = WholeNeed(row.need, reason=wording.HIDDEN)
    assert whole.of_row(row, settings) == whole.of_session(session, settings) == hidden
    world.start(preview=False)
    assert whole.of_row(waiting(world), Settings()) == hidden


def test_a_card_for_a_locked_screen_does_not_lead_to_it(world):
    claude = world.claude()
    claude.prompt()
    claude.finish()
    world.wait()
    need = whole.of_session(world.shown[0].redacted().session, world.settings)
    assert (need.text, need.prompt) == ("", "")


@pytest.mark.parametrize("extra", [0, 1])
def test_a_text_is_cut_only_past_the_limit(world, extra):
    claude = world.claude()
    claude.prompt()
    claude.finish("é" * (MAX_WHOLE_LENGTH + extra))
    need = read(world)
    assert (need.text, need.cut) == ("é" * MAX_WHOLE_LENGTH, bool(extra))
    assert ["1,048,576" in note for note in wording.notes(need)] == [True] * extra


@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize("is_one_turn", [False, True])
def test_only_the_end_of_a_huge_transcript_is_read(world, name, is_one_turn, monkeypatch):
    agent = getattr(world, name)()
    agent.prompt("First")
    os.truncate(agent.transcript, 2**26 if os.name == "nt" else 100 * 2**30)  # It is sparse.
    agent.write(b"\n")
    if not is_one_turn:
        agent.prompt("Second")
    agent.finish(ANSWER)
    row, starts, cursor = waiting(world), [], lines.Cursor.__init__
    monkeypatch.setattr(
        lines.Cursor, "__init__", lambda *args: (starts.extend(args[2:]), cursor(*args))[1]
    )
    need = whole.of_row(row, world.settings)
    assert (need.text, need.cut) == (ANSWER, is_one_turn)
    assert need.prompt == ("" if is_one_turn else "Second")
    furthest = agent.transcript.stat().st_size - min(filter(None, starts))
    assert furthest == (2**23 if is_one_turn else 2**16)


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_the_monitor_keeps_no_whole_text(world, name):
    agent = getattr(world, name)()
    agent.prompt()
    agent.finish("*Loads* what a first answer needs.")
    world.wait()
    tracemalloc.start()
    try:
        agent.prompt("word " * 200_000)
        agent.finish("word " * 200_000)
        world.wait()
        assert tracemalloc.get_traced_memory()[0] < 300_000
    finally:
        tracemalloc.stop()
    assert len(read(world).text) == 1_000_000
