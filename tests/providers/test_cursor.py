"""Cursor's records have no times and no ids, and its folder names the project ambiguously."""

import hashlib
import json
import os
import re
from datetime import UTC, datetime

import pytest

from tests.support.writing import append, either_world  # noqa: F401

DAY = 86_400
ANSWER = {"role": "assistant", "message": {"content": [{"type": "text", "text": "Sorted."}]}}
END = {"type": "turn_ended", "status": "success"}


def prompt(text="Sort the labels", at=None):
    stamp = at and f"{datetime.fromtimestamp(at + 19_800, UTC):%A, %b %d, %Y, %I:%M %p} (UTC+5:30)"
    text = f"{f'<timestamp>{stamp}</timestamp>' if at else ''}<user_query>{text}</user_query>"
    return {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}


TURN = (prompt(), ANSWER, END)


def write(world, *records, slug="work-shop", ago=0, file="one/one", wait=4):
    path = world.home / f".cursor/projects/{slug}/agent-transcripts/{file}.jsonl"
    return append(world, path, *records, ago=ago, wait=wait)


def first_turn(world, **where):
    write(world, prompt(), **where)
    return write(world, ANSWER, END, **where)


@pytest.mark.parametrize("ago", [5, 2 * DAY])
def test_what_was_there_is_history_and_the_same_turn_again_is_news(world, ago):
    world.stop()
    write(world, *TURN, ago=ago)
    world.start()
    world.wait()
    assert world.alerts == []
    write(world, *TURN)
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("more", [END, END | {"status": "aborted"}, {"type": "novelty"}])
def test_an_old_file_that_gains_a_line_does_not_announce_its_last_turn(world, more):
    world.stop()
    write(world, *TURN, ago=2 * DAY)
    world.start()
    world.wait()
    write(world, more)
    assert world.alerts == []
    write(world, *TURN)
    assert world.alerts == ["finished"]


def test_another_answer_of_the_same_length_after_a_rewind_is_news(world):
    first_turn(world).write_text("")
    write(world, prompt())
    write(
        world,
        {"role": "assistant", "message": {"content": [{"type": "text", "text": "Undone."}]}},
        END,
    )
    assert (world.alerts, len(world.shown)) == (["finished", "finished"], 1)


def test_a_turn_keeps_its_lease_and_a_long_session_its_title_across_a_restart(world):
    write(world, prompt("The first", world.now), *[ANSWER] * 1000, END)
    write(world, *TURN)
    [before] = world.shown
    world.start()
    world.wait()
    [after] = world.shown
    assert (after.lease, after.session.title) == (before.lease, "The first")
    assert len(world.alerts) == 2


def test_a_first_turn_that_is_written_all_at_once_alerts(world):
    write(world, prompt(at=world.now - 90), ANSWER, END)
    assert world.alerts == ["finished"]


@pytest.mark.parametrize(
    "how", ["with its time", "with several turns", "with an old prompt", "with no date"]
)
def test_a_restored_file_is_quiet_until_its_next_turn(world, how):
    dates = {"with an old prompt": world.now - 7200, "with no date": None}
    first = prompt(at=dates.get(how, world.now - 60))
    more = (first, ANSWER, END) if how == "with several turns" else ()
    write(world, first, ANSWER, END, *more, ago=60 * (how == "with its time"))
    assert world.alerts == []
    write(world, *TURN)
    assert world.alerts == ["finished"]


def test_the_project_is_the_folder_that_gives_its_slug(world, tmp_path):
    (project := tmp_path / "my_code" / "corner-shop").mkdir(parents=True)
    first_turn(world, slug=re.sub(r"[\W_]+", "-", str(project)).strip("-"))
    assert world.shown[0].session.project == str(project)


def test_a_slug_that_fits_no_folder_is_shown_whole_until_the_cli_names_one(world):
    path = first_turn(world, slug="nowhere-corner-shop")
    assert world.shown[0].session.project == "nowhere-corner-shop"
    (path.parents[2] / ".workspace-trusted").write_text('{"workspacePath": "/nowhere/corner-shop"}')
    write(world, *TURN, slug="nowhere-corner-shop")
    assert world.shown[0].session.project == "/nowhere/corner-shop"


def test_the_clis_own_title_replaces_the_first_prompt(world):
    path = write(world, prompt())
    (path.parents[2] / ".workspace-trusted").write_text('{"workspacePath": "/work/shop"}')
    chat = world.home / ".cursor/chats" / hashlib.md5(b"/work/shop").hexdigest() / "one"
    chat.mkdir(parents=True)
    (chat / "meta.json").write_text('{"schemaVersion": 1, "title": "Shelf labels"}')
    write(world, ANSWER, END)
    assert world.shown[0].session.title == "Shelf labels"


def test_a_file_with_nothing_but_ends_of_turns_alerts_for_each(world):
    write(world, END)
    write(world, END)
    assert world.alerts == ["finished", "finished"]


def test_a_second_end_of_one_turn_is_no_news(world):
    first_turn(world)
    write(world, END)
    assert (world.alerts, len(world.shown)) == (["finished"], 1)


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("User aborted request", []),
        ("[unavailable] Error", [("error", False)]),
        ("[aborted] read ECONNRESET", [("error", False)]),
        ("You've hit your usage limit", [("error", True)]),
    ],
)
def test_an_abort_is_silent_and_a_limit_is_told_from_other_errors(world, error, shown):
    write(world, prompt(at=world.now), END | {"status": "error", "error": error})
    assert [(member.need.kind, member.need.is_limit) for member in world.shown] == shown


@pytest.mark.parametrize("cut", [20, 150])
def test_a_fork_that_is_read_while_it_is_being_copied_is_history(world, cut):
    path = world.home / ".cursor/projects/work-shop/agent-transcripts/fork/fork.jsonl"
    path.parent.mkdir(parents=True)
    whole = "".join(json.dumps(record) + "\n" for record in TURN * 2).encode()
    for piece in (whole[:cut], whole[cut:]):
        with path.open("ab") as file:
            file.write(piece)
        os.utime(path, (world.now, world.now))
        world.hint(path)
        world.wait(0.1)
    world.wait(10)
    assert (world.alerts, len(world.rows)) == ([], 1)


def test_a_chat_of_one_turn_that_is_read_while_it_is_being_copied_is_history(world):
    write(world, prompt(), wait=0.1)
    write(world, ANSWER, END)
    assert (world.alerts, len(world.rows)) == ([], 1)


def rewrite_slowly(world, path, before, after, pause):
    path.write_text("")
    write(world, *before, wait=pause)
    write(world, *after)


@pytest.mark.parametrize("pause", [0.3, 5])
@pytest.mark.parametrize("ago", [5, 2 * DAY])
def test_a_known_file_that_is_seen_empty_and_comes_back_with_more_alerts(world, ago, pause):
    world.stop()
    path = write(world, *TURN, ago=ago)
    world.start()
    world.wait()
    rewrite_slowly(world, path, (), (prompt(), ANSWER, *TURN), pause)
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("pause", [0.3, 5])
@pytest.mark.parametrize("ago", [5, 2 * DAY])
def test_one_that_comes_back_as_it_was_is_history(world, ago, pause):
    world.stop()
    turn = (prompt(at=world.now - 5), ANSWER, END)
    path = write(world, *turn, ago=ago)
    world.start()
    world.wait()
    rewrite_slowly(world, path, (), turn, pause)
    assert world.alerts == []


@pytest.mark.parametrize("written", [0, 2])
def test_a_card_outlasts_a_rewrite_that_adds_nothing(world, written):
    path = first_turn(world)
    rewrite_slowly(world, path, TURN[:written], TURN[written:], 0.3)
    assert (world.alerts, len(world.shown), world.named("withdrawn")) == (["finished"], 1, [])


WAKING = prompt("Perform any necessary follow-up actions in response to the subagent completion.")


def delegate(*tasks, background=True):
    inputs = ({"prompt": task, "run_in_background": background} for task in tasks)
    calls = [{"type": "tool_use", "name": "Task", "input": each} for each in inputs]
    return {"role": "assistant", "message": {"content": calls}}


def alerted(world):
    return [event["session"] for event in world.named("delivered", "folded")]


def test_a_subagent_beside_its_parent_is_silent_though_its_call_is_written_last(world):
    write(world, prompt())
    write(world, prompt("\nCount them\n"), file="child/child")
    write(world, ANSWER, END, file="child/child", wait=0.6)
    write(world, delegate("Count them", background=False))
    write(world, ANSWER, END)
    assert alerted(world) == ["one"]


@pytest.mark.parametrize("where", ["in a new chat", "in another project", "in the subagent's"])
def test_a_persons_own_words_alert_though_a_subagent_was_given_the_same(world, where):
    write(world, prompt(), delegate("Count them"))
    own = {"file": "own/own"}
    if where == "in another project":
        own["slug"] = "work-blog"
    else:
        child = own if where == "in the subagent's" else {"file": "child/child"}
        write(world, prompt("Count them"), **child)
        write(world, ANSWER, END, **child)
    write(world, prompt("Again" if where == "in the subagent's" else "Count them"), **own)
    write(world, ANSWER, END, **own)
    assert alerted(world) == ["own"]


def test_a_prompt_that_is_handed_on_word_for_word_makes_no_subagent_of_the_parent(world):
    write(world, prompt("Count them"), delegate("Count them", background=False))
    write(world, prompt("Count them"), delegate("Count them", background=False), file="two/two")
    write(world, ANSWER, END, file="two/two")
    write(world, ANSWER, END)
    assert alerted(world) == ["one"]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("waking", [WAKING, prompt("Words that no release has used yet")])
@pytest.mark.parametrize("place", ["one/subagents/{0}", "{0}/{0}"])
def test_a_parent_alerts_once_after_the_last_of_its_subagents(world, place, waking, restarts):
    write(world, prompt(), delegate("a", "b"))
    for name in "ab":
        write(world, prompt(name), file=place.format(name))
    write(world, ANSWER, END, wait=60)
    for name in "ab":
        if restarts and (waking is WAKING or name == "a"):
            world.start()
        assert world.alerts == []
        write(world, ANSWER, END, file=place.format(name), wait=20)
        assert world.alerts == []
        write(world, waking, ANSWER, END, wait=30)
    assert alerted(world) == ["one"]


def test_a_person_is_owed_an_answer_whatever_runs_behind_it(world):
    write(world, prompt(), delegate("a"))
    write(world, prompt("a"), file="one/subagents/a")
    write(world, ANSWER, END)
    write(world, prompt("Meanwhile, what is a label?"), ANSWER, END)
    assert alerted(world) == ["one"]


@pytest.mark.parametrize(
    ("child", "seconds"), [((), 10), ((prompt("a"), END), 120), ((prompt("a"),), 900)]
)
def test_a_parent_that_is_never_woken_alerts_in_the_end(world, child, seconds):
    write(world, prompt(), delegate("a"))
    write(world, ANSWER, END, wait=1)
    if child:
        write(world, *child, file="one/subagents/a", wait=0)
    world.wait(seconds - 2)
    assert world.alerts == []
    world.wait(6)
    assert alerted(world) == ["one"]
