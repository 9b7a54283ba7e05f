"""From the monitor's own values to the words on the island."""

import time
from math import inf

import pytest
from msgspec.structs import replace

from tests.island.test_decisions import panel, texts
from yourturn.island import labels
from yourturn.island.panel import Text
from yourturn.island.theme import CODE
from yourturn.island.view import ToggleList
from yourturn.leases.values import Memory
from yourturn.model import Call, Card, Member, Need, Session
from yourturn.settings import Settings
from yourturn.sinks import Wanted
from yourturn.sinks.desktop import island
from yourturn.state.listing import view_of
from yourturn.state.snapshot import Snapshot
from yourturn.terms import Hours, Liveness, NeedKind, State


def scene(need=None, state=State.WAITING, folder="/code/fix", muted=(), **fields):
    now, settings = time.time(), Settings()
    fields = {"liveness": Liveness.ALIVE, "agent": "Codex", **fields}
    session = Session("codex", "id", folder, state, now, now, need, **fields)
    views = [
        view_of(session, Memory(muted_projects=dict.fromkeys(muted, inf)), now, settings.policy)
    ]
    cards = [Card("card", (Member("lease", session, need),), 1)] if need else []
    snapshot = Snapshot(views, muted_projects=dict.fromkeys(muted))
    return island.scene(Wanted(settings, cards, snapshot=snapshot), None, 0, now)


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
@pytest.mark.parametrize("is_plan", [False, True])
def test_a_plan_is_prose_and_a_command_is_code(is_plan, steps):
    need = Need(NeedKind.APPROVAL, "1", 0, preview="add a column", dialog=True, is_plan=is_plan)
    shown = panel(scene(need), *steps)
    (font,) = (i.font for i in shown.items if isinstance(i, Text) and i.text == need.preview)
    assert (font is not CODE, "a plan" in " ".join(texts(shown))) == (is_plan, is_plan)


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_long_command_keeps_its_end(steps):
    need = Need(NeedKind.APPROVAL, "1", 0, preview="make && " * 90 + "git push -f", dialog=True)
    assert "git push -f" in "".join(texts(panel(scene(need), *steps)))


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_question_keeps_its_end_its_options_and_its_place(steps):
    said = "Many words. " * 90 + "Which one?"
    need = Need(NeedKind.QUESTION, "1", 0, preview=said, dialog=True, options=("This", "That"))
    words = "".join(texts(panel(scene(need, repo="shop", branch="cart"), *steps)))
    assert all(part in words for part in ("Which one?", "This", "That", "shop/fix", "cart"))


def test_only_a_call_that_is_known_to_run_has_a_time():
    for runs in (True, False):
        call = Call(time.time() - 400, "make", runs=runs)
        words = texts(panel(scene(state=State.WORKING, activity=call), ToggleList()))
        assert ("make" in words, "for 6m" in words) == (True, runs)


def test_a_session_that_has_ended_is_closed():
    assert "Closed" in texts(panel(scene(state=State.IDLE, liveness=Liveness.ENDED), ToggleList()))


@pytest.mark.parametrize(("name", "covers"), [("/code", True), ("shop", True), ("blog", False)])
def test_a_session_is_muted_by_any_name_that_covers_it(name, covers):
    (row,) = scene(state=State.WORKING, repo="shop", muted=[name]).sessions
    assert row.muted is covers


def test_the_card_of_an_agent_started_at_home_mutes_that_folder_alone(monkeypatch):
    monkeypatch.setattr("os.path.expanduser", lambda _: "/home/dev")
    shown = scene(Need(NeedKind.FINISHED, "1", 0), folder="/home/dev", muted=["/home/dev"])
    assert "Mute ~" in [button.name for button in panel(shown).buttons]
    assert shown.cards[0].members[0].folder == "/home/dev/."
    assert [mute.name for mute in shown.mutes] == ["everything in ~"]


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_limit_says_when_it_resets(steps):
    now = time.time()
    need = Need(NeedKind.ERROR, "1", now, is_limit=True, resets_at=now + 60)
    shown = scene(need)
    shown = replace(shown, sessions=(replace(shown.sessions[0], unread=True),))
    assert all(part in "".join(texts(panel(shown, *steps))) for part in ("Limit reached", "esets "))


@pytest.mark.parametrize(
    ("snapshot", "said"),
    [
        (Snapshot(quiet_hours=[Hours(0, 24 * 60)]), "Nothing needs you, quiet hours"),
        (Snapshot(do_not_disturb=True), "Nothing needs you, do not disturb"),
        (Snapshot(), "Nothing needs you"),
    ],
)
def test_the_island_says_what_holds_cards_back(snapshot, said):
    assert labels.summary(island.scene(Wanted(Settings(), snapshot=snapshot), None, 0, 0)) == said
