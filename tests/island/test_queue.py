"""Working through what waits: pages, keys, read turns and returns, decided without Qt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.island import wholes
from tests.island.scenes import burst, card, member, separate_cards, session, working
from tests.island.test_decisions import LEAVE, POINT, after, commands, leaders, panel, texts
from yourturn.island import keys, protocol
from yourturn.island.keys import Key
from yourturn.island.protocol import (
    DismissClicked,
    MuteClicked,
    OpenClicked,
    Scene,
    SceneMute,
    UnreadClicked,
)
from yourturn.island.view import BringToFront, ClosePage, Filter, MoveCursor, OpenPage, ToggleList
from yourturn.structs import replace
from yourturn.terms import NeedKind, State

READ = session("api", NeedKind.FINISHED, unread=False, preview="Ship it?")
BOTH = separate_cards(a=NeedKind.APPROVAL, b=NeedKind.APPROVAL)


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_command_that_is_cut_keeps_its_end_and_offers_the_rest(steps):
    command = "cd api && " + "make check && " * 20 + "git push -f"
    waiting = session("api", NeedKind.APPROVAL, preview=command)
    shown = panel(Scene(sessions=(waiting,), cards=(card(member(waiting)),)), *steps)
    assert all(part in "".join(texts(shown)) for part in ("cd api", "…", "git push -f"))
    assert {OpenPage("lease-api"), OpenClicked("api")} <= set(commands(shown))


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_page_gives_way_to_what_it_was_opened_from(steps):
    assert panel(BOTH, *steps, OpenPage("lease-b")).text_area
    assert panel(BOTH, *steps, OpenPage("lease-b"), ClosePage()) == panel(BOTH, *steps)


def test_a_page_goes_with_its_need_and_says_so_to_a_hand_that_is_on_it():
    steps, rest = (BOTH, OpenPage("lease-a")), separate_cards(b=NeedKind.APPROVAL)
    assert (after(*steps, rest).page, leaders(*steps, rest)) == (None, ["b"])
    gap = panel(*steps, POINT, rest)
    assert ("No longer waiting" in texts(gap), gap.text_area) == (True, None)
    assert (set(commands(gap)), gap.height) == ({ClosePage()}, panel(*steps).height)
    assert after(*steps, POINT, rest, LEAVE).page is None


def test_a_page_does_not_claim_that_a_host_out_of_reach_was_answered():
    lost = Scene(sessions=(session("a", State.UNKNOWN),))
    assert "No longer in sight" in texts(panel(BOTH, OpenPage("lease-a"), POINT, lost))


def test_a_locked_screen_closes_the_page_for_good():
    locked = replace(BOTH, locked=True)
    assert after(BOTH, OpenPage("lease-a"), POINT, locked).page is None
    assert after(locked, OpenPage("lease-a")).page is None


@pytest.mark.parametrize("steps", [(), (ToggleList(),)], ids=["card", "row"])
def test_a_card_that_comes_meanwhile_is_named_below_the_page(steps):
    first = burst("api")
    later = replace(first, cards=(*separate_cards(web=NeedKind.QUESTION).cards, *first.cards))
    steps = (first, *steps, OpenPage("lease-api"))
    before, shown = panel(*steps), panel(*steps, later)
    assert (shown.text_area, shown.buttons[:-1]) == (before.text_area, before.buttons)
    assert shown.height <= 600
    assert leaders(*steps, later, commands(shown)[-1])[0] == "web"


_NEEDS = st.dictionaries(st.sampled_from("abc"), st.sampled_from(NeedKind))


@given(later=st.lists(_NEEDS, max_size=3), is_pointed=st.booleans())
def test_no_change_of_scene_makes_a_page_or_its_keys_act_on_another_need(later, is_pointed):
    def scene(needs):
        return replace(
            separate_cards(**{f"{name} {need}": need for name, need in needs.items()}),
            show_requests=1,
        )

    first = scene({"a": NeedKind.APPROVAL, "b": NeedKind.APPROVAL})
    steps = (first, OpenPage("lease-a approval"), {"pointed": is_pointed}, *map(scene, later))
    pressed = (keys.commands(after(*steps), Key(name)) for name in ("Return", "D", "S", "M"))
    for command in (*commands(panel(*steps)), *(each for some in pressed for each in some)):
        assert not isinstance(command, protocol.Request) or "a approval" in repr(command)


def test_the_cursor_is_on_the_same_row_after_a_page_though_the_order_has_changed():
    scene = replace(BOTH, show_requests=1)
    swapped = replace(scene, sessions=scene.sessions[::-1])
    assert after(scene, OpenPage("lease-a"), swapped, ClosePage()).chosen_row.key == "a"


def test_a_read_turn_keeps_its_text_and_can_be_marked_unread():
    scene = Scene(sessions=(READ,))
    assert "Ship it?" in texts(panel(scene, ToggleList()))
    for shown in (panel(scene, ToggleList()), panel(scene, ToggleList(), OpenPage("lease-api"))):
        assert UnreadClicked(("lease-api",)) in commands(shown)
        assert DismissClicked(("lease-api",)) not in commands(shown)


@pytest.mark.parametrize("key", [Key("Ctrl+D", "\x04"), Key("D", "d", True), Key("U", "u")])
def test_a_chord_a_held_key_and_one_that_does_not_apply_do_nothing(key):
    assert keys.commands(after(replace(BOTH, show_requests=1)), key) == []


def test_the_mute_key_unmutes_a_muted_project():
    scene = Scene(sessions=(READ,), mutes=(SceneMute("/code/api", "api"),), show_requests=1)
    assert keys.commands(after(scene), Key("M", "m")) == [MuteClicked(0, "/code/api")]


def test_a_filter_keeps_the_rows_with_all_its_words_and_ends_with_the_list():
    sessions = (session("shop", title="Fix the Cart"), session("shop", key="2"), session("cart"))
    steps = (
        Scene(sessions=sessions, show_requests=1),
        MoveCursor(2),
        Filter("CART sh", is_typing=True),
    )
    assert (after(*steps).rows, after(*steps).cursor) == (sessions[:1], 0)
    assert "No session matches" in texts(panel(*steps, Filter("zz", is_typing=True)))
    assert after(*steps, ToggleList(), ToggleList()).rows == sessions


def test_live_sessions_use_the_whole_screen_and_ended_ones_are_folded_first():
    ended = tuple(session(f"old{n}", State.IDLE, label="closed") for n in range(6))
    scene = Scene(sessions=(*ended, *working(14).sessions))
    words = texts(panel(scene, ToggleList(), room=900))
    assert {*(f"p{n}" for n in range(14)), "6 closed"} <= set(words)
    assert "Closed" not in words
    assert "Closed" in texts(panel(Scene(sessions=scene.sessions[4:8]), ToggleList()))


@pytest.mark.parametrize("steps", [(), (POINT,), (ToggleList(),), (OpenPage("lease-b"),)])
def test_after_a_return_other_commands_are_out_of_the_way_until_it_is_over(steps):
    there = replace(BOTH, cards=BOTH.cards[1:], returned_to="lease-a")
    assert texts(panel(BOTH, *steps, there)) == ["2", "blocked"]
    assert leaders(BOTH, *steps, there, replace(there, returned_to="")) == ["b"]


def test_a_card_that_comes_after_a_return_interrupts_without_its_command():
    there = replace(separate_cards(a=NeedKind.APPROVAL), cards=(), returned_to="lease-a")
    waiting = session("b", NeedKind.APPROVAL, preview=wholes.COMMAND.text)
    later = replace(there, cards=(card(member(waiting)),))
    shown = panel(there, later)
    assert ("b" in texts(shown), "git push" in repr(shown)) == (True, False)
    assert OpenPage("lease-b") in commands(shown)
    assert leaders(there, later, {"peeked": frozenset({"lease-b"})}) == []
    assert leaders(there, later, BringToFront("lease-b")) == ["b"]


@pytest.mark.parametrize("steps", [(), (POINT,)], ids=["left alone", "in use"])
def test_a_page_that_is_left_alone_closes_when_its_turn_is_read_elsewhere(steps):
    unread = separate_cards(api=NeedKind.FINISHED)
    view = after(unread, OpenPage("lease-api"), *steps, Scene(sessions=(READ,)))
    assert bool(view.page) == bool(steps)
