"""The real process in a real window, under Xvfb and openbox, driven with xdotool."""

import contextlib
import subprocess
import time

import pytest
from msgspec.structs import replace

from tests.island import requests, wholes
from tests.island import screen as screens
from tests.island.child import Child, require_qt
from tests.island.scenes import asking, burst, card, member, separate_cards, session, working
from tests.support import desktop as desktops
from tests.support.programs import require
from tests.support.running import environment
from tests.support.waiting import until
from yourturn.island import card as cards
from yourturn.island import layout, rows
from yourturn.island.geometry import Rect
from yourturn.island.panel import ARMING_DELAY
from yourturn.island.protocol import (
    AnswerClicked,
    DismissClicked,
    MuteClicked,
    OpenClicked,
    PageClosed,
    PageContent,
    PageOpened,
    Painted,
    Quit,
    Scene,
    SceneNote,
    SnoozeClicked,
    Unfolded,
    UnreadClicked,
)
from yourturn.island.theme import THEMES, ColorRole
from yourturn.model import WholeNeed
from yourturn.offers import Allow
from yourturn.terms import NeedKind

MIDDLE = 640
PAPER = "#d0e0f0"
NO_CLICKS = Painted | Unfolded | PageOpened | PageClosed
LONG = WholeNeed(NeedKind.APPROVAL, "\n".join(f"step{number}" for number in range(200)))


@pytest.fixture
def desktop(tmp_path):
    require_qt()
    require(**desktops.PROGRAMS, **screens.PROGRAMS, openbox="openbox", xterm="xterm")
    require(wmctrl="wmctrl")
    with desktops.Desktop(tmp_path / "desktop") as desktop:
        yield desktop


@pytest.fixture
def screen(desktop):
    return screens.Screen(desktop.env)


@pytest.fixture
def start(desktop, screen, home):
    """Starts a program on the display, where openbox already runs."""
    with contextlib.ExitStack() as stack:

        def start(*command):
            env = environment(home, **desktop.env)
            process = stack.enter_context(subprocess.Popen(command, env=env, cwd=home))
            stack.callback(process.kill)
            return process

        start("openbox", "--sm-disable", "--startup", "touch managing")
        until((home / "managing").exists, "openbox start")
        yield start


@pytest.fixture
def island(desktop, start, home):
    with Child(home, **desktop.env) as child:
        yield child


@pytest.fixture
def terminal(start, screen, home):
    """A focused, full-screen xterm. Returns what it has received: keys, and a report per click."""
    script = r"stty raw -echo; printf '\033[?9h'; exec cat > typed"
    start("xterm", "-T", "terminal", "-fullscreen", "-bg", PAPER, "-e", "sh", "-c", script)
    until(lambda: screen.xdotool("getactivewindow", "getwindowname") == "terminal", "xterm focused")
    until((home / "typed").exists, "xterm listen")
    until(lambda: screen.pixels(Rect(1200, 2, 1, 1)) == [PAPER], "xterm fill the screen")
    return (home / "typed").read_bytes


def last_line(window):
    return MIDDLE, window.bottom - 7 - cards.OTHER_HEIGHT / 2


def clicks(island):
    return [each for each in island.requests[1:] if not isinstance(each, NO_CLICKS)]


def test_keys_reach_the_terminal_while_a_card_appears_and_after_a_click(terminal, island, screen):
    screen.xdotool("type", "before ")
    island.show(burst("api"))
    screen.xdotool("type", "during ")
    screen.click_snooze()
    island.wait_for(SnoozeClicked(("lease-api",)))
    screen.xdotool("type", "after")
    until(lambda: terminal() == b"before during after", terminal)


def test_each_button_sends_its_request(island, screen):
    island.show(burst("api", "web"))
    window = screen.wait_for_card()
    screen.click_main()
    screen.click_snooze()
    screen.click_dismiss()
    screen.click(MIDDLE, window.y + layout.HEADER_HEIGHT + 60)
    screen.click(*last_line(window))
    island.wait_for(OpenClicked("web"))
    both = ("lease-api", "lease-web")
    expected = [
        Painted("card"),
        OpenClicked("api"),
        SnoozeClicked(both),
        DismissClicked(both),
        OpenClicked("api"),
        OpenClicked("web"),
    ]
    assert island.requests[1:] == expected


def test_the_most_urgent_card_is_in_front_whichever_came_last(island, screen):
    needs = {"api": NeedKind.APPROVAL, "web": NeedKind.QUESTION, "docs": NeedKind.FINISHED}
    for count, name in enumerate(needs, 1):
        island.show(separate_cards(**dict(list(needs.items())[:count])))
        island.wait_for(Painted(name))
    screen.click_dismiss()
    assert until(lambda: clicks(island)) == [DismissClicked(("lease-api",))]
    window = screen.window()
    assert window.width * window.height < 0.65 * 440 * 380


def test_a_card_that_arrives_under_the_pointer_waits_behind_until_it_leaves(island, screen):
    island.show(separate_cards(docs=NeedKind.FINISHED))
    dismiss = screen.side_button(0.5)
    unlit = screen.pixels(pixel := Rect(dismiss[0], dismiss[1] - 12, 1, 1))
    screen.point(*dismiss)
    until(lambda: screen.pixels(pixel) != unlit, "the button light up")
    island.show(separate_cards(docs=NeedKind.FINISHED, web=NeedKind.QUESTION))
    island.wait_for(Painted("web"))
    screen.press(*dismiss)
    assert until(lambda: clicks(island)) == [DismissClicked(("lease-docs",))]
    screen.click_dismiss()  # The pointer leaves first.
    island.wait_for(DismissClicked(("lease-web",)))


def test_a_finished_turn_peeks_and_folds_but_not_while_the_person_is_away(island, screen):
    scene = burst("api", peek=0.2, away=True)
    island.show(scene)
    screen.click_snooze()  # Long after the peek would have ended.
    island.wait_for(SnoozeClicked(("lease-api",)))
    screen.point(0, 0)
    island.show(replace(scene, away=False))
    pill = screen.wait_for_pill()
    assert THEMES["dark"][ColorRole.FINISHED] in screen.pixels(pill)


def test_a_blocked_card_folds_only_over_a_full_screen_window(terminal, island, screen):
    island.show(replace(separate_cards(api=NeedKind.APPROVAL), peek=0.2))
    island.wait_for(Painted("api"))
    screen.wait_for_pill()
    screen.run("wmctrl", "-r", "terminal", "-b", "remove,fullscreen")
    screen.click_dismiss()
    island.wait_for(DismissClicked(("lease-api",)))


def test_the_list_has_the_keyboard_until_escape(terminal, island, screen):
    scene = separate_cards(api=NeedKind.APPROVAL, web=NeedKind.FINISHED, docs=NeedKind.FINISHED)
    for show_requests, keys in enumerate((["Down", "d", "x", "Escape"], ["End", "Return"]), 1):
        island.show(replace(scene, show_requests=show_requests))
        island.wait_for(Unfolded(True), show_requests)
        screen.xdotool("key", *keys)
        island.wait_for(Unfolded(False), show_requests)
        screen.xdotool("type", "back ")
        until(lambda times=show_requests: terminal() == b"back " * times, terminal)
    assert clicks(island) == [DismissClicked(("lease-web",)), OpenClicked("docs")]


def fill(island, name, whole, count=1):
    """Answers as the monitor does."""
    island.wait_for(PageOpened(name, f"lease-{name}"), count)
    island.show(PageContent(f"lease-{name}", whole))


def top_line(screen):
    """Selects the word at the top of the page with the mouse, and copies it by key."""
    area = screen.text_area()
    screen.point(area.x + 20, area.y + 14)
    screen.xdotool("click", "--repeat", 2, "--delay", 20, 1)
    until(lambda: screen.find("yourturn keyboard"), "the keyboard taken")
    screen.xdotool("key", "ctrl+c")
    return screen.clipboard()


def test_each_key_acts_on_the_chosen_row_or_on_its_page(terminal, island, screen):
    read = session("docs", NeedKind.FINISHED, unread=False, preview="Done?")
    scene = separate_cards(api=NeedKind.APPROVAL, web=NeedKind.FINISHED)
    island.show(replace(scene, sessions=(*scene.sessions, read), show_requests=1))
    island.wait_for(Unfolded(True))
    screen.xdotool("key", "s", "m", "j", "u", "k", "space")
    fill(island, "web", wholes.ANSWER)
    screen.wait_for_page()
    screen.xdotool("key", "space", "space", "Escape", "space", "d")
    island.wait_for(PageClosed(), 3)
    screen.xdotool("type", "/sdx\bapi")  # No letter is a command here.
    screen.xdotool(
        "key", "Escape", "slash", "w", "x", "BackSpace", "e", "Return", "space", "Return"
    )
    island.wait_for(OpenClicked("web"))
    assert clicks(island) == [
        SnoozeClicked(("lease-api",)),
        MuteClicked(3600, "/code/web"),
        UnreadClicked(("lease-docs",)),
        DismissClicked(("lease-web",)),
        OpenClicked("web"),
    ]
    screen.xdotool("type", "back")
    until(lambda: terminal() == b"back", terminal)


def test_keys_scroll_a_page_and_copy_all_of_it(island, screen):
    island.show(replace(separate_cards(api=NeedKind.APPROVAL), show_requests=1))
    island.wait_for(Unfolded(True))
    screen.xdotool("key", "space")
    fill(island, "api", replace(LONG, prompt="Go"))
    corner = screen.text_area()._replace(width=80, height=60)
    until(lambda: screen.copy_page() == LONG.text, screen.clipboard)
    start = until(lambda: (seen := screen.pixels(corner)) == screen.pixels(corner) and seen)
    for away, back in (("Down", "Up"), ("j", "k"), ("Next", "Prior"), ("End", "Home")):
        screen.xdotool("key", away)
        until(lambda: screen.pixels(corner) != start, away)
        screen.xdotool("key", back)
        until(lambda: screen.pixels(corner) == start, back)
    screen.xdotool("key", "ctrl+a", "ctrl+c")
    until(lambda: screen.clipboard().endswith("step199\nLatest prompt\nGo"), screen.clipboard)


def test_a_page_is_scrolled_selected_and_copied_by_mouse_and_the_terminal_gets_no_ctrl_c(
    terminal, island, screen
):
    island.show(separate_cards(api=NeedKind.APPROVAL))
    screen.open_page()
    fill(island, "api", LONG)
    screen.xdotool("type", "before ")
    until(lambda: screen.copy_page() == LONG.text, screen.clipboard)
    top_line(screen)
    until(lambda: screen.clipboard() == "step0", screen.clipboard)
    screen.click(*screen.text_area().centre, button=5)
    top_line(screen)
    until(lambda: screen.clipboard() not in ("", "step0"), "a later line")
    screen.xdotool("type", "after")
    until(lambda: terminal() == b"before after", terminal)
    for keys in (["Up", "Return"], ["Down", "Return"]):  # Select all, and then Copy.
        until(lambda: not screen.find("yourturn menu"), "no menu")
        screen.click(*screen.text_area().centre, button=3)
        menu_window(screen, 50)
        screen.xdotool("key", *keys)
    until(lambda: screen.clipboard() == LONG.text, screen.clipboard)
    assert clicks(island) == []


def test_each_button_of_a_page_sends_its_request_and_closes_it(island, screen):
    island.show(separate_cards(api=NeedKind.APPROVAL))
    # From its top left and its bottom right: Show less, the header, the main button and the others.
    for count, (x, y) in enumerate([(580, 50), (300, 20), (60, -29), (460, -29), (570, -29)], 1):
        screen.open_page()
        fill(island, "api", wholes.EDIT, count)
        screen.point(0, 0)
        window = until(lambda: (w := screen.wait_for_page()).height < 400 and w, "its own height")
        (screen.press if y < 0 else screen.click)(window.x + x, window.y + y % window.height)
        island.wait_for(PageClosed(), count)
    leases = ("lease-api",)
    island.wait_for(DismissClicked(leases))
    assert clicks(island) == [OpenClicked("api"), SnoozeClicked(leases), DismissClicked(leases)]


def test_a_read_row_is_marked_unread_and_opens_into_a_coloured_diff(island, screen):
    read = session("api", NeedKind.APPROVAL, unread=False, preview="Edit refunds.py")
    island.show(Scene(sessions=(read,)))
    screen.click(*screen.wait_for_pill().centre)
    window = screen.wait_for_list()
    x, y = window.right - 22, window.y + layout.HEADER_HEIGHT + 24
    screen.press(x, y)
    island.wait_for(UnreadClicked(("lease-api",)))
    screen.click(x, y + 37)
    fill(island, "api", wholes.EDIT)

    def has_both_colours():
        colours = [bytes.fromhex(each[1:]) for each in set(screen.pixels(screen.text_area()))]
        return any(g > r + 40 for r, g, _ in colours) and any(r > b + 40 > g for r, g, b in colours)

    until(has_both_colours, "green and red")


def test_a_new_card_appears_on_the_screen_in_use(desktop, start, screen, home):
    require(xrandr="x11-xserver-utils")
    screen.run("xrandr", "--setmonitor", "*left", "640/170x800/210+0+0", "screen")
    screen.run("xrandr", "--setmonitor", "right", "640/170x800/210+640+0", "none")
    with Child(home, **desktop.env) as island:
        island.show(working())
        assert screen.wait_for_pill().centre[0] == 320
        screen.point(1000, 700)
        island.show(burst("api"))
        assert screen.wait_for_card().centre[0] == 960
        island.show(working())
        assert screen.wait_for_pill().centre[0] == 320
        # The window with the keyboard counts for more than the pointer, which is now on the left.
        start("xterm", "-T", "terminal", "-geometry", "40x10+800+500", "-e", "cat")
        until(lambda: screen.xdotool("getactivewindow", "getwindowname") == "terminal", "xterm")
        island.show(burst("web"))
        assert screen.wait_for_card().centre[0] == 960


def test_a_card_mutes_its_project_from_a_menu_in_its_own_theme(island, screen):
    island.show(burst("api", theme="light"))
    window = screen.wait_for_card()
    screen.click(window.right - 2 * cards.MARGIN, window.y + layout.HEADER_HEIGHT + 10)
    menu = menu_window(screen, 50)
    surface = [THEMES["light"][ColorRole.SURFACE]]
    until(lambda: screen.pixels(Rect(menu.centre[0], menu.y + 2, 1, 1)) == surface, "the theme")
    screen.xdotool("key", "Up", "Return")
    island.wait_for(MuteClicked(None, "/code/api"))


@pytest.mark.parametrize("compositor", [False, True], ids=["bare", "composited"])
def test_the_pill_covers_only_what_it_draws(compositor, start, terminal, island, screen):
    if compositor:
        require(xcompmgr="xcompmgr")
        start("xcompmgr")
    island.show(burst("api"))
    screen.wait_for_card()
    island.show(working())
    pill = screen.wait_for_pill()
    assert pill.centre[0] == MIDDLE
    assert pill.width < 130
    corner, inside = Rect(pill.x + 1, pill.y + 1, 1, 1), Rect(MIDDLE, pill.y + 3, 1, 1)
    until(
        lambda: screen.pixels(inside) == [THEMES["dark"][ColorRole.SURFACE]], "the pill's surface"
    )
    for clear in (corner, Rect(MIDDLE, pill.bottom + 2, 1, 1)):  # But for a shadow, if it blends.
        until(lambda at=clear: screen.pixels(at)[0] > "#8", "the terminal beside the pill")
    until(lambda: (screen.pixels(clear) != [PAPER]) == compositor, "the shadow")
    beside = [(pill.x - 2, pill.centre[1]), (MIDDLE, pill.bottom + 2), corner[:2]]
    for point in beside:
        screen.click(*point)
    until(lambda: terminal().count(b"\x1b[M") == len(beside), terminal)
    assert Unfolded(True) not in island.requests


def test_a_click_unfolds_the_list_and_a_row_returns_to_its_session(island, screen):
    island.show(working(20))
    screen.click(*screen.wait_for_pill().centre)
    island.wait_for(Unfolded(True))
    window = screen.wait_for_list()
    first_row = (MIDDLE, window.y + layout.HEADER_HEIGHT + rows.HEIGHT / 2)
    for _ in range(3):
        screen.click(*first_row, button=5)
    screen.click(*first_row)
    island.wait_for(OpenClicked("p3"))
    island.wait_for(Unfolded(False))
    screen.wait_for_pill()


def test_the_list_folds_once_the_pointer_has_left(island, screen):
    island.show(working())
    screen.click(*screen.wait_for_pill().centre)
    island.wait_for(Unfolded(True))
    screen.xdotool("mousemove", 10, 700)
    island.wait_for(Unfolded(False))


def test_it_is_dragged_and_comes_back_to_the_same_place(desktop, start, screen, home):
    with Child(home, **desktop.env) as island:
        island.show(working())
        before = screen.wait_for_pill()
        x, y = map(int, before.centre)
        path = ("mousemove", x - 50, y + 50, "mousemove", x - 300, y + 200)
        screen.xdotool("mousemove", x, y, "mousedown", 1, *path, "mouseup", 1)
        until((home / "place.json").exists, "the place saved")
        until(lambda: screen.window() == before.moved(-300, 200), screen.window)
        assert Unfolded(True) not in island.requests
    with Child(home, **desktop.env) as island:
        island.show(working())
        assert screen.wait_for_pill() == before.moved(-300, 200)


def test_a_card_shrinks_as_it_is_answered_and_leaves_with_the_last(island, screen):
    island.show(burst("api", "web", "docs"))
    tallest = screen.wait_for_card().height
    island.show(burst("web", "docs"))
    until(lambda: screen.window().height == tallest - cards.OTHER_HEIGHT, "one row go")
    island.show(working())
    screen.wait_for_pill()
    island.show(Scene())
    screen.wait_until_gone()
    assert island.requests.count(Painted("card")) == 1


def test_a_card_behind_another_is_one_click_away(island, screen):
    first, second = (member(session(name, NeedKind.QUESTION)) for name in ("api", "web"))
    island.show(Scene(cards=(card(first, name="1"), card(second, name="2"))))
    screen.click(*last_line(screen.wait_for_card()))
    screen.click_dismiss()
    island.wait_for(DismissClicked(("lease-web",)))
    assert island.requests[1:3] == [Painted("1"), Painted("2")]


def test_it_hides_while_the_screen_is_locked_and_the_card_waits(island, screen):
    island.show(working())
    screen.wait_for_pill()
    island.show(burst("api", locked=True))
    screen.wait_until_gone()
    assert Painted("card") not in island.requests
    island.show(burst("api"))
    screen.wait_for_card()
    island.wait_for(Painted("card"))


def test_markup_is_shown_as_text(island, screen):
    markup = '<p style="background: #00ff00; color: #00ff00">x</p>'
    waiting = session(markup, NeedKind.FINISHED, title=markup)
    island.show(Scene(cards=(card(member(waiting, markup)),)))
    assert "#00ff00" not in screen.pixels(screen.wait_for_card())


def test_a_note_shows_once_and_leaves_by_itself(island, screen):
    noted = Scene(note=SceneNote("1", "Reached the pane, and said so at some length"))
    island.show(noted)
    wide = screen.wait_for_pill().width
    screen.wait_until_gone()
    island.show(replace(noted, sessions=working().sessions))
    assert screen.wait_for_pill().width < wide / 2


def test_it_is_twice_the_size_on_a_dense_screen(desktop, start, screen, home):
    with Child(home, QT_SCALE_FACTOR=2, **desktop.env) as island:
        island.show(working())
        until(lambda: (w := screen.window()) and w.height == 2 * layout.PILL_HEIGHT, "the pill")
        assert screen.window().centre[0] == MIDDLE


def menu_window(screen, height=100):
    return until(lambda: (w := screen.find("yourturn menu")) and w.height > height and w, "a menu")


def test_a_right_click_opens_a_narrow_menu(island, screen):
    island.show(Scene(sessions=(session("long " * 30, title="long " * 30),)))
    screen.click(*screen.wait_for_pill().centre, button=3)
    assert menu_window(screen).width < 250
    screen.xdotool("key", "Down", "Down", "Return")
    island.wait_for(MuteClicked(3600))


def test_the_tray_icon_opens_the_menu(desktop, start, screen, home):
    require(trayer="trayer")
    start("trayer", "--edge", "bottom", "--align", "left", "--widthtype", "request")
    until(lambda: screen.find("panel"), "the tray")
    with Child(home, **desktop.env) as island:
        island.show(burst("api"))
        colour = THEMES["dark"][ColorRole.FINISHED]
        until(lambda: colour in screen.pixels(screen.find("panel")), "the icon in the tray")
        screen.click(*screen.find("panel").centre, button=3)
        menu_window(screen)
        screen.xdotool("key", "Up", "Return")
        island.wait_for(Quit())


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_no_key_answers_after_even_the_briefest_click_on_another_window(
    island, screen, is_elsewhere
):
    island.show(asking(requests.SHORT, show_requests=1))
    screen.wait_for_list()
    screen.xdotool("key", "space")
    x, y = screen.wait_for_allow()
    time.sleep(2 * ARMING_DELAY)
    screen.xdotool(
        "mousemove", *((5, 700) if is_elsewhere else (x, y - 40)), "click", 1, "key", "y"
    )
    answer = AnswerClicked("offer", Allow())
    island.wait_for(Unfolded(False) if is_elsewhere else answer)
    assert (answer in island.requests) is not is_elsewhere
