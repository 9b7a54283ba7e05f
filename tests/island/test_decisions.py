"""What is shown and where, decided without Qt."""

import re
import time
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.island.scenes import burst, card, member, separate_cards, session, working
from yourturn import wording
from yourturn.island import labels, layout, native, place, protocol, view
from yourturn.island.geometry import Rect
from yourturn.island.labels import Count, Mark
from yourturn.island.panel import Text
from yourturn.island.place import Placement
from yourturn.island.protocol import (
    Diagnose,
    DismissClicked,
    EditSettings,
    MuteClicked,
    OpenClicked,
    Scene,
    SceneActivity,
    SceneMute,
    SceneNotice,
)
from yourturn.island.view import (
    BringToFront,
    HideNotice,
    IslandView,
    MoveCursor,
    Scroll,
    ToggleList,
)
from yourturn.structs import replace
from yourturn.terms import Limit, NeedKind, State

AREA = Rect(100, 30, 1000, 700)
POINT, LEAVE = {"pointed": True}, {"pointed": False}


class FixedWidthMeasurer:
    """Every character is six pixels wide."""

    def width(self, text, font):
        return 6 * len(text)

    def elide(self, text, font, width):
        return text[: int(width // 6)]

    def wrap(self, text, font, width, most):
        step = int(width // 6)
        return [text[at : at + step] for at in range(0, len(text), step)][:most]


def after(*steps):
    """A step is a scene, a change, or what the presenter's timers and the pointer set."""

    def take(state, step):
        if isinstance(step, dict):
            return view.arranged(replace(state, **step))
        return view.receive(state, step) if isinstance(step, Scene) else view.change(state, step)

    return reduce(take, steps, IslandView())


def panel(*steps, room=600):
    return layout.lay_out(after(*steps), FixedWidthMeasurer(), time.time(), room)


def texts(shown):
    return [item.text for item in shown.items if isinstance(item, Text)]


def leaders(*steps):
    return [members[0].key for members in after(*steps).cards]


def commands(shown):
    return [button.command for button in shown.buttons]


def lone(name, need=NeedKind.FINISHED, interruptions=1):
    return card(member(session(name, need)), name=name, interruptions=interruptions)


def test_messages_survive_the_pipe():
    scene = burst("line\nbreak", "שלום", note=protocol.SceneNote("1", "text"))
    assert protocol.encode(scene).count(b"\n") == 1
    assert protocol.decode_update(protocol.encode(scene)) == scene
    for request in (
        protocol.SnoozeClicked(("a",)),
        protocol.DismissClicked(("a",)),
        protocol.Quit(),
    ):
        assert protocol.decode_request(protocol.encode(request)) == request
    with pytest.raises(ValueError, match="not a request"):
        protocol.decode_request(b'{"type": "toggle", "setting": "other", "on": true}')


def test_the_blocked_and_the_unread_are_counted_apart_and_the_read_not_at_all():
    states = (NeedKind.QUESTION, NeedKind.ERROR, NeedKind.FINISHED, State.WORKING, State.STALLED)
    sessions = (
        *(session("p", s) for s in states),
        session("read", NeedKind.FINISHED, unread=False),
    )
    assert labels.counts(Scene(sessions=sessions)) == [
        Count(Mark.QUESTION, 2, "blocked"),
        Count(Mark.FINISHED, 1, "unread"),
        Count(Mark.WORKING, 2, "working"),
    ]
    assert panel(Scene(sessions=sessions[-1:])) is None


def test_nothing_is_shown_while_no_agent_works_or_waits():
    assert panel(Scene(sessions=(session("a", State.IDLE), session("b", State.UNKNOWN)))) is None


@pytest.mark.parametrize("need", NeedKind)
def test_a_card_is_headed_by_its_need_and_claims_no_more(need):
    words = " ".join(texts(panel(Scene(cards=(lone("api", need),)))))
    assert words.casefold().startswith(wording.NEEDS[need].label)
    assert not re.search("done|success|complete|[✓✔]", words, re.IGNORECASE)


def test_agents_text_is_neither_read_as_markup_nor_left_to_disguise_itself():
    shown = texts(panel(burst("api", preview="<b>rm</b> &amp; \u202egnp.exe")))
    assert "<b>rm</b> &amp; \ufffdgnp.exe" in shown


def test_a_locked_screen_gets_no_conversation_text_anywhere():
    scene = burst("api", "web", preview="secret", locked=True)
    shown = repr([panel(scene), panel(scene, ToggleList())])
    assert "web" in shown
    assert "secret" not in shown
    assert "A title" not in shown


def test_there_is_no_return_button_without_a_label():
    scene = Scene(cards=(card(member(session("api", NeedKind.ERROR, action=""))),))
    assert OpenClicked("api") not in [button.command for button in panel(scene).buttons]


def test_a_card_brought_to_the_front_stays_until_the_next_interruption():
    both = separate_cards(a=NeedKind.APPROVAL, b=NeedKind.FINISHED)
    three = separate_cards(a=NeedKind.APPROVAL, b=NeedKind.FINISHED, c=NeedKind.FINISHED)
    assert leaders(both, BringToFront("lease-b"), both) == ["b", "a"]
    assert leaders(both, BringToFront("lease-b"), three) == ["a", "b", "c"]


def test_after_its_peek_only_a_blocked_card_is_open_and_an_interruption_opens_another():
    scene = separate_cards(a=NeedKind.APPROVAL, b=NeedKind.FINISHED)
    peeked = {"peeked": frozenset({"lease-a", "lease-b"})}
    again = replace(scene, cards=(scene.cards[0], replace(scene.cards[1], interruptions=2)))
    assert leaders(scene, peeked, scene) == ["a"]
    assert leaders(scene, peeked, again) == ["a", "b"]
    assert leaders(scene, POINT, peeked) == ["a", "b"]
    assert texts(panel(scene, peeked, {"covered": True})) == ["1", "blocked", "1", "unread"]


def test_who_joins_the_card_under_the_pointer_is_not_dismissed_with_it():
    first = burst("api")
    question = member(session("web", NeedKind.QUESTION))
    joined = replace(first, cards=(card(question, *first.cards[0].members, interruptions=2),))
    assert DismissClicked(("lease-api",)) in commands(panel(first, POINT, joined))
    assert DismissClicked(("lease-web", "lease-api")) in commands(
        panel(first, POINT, joined, LEAVE)
    )


def test_a_card_answered_under_the_pointer_leaves_a_gap_unless_it_was_clicked():
    both, rest = (
        separate_cards(a=NeedKind.APPROVAL, b=NeedKind.QUESTION),
        separate_cards(b=NeedKind.QUESTION),
    )
    gap = panel(both, POINT, rest)
    assert ("No longer waiting" in texts(gap), gap.height) == (True, panel(both).height)
    assert commands(gap) == [ToggleList(), BringToFront("lease-b")]
    assert leaders(both, POINT, {"clicked": frozenset({"lease-a"})}, rest) == ["b"]
    assert panel(both, POINT, Scene()) is None


@pytest.mark.parametrize("late", [{"title": "A title"}, {"action": "A very long label " * 2}])
def test_what_becomes_known_late_moves_no_button_under_the_pointer(late):
    def dismiss(*steps):
        return next(b.rect for b in panel(*steps).buttons if isinstance(b.command, DismissClicked))

    waiting = session("api", NeedKind.QUESTION, action="")
    first, then = (Scene(cards=(card(member(waiting, "Why?", **x)),)) for x in ({}, late))
    assert dismiss(first) == dismiss(first, POINT, then) != dismiss(first, POINT, then, LEAVE)


_NEEDS = st.dictionaries(st.sampled_from("abcde"), st.sampled_from(NeedKind), min_size=1)


@given(first=_NEEDS, later=st.lists(_NEEDS, max_size=3), listing=st.booleans())
def test_no_change_of_scene_puts_another_request_under_the_pointer(first, later, listing):
    first = {f"{name} {need}": need for name, need in first.items()}
    steps = [separate_cards(**first), *[ToggleList()] * listing, POINT]
    before = panel(*steps)
    scenes = (
        separate_cards(**{f"{name} {need}": need for name, need in each.items()}) for each in later
    )
    shown = panel(*steps, *scenes)
    for button in (each for each in before.buttons if isinstance(each.command, protocol.Request)):
        was, now = (each.button_at(*button.rect.centre) for each in (before, shown))
        if now and isinstance(now.command, DismissClicked):
            assert set(now.command.leases) <= set(was.command.leases)
        elif now and isinstance(now.command, protocol.Request):
            assert now.command == was.command


def test_the_list_takes_the_cards_place_and_gives_way_to_a_new_one():
    scene = separate_cards(api=NeedKind.APPROVAL)
    assert texts(panel(scene, ToggleList())).count("api") == 1
    assert leaders(scene, ToggleList(), ToggleList()) == ["api"]
    assert leaders(working(), ToggleList(), scene) == ["api"]
    assert after(working(), ToggleList(), POINT, scene).listing
    assert leaders(working(), ToggleList(), POINT, scene, LEAVE) == ["api"]


def test_the_list_clears_one_count_or_all_that_is_unread():
    scene = separate_cards(a=NeedKind.ERROR, b=NeedKind.FINISHED, c=NeedKind.FINISHED)
    dismissals = [
        c.leases for c in commands(panel(scene, ToggleList())) if isinstance(c, DismissClicked)
    ]
    assert dismissals == [("lease-b", "lease-c"), ("lease-a",), ("lease-b",), ("lease-c",)]


def test_a_muted_project_is_counted_and_the_list_can_unmute_it():
    sessions = (session("api", NeedKind.ERROR, muted=True), session("web"))
    muted = Scene(sessions=sessions, mutes=(SceneMute("/code/api", "api"),))
    assert panel(muted).description == "1 blocked, 1 working, 1 muted"
    assert panel(replace(muted, muted=True)).description == "1 blocked, 1 working, muted"
    listed = panel(muted, ToggleList())
    assert MuteClicked(0, "/code/api") in commands(listed)
    unmuted = panel(muted, ToggleList(), POINT, replace(muted, mutes=()))
    assert ("is no longer muted" in texts(unmuted), unmuted.height) == (True, listed.height)
    assert MuteClicked(0, "/code/api") not in commands(unmuted)


def test_on_coming_back_the_list_shows_what_is_unread_once():
    here = Scene(sessions=(session("api", NeedKind.FINISHED, preview="Ship it?", took="took 4m"),))
    away = replace(here, away=True)
    assert {"Ship it?", "took 4m"} <= set(texts(panel(away, here)))
    assert not after(away, here, ToggleList(), away, here).listing
    assert not after(burst("api", away=True), burst("api")).listing  # Its card says it all.


def test_a_row_says_where_it_is_what_it_runs_and_for_how_long():
    sessions = (session("api", branch="refunds"), session("old", State.IDLE, label="closed"))
    scene = Scene(sessions=sessions, activities={"api": SceneActivity("make", time.time() - 400)})
    assert {"refunds", "make", "for 6m", "Closed"} <= set(texts(panel(scene, ToggleList())))
    between_calls = panel(scene, ToggleList(), replace(scene, activities={}))
    assert between_calls.height == panel(scene, ToggleList()).height


def test_a_card_keeps_the_closing_question_and_gives_its_options_and_times():
    asked = session("api", NeedKind.QUESTION, minutes=5, took="took 2m")
    waiting = member(asked, "Many words. " * 30 + "Which one?", options=("This", "That"))
    words = "".join(texts(panel(Scene(cards=(card(waiting),))))).replace("\xa0", " ")
    assert all(part in words for part in ("Which one?", "1. This", "2. That", "2m · waiting 5m"))


@pytest.mark.parametrize("shape", ["{long}-{}", "{}-{long}", "{long}-{}-{long}"])
def test_long_names_keep_the_part_that_differs(shape):
    names = [shape.format(part, long="payments-service-" * 4) for part in ("east", "west")]
    words = " ".join(texts(panel(Scene(sessions=tuple(map(session, names))), ToggleList())))
    assert "east" in words
    assert "west" in words


@pytest.mark.parametrize(("in_settings", "cure"), [(True, EditSettings()), (False, Diagnose())])
def test_trouble_has_a_sign_that_leads_to_its_cure_and_can_be_hidden(in_settings, cure):
    scene = Scene(notices=(notice := SceneNotice("It is broken.", in_settings),))
    assert texts(panel(scene)) == ["1", "problem"]
    assert "It is broken." in texts(panel(scene, ToggleList()))
    assert cure in commands(panel(scene, ToggleList()))
    assert panel(scene, HideNotice(notice), scene) is None
    assert panel(scene, HideNotice(notice), Scene(), scene)


@given(talls=st.lists(st.booleans(), min_size=1, max_size=20), room=st.integers(250, 900))
def test_every_session_is_reached_by_paging_and_by_keys_and_the_list_fits(talls, room):
    sessions = (session(f"p{n}", NeedKind.FINISHED, preview="?" * t) for n, t in enumerate(talls))
    scene, reached, pages = Scene(sessions=tuple(sessions)), set(), [Scroll(0)]
    for page in pages:
        shown = panel(scene, ToggleList(), page, room=room)
        assert shown.height <= room
        reached.update(commands(shown))
        pages += [button.command for button in shown.buttons if button.name.endswith(" more")]
    for number in range(len(talls)):
        by_keys = panel(replace(scene, show_requests=1), MoveCursor(number), room=room)
        assert OpenClicked(f"p{number}") in reached.intersection(commands(by_keys))


def test_the_island_clears_a_notch_even_when_the_menu_bar_hides():
    screen = Rect(0, 0, 1512, 982)
    assert place.frame(Placement(), place.usable(screen, screen, 32), 100, 30) == (706, 38, 100, 30)


@given(x=st.floats(-5000, 5000), y=st.floats(-5000, 5000))
def test_wherever_it_is_dropped_a_card_stays_on_screen(x, y):
    frame = place.frame(place.dropped("", AREA, x, y), AREA, 440, 400)
    assert frame.around(AREA) == AREA


def test_dropped_near_its_home_it_goes_home():
    assert place.dropped("left", AREA, 610, 40) == Placement("left")


def test_its_place_and_screen_are_remembered(tmp_path):
    place.save(tmp_path / "new" / "place", Placement("DP-2", 0.25, 0.5))
    assert place.load(tmp_path / "new" / "place") == Placement("DP-2", 0.25, 0.5)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"x": 7}', b'{"screen": "\xff"}', b"[" * 9])
def test_a_damaged_place_is_ignored(content, tmp_path):
    (tmp_path / "place").write_bytes(content)
    assert place.load(tmp_path / "place") == Placement()


def test_on_wayland_it_goes_through_xwayland():
    assert native.environment("linux", {"QT_QPA_PLATFORM": "wayland"})["QT_QPA_PLATFORM"] == "xcb"


def test_the_list_ends_with_the_limits_that_still_hold_and_stays_within_its_room():
    now = time.time()
    windows = ((18_000, 100, now - 1), (604_800, 61, now + 200_000))
    known = tuple(Limit("local", "codex", "Codex", "", *window, now - 250) for window in windows)
    shown = panel(working(30, limits=known), ToggleList(), room=400)
    assert texts(shown)[-1].startswith("Codex, 4m ago: week 61%, resets on ")
    assert shown.height <= 400


def test_a_long_title_gives_way_to_the_context():
    wordy = Scene(sessions=(session("a", title="word " * 40, context=42),))
    assert " · context 42%" in texts(panel(wordy, ToggleList()))


def test_two_sessions_of_one_project_are_told_apart_on_a_card():
    both = tuple(session("a", NeedKind.FINISHED, key=name, title=name) for name in ("One", "Two"))
    scene = Scene(sessions=both, cards=(card(*map(member, both)),))
    assert {"One", "Two"} <= set(texts(panel(scene)))
    assert not {"One", "Two"} & set(texts(panel(replace(scene, locked=True))))


@pytest.mark.parametrize(("pointer", "is_shown"), [(LEAVE, True), (POINT, False)])
def test_a_list_with_the_keyboard_gains_a_line_unless_it_is_pointed_at(pointer, is_shown):
    scene = working(2, show_requests=1)
    asking = session("p1", NeedKind.APPROVAL, preview="./deploy.sh")
    later = replace(
        scene, sessions=(asking, scene.sessions[0]), activities={"p0": SceneActivity("make", 0)}
    )
    steps = working(2), scene, pointer, later
    texts = {item.text for item in panel(*steps).items if isinstance(item, Text)}
    assert ("make" in texts, "./deploy.sh" in texts) == (is_shown, is_shown)
    assert ([row.key for row in after(*steps).rows], after(*steps).cursor) == (["p0", "p1"], 0)


def test_an_agent_between_two_commands_has_its_line_when_the_list_opens():
    running = working(2, activities={"p0": SceneActivity("make", 0)})
    between = replace(running, activities={})
    assert after(running, between, ToggleList()).extra_lines == {"p0": 1}
    idle = Scene(sessions=(session("p0", State.IDLE),))
    assert after(running, idle, between, ToggleList()).extra_lines == {}
