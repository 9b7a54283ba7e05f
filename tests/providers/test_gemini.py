"""What Gemini CLI's files mean, beyond what the tapes show."""

import pytest

from tests.support.gemini import Gemini


@pytest.fixture
def gemini(world):
    agent = Gemini(world.home, lambda: world.now)
    agent.prompt()
    world.wait(1)
    return agent


def test_a_card_has_the_whole_id_the_project_and_the_first_prompt(world, gemini):
    gemini.say()
    world.wait()
    session = world.shown[0].session
    assert (session.id, session.project) == (gemini.id, gemini.project)
    assert session.title == "Fix the cart"


def test_a_message_with_no_text_is_a_call_that_is_not_recorded_yet(world, gemini):
    gemini.say("")
    world.wait(60)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")


def test_a_mistyped_command_after_a_turn_is_no_error(world, gemini):
    gemini.say()
    world.wait()
    gemini.message("error", "Unknown command: /x")
    world.wait(10)
    assert (world.alerts, len(world.shown)) == (["finished"], 1)


@pytest.mark.parametrize("line", ["/compress", "/about", "git diff"])
def test_whatever_is_typed_after_a_turn_answers_it(world, gemini, line):
    gemini.say()
    world.wait()
    gemini.type(line)
    world.wait()
    assert (world.alerts, world.shown, world.rows[0]["state"]) == (["finished"], [], "idle")


@pytest.mark.parametrize(("text", "state"), [("", "idle"), ("An update is available", "waiting")])
def test_a_compression_answers_by_its_record_alone_and_a_notice_does_not(
    world, gemini, text, state
):
    gemini.message("info", "")
    gemini.say()
    world.wait(6)
    gemini.append({"$set": {"messages": [{"type": "user", "content": "<state_snapshot>"}]}})
    gemini.message("info", text)
    world.wait()
    assert (world.alerts, world.rows[0]["state"]) == (["finished"], state)


def test_the_record_of_a_shell_command_begins_no_turn(world, gemini):
    gemini.say()
    world.wait()
    gemini.prompt("I ran the following shell command:\n```sh\nls\n```", typed=False)
    world.wait(600)
    assert (world.shown, world.rows[0]["state"]) == ([], "idle")


@pytest.mark.parametrize("command", ["/quit", "/clear"])
def test_leaving_withdraws_the_card(world, gemini, command):
    gemini.say()
    world.wait()
    gemini.type(command)
    world.wait()
    assert (world.alerts, world.shown) == (["finished"], [])


def test_a_session_begun_by_clear_alerts_though_its_lines_have_the_old_id(world, gemini):
    gemini.say()
    world.wait()
    gemini.type("/clear")
    world.wait(20)
    fresh = Gemini(world.home, lambda: world.now, terminal=gemini.id)
    fresh.prompt()
    fresh.say()
    world.wait()
    assert [member.session.id for member in world.shown] == [fresh.id]
    fresh.type("/quit")
    world.wait()
    assert world.shown == []


def test_leaving_one_terminal_keeps_the_card_of_another(world, gemini):
    gemini.say()
    Gemini(world.home, lambda: world.now).type("/quit")
    world.wait(10)
    assert len(world.shown) == 1


@pytest.mark.parametrize("headless", [False, True])
def test_a_prompt_that_nobody_typed_is_a_headless_run(world, gemini, headless):
    world.start(headless=headless)
    world.wait(20)
    run = Gemini(world.home, lambda: world.now)
    run.prompt(typed=False)
    run.say()
    world.wait()
    assert world.alerts == ["finished"] * headless


def test_the_end_of_a_long_log_is_enough(world, gemini):
    gemini.type("x" * 2**19)
    gemini.prompt()
    gemini.say()
    world.wait()
    gemini.type("/quit")
    world.wait()
    assert (world.alerts, world.shown) == (["finished"], [])


def test_a_subagents_question_alerts_under_its_parent(world, gemini):
    child = Gemini(world.home, lambda: world.now, parent=gemini.id)
    child.prompt(typed=False)
    arguments = {"questions": [{"question": "Which?"}]}
    child.say("", toolCalls=[{"id": "c", "name": "ask_user", "args": arguments}])
    world.wait()
    assert [(m.session.id, m.need.preview) for m in world.shown] == [(gemini.id, "Which?")]


def test_a_changed_type_is_counted_and_ends_no_turn(world, gemini):
    gemini.say("Running it.", toolCalls={"c": {}})
    world.wait(10)
    assert (world.alerts, world.skipped) == ([], 1)


def test_a_long_paste_is_no_sign_of_a_headless_run(world, gemini):
    gemini.say()
    world.wait()
    other = Gemini(world.home, lambda: world.now)
    other.prompt("a line of a log\n" * 9000)
    world.wait()
    other.say()
    world.wait(4)
    assert {member.session.id for member in world.shown} == {gemini.id, other.id}


def test_a_session_whose_file_another_start_deleted_goes_on_without_its_header(world):
    gemini = Gemini(world.home, lambda: world.now)
    world.wait()
    gemini.transcript.unlink()
    world.wait()
    gemini.prompt()
    world.wait()
    gemini.say()
    world.wait()
    assert ([member.session.id for member in world.shown], world.messages) == ([gemini.id], [])


def test_a_turn_alerts_though_another_start_deleted_the_file_after_its_prompt(world):
    gemini = Gemini(world.home, lambda: world.now)
    gemini.prompt()
    world.wait()
    gemini.transcript.unlink()
    world.wait()
    gemini.say()
    world.wait()
    assert ([member.session.id for member in world.shown], world.messages) == ([gemini.id], [])
