"""The window, the menu and the tray in this process, on Qt's off-screen platform."""

import os
import sys
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.island.child import require_qt
from tests.island.scenes import burst, card, member, session, working
from tests.support.waiting import until
from yourturn.island import layout, view
from yourturn.island.geometry import Rect
from yourturn.island.panel import ARMING_DELAY, Text
from yourturn.island.protocol import (
    DismissClicked,
    EditSettings,
    MuteClicked,
    Quit,
    Scene,
    SceneActivity,
    SceneMute,
    SnoozeClicked,
    Toggle,
    Unfolded,
)
from yourturn.island.theme import BODY, CODE, THEMES, ColorRole
from yourturn.island.view import IslandView, ToggleList
from yourturn.terms import NeedKind, State


@pytest.fixture(scope="session")
def application():
    require_qt()
    from PySide6.QtWidgets import QApplication

    if sys.platform == "win32":  # Off screen, Qt does not find the system's fonts there.
        os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%SYSTEMROOT%\Fonts"))
    return QApplication.instance() or QApplication(["tests", "-platform", "offscreen"])


@pytest.fixture
def sent():
    return []


@pytest.fixture
def presenter(application, sent, home):
    from yourturn.island.presenter import Presenter

    presenter = Presenter(sent.append, home / "place.json")
    yield presenter
    presenter.receive(Scene())
    presenter.window.leave(animated=False)


def entries(presenter):
    return {a.text(): a for a in presenter.menu.actions() if a.isVisible() and a.text()}


def test_a_screen_reader_can_name_and_press_every_button(presenter, sent):
    from PySide6.QtGui import QAccessible

    presenter.receive(burst("r&d"))
    window = QAccessible.queryAccessibleInterface(presenter.window)
    children = map(window.child, range(window.childCount()))
    named = {
        child.text(QAccessible.Text.Name): child
        for child in children
        if not child.state().invisible
    }
    names = [
        "Show sessions: 1 unread",
        "Go to pane",
        "Mute r&d",
        "Show all",
        "Snooze for 10 minutes",
        "Dismiss",
    ]
    assert list(named) == names
    assert {child.role() for child in named.values()} == {QAccessible.Role.Button}
    said = "Your turn: r&d, Claude Code, A title, Shall I go on?"
    assert window.text(QAccessible.Text.Description) == said
    named["Snooze for 10 minutes"].object().click()
    assert sent == [SnoozeClicked(("lease-r&d",))]


def test_a_screen_reader_reads_every_row_in_order_even_one_with_no_action(presenter):
    from PySide6.QtGui import QAccessible

    presenter.receive(Scene(sessions=(session("old", action=""), session("new", branch="fix"))))
    presenter.handle_command(ToggleList())
    window = QAccessible.queryAccessibleInterface(presenter.window)
    children = (c for c in map(window.child, range(window.childCount())) if not c.state().invisible)
    assert [child.text(QAccessible.Text.Name) for child in children][-2:] == [
        "old, Claude Code, Working, 3m",
        "Go to pane: new, fix, Claude Code, Working, 3m",
    ]


def test_a_click_on_what_has_only_just_appeared_does_nothing(presenter, sent, monkeypatch):
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest

    from yourturn.island import window

    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(window, "time", clock)
    monkeypatch.setattr(presenter._system, "animates", lambda: False)
    for now, scene in ((0, burst("api")), (ARMING_DELAY, burst("api")), (9, burst("web"))):  # noqa: B007
        presenter.receive(scene)
        dismiss = QPoint(*map(round, presenter.window.panel.buttons[-1].rect.centre))
        QTest.mouseClick(presenter.window, Qt.MouseButton.LeftButton, pos=dismiss)
    assert [each.leases for each in sent if isinstance(each, DismissClicked)] == [("lease-api",)]


def test_a_list_opened_from_the_tray_folds_by_itself(application, presenter, sent, monkeypatch):
    monkeypatch.setattr("yourturn.island.presenter._UNVISITED_CLOSE_MS", 1)
    presenter.receive(working())
    presenter.tray.activated.emit(presenter.tray.ActivationReason.Trigger)
    until(lambda: application.processEvents() or Unfolded(False) in sent, "the list fold")


def test_a_change_of_activity_is_drawn_at_the_next_tick_and_not_at_once(application, presenter):
    scene = working()
    presenter.receive(scene)
    presenter.handle_command(ToggleList())
    panel = presenter.window.panel
    presenter.receive(replace(scene, activities={"p0": SceneActivity("make test", time.time())}))
    assert presenter.window.panel is panel
    until(lambda: application.processEvents() or "make test" in repr(presenter.window.panel))


def test_new_words_reach_the_screen(application, presenter, monkeypatch):
    def on_screen():
        application.processEvents()
        return presenter.window.screen().grabWindow(presenter.window.winId()).toImage()

    monkeypatch.setattr(presenter._system, "animates", lambda: False)
    window, theme = presenter.window, THEMES["dark"]
    frame, pictures = Rect(0, 0, listed("").width, listed("ls").height), []
    for text in ("make test", "ls", "make test"):
        window.present(listed(text), frame, theme)
        pictures.append(on_screen())
    assert pictures[0] == pictures[2] != pictures[1]


def listed(*activities, need=State.WORKING):
    """The panel of an open list, with a row for each activity."""
    from yourturn.island.fonts import FontMeasurer

    rows = tuple(replace(session(f"p{n}", need), since=0) for n in range(len(activities)))
    doing = {row.key: SceneActivity(text, 1) for row, text in zip(rows, activities, strict=True)}
    opened = view.change(
        view.receive(IslandView(), Scene(sessions=rows, activities=doing)), ToggleList()
    )
    return layout.lay_out(opened, FontMeasurer(), 60, 600)


@pytest.mark.parametrize("density", [1, 1.25, 1.5, 2])
@pytest.mark.parametrize("text", ["ls", "a longer command " * 9, "שלום", "e" + "\u0301" * 30])
def test_drawing_only_the_changed_words_gives_the_same_picture(application, density, text):
    from yourturn.island import drawing

    before, after = listed("make test", "make docs"), listed(text, "make docs")
    theme, places = THEMES["dark"], after.changed_text_areas(before)
    assert len({rect.y for rect in places}) == 1
    # The pointer lights the row, so that there is something behind the words.
    picture, whole = (
        drawing.content(panel, theme, density, panel.buttons[-2], False)
        for panel in (before, after)
    )
    assert picture.toImage() != whole.toImage()
    drawing.redraw(picture, drawing.region_of(places), after, theme, after.buttons[-2], False)
    assert picture.toImage() == whole.toImage()


def test_a_list_in_which_more_than_words_changed_is_drawn_anew(application):
    assert listed("ls").changed_text_areas(listed("ls")) == []
    assert listed("ls").changed_text_areas(listed("ls", "ls")) is None
    assert (
        listed("ls", need=NeedKind.ERROR).changed_text_areas(listed("ls", need=NeedKind.FINISHED))
        is None
    )


def test_a_screen_reader_is_told_of_a_new_card(application, presenter, monkeypatch):
    from PySide6.QtGui import QAccessible

    said, update = [], QAccessible.updateAccessibility
    monkeypatch.setattr(QAccessible, "isActive", lambda: True)
    monkeypatch.setattr(
        QAccessible,
        "updateAccessibility",
        lambda event: (said.append(event.message()), update(event)),
    )
    presenter.receive(burst("api", "web", preview=""))
    until(lambda: application.processEvents() or said, "an announcement")
    assert said == ["Your turn: api, Claude Code, A title, and 1 more"]


def test_the_menu_asks_for_what_each_entry_says(presenter, sent):
    presenter.receive(burst("api", "web", mutes=(SceneMute("/code/r&d", "r&d"),)))
    shown = entries(presenter)
    assert "Unmute r&&d" in shown
    for action in shown.values():
        action.trigger()
    assert sent == [
        Unfolded(True),
        DismissClicked(("lease-api", "lease-web")),
        MuteClicked(3600),
        MuteClicked(0, "/code/r&d"),
        *(Toggle("enabled", False), Toggle("subagents", True), Toggle("sound", False)),
        EditSettings(),
        Quit(),
    ]


def test_the_menu_changes_only_when_a_scene_says_so(presenter, sent):
    entries(presenter)["Sound"].trigger()
    assert entries(presenter)["Sound"].isChecked()
    presenter.receive(working(15, sound=False, muted=True))
    assert not entries(presenter)["Sound"].isChecked()
    entries(presenter)["Unmute"].trigger()
    assert sent[-1] == MuteClicked(0)


def test_the_trays_tooltip_has_the_counts_and_no_agents_text(presenter):
    sessions = (session("<b>x</b>", NeedKind.APPROVAL), session("y", NeedKind.FINISHED))
    presenter.receive(Scene(sessions=sessions, enabled=False))
    assert presenter.tray.toolTip() == "yourturn: 1 blocked, 1 unread, alerts off"


@pytest.mark.parametrize(("scheme", "theme"), [("Light", "light"), ("Dark", "dark")])
def test_it_follows_the_systems_theme(scheme, theme, application, presenter, monkeypatch):
    from PySide6.QtCore import Qt

    def surface():
        application.processEvents()
        picture = presenter.window.grab().toImage()
        return picture.pixelColor(picture.width() // 2, 3).name()

    presenter.receive(working())
    hints = application.styleHints()
    # The off-screen platform has no theme to change.
    monkeypatch.setattr(type(hints), "colorScheme", lambda _: Qt.ColorScheme[scheme])
    hints.colorSchemeChanged.emit(Qt.ColorScheme[scheme])
    until(lambda: surface() == THEMES[theme][ColorRole.SURFACE], surface)


@pytest.mark.parametrize("word", ["W", "long words ", "שלום עולם ", "漢字", "🙂", "e\u0301\u202e"])
def test_no_text_leaves_the_panel_or_runs_into_another(word, presenter):
    long = word * 300
    fields = dict.fromkeys(("agent", "host", "title", "branch", "preview"), long)
    sessions = tuple(session(long, NeedKind.ERROR, key=key, **fields) for key in "ab")
    members = (
        member(each, long, remark=long, options=(long,) * 4, action=long) for each in sessions
    )
    presenter.receive(Scene(sessions=sessions, cards=(card(*members),)))
    for _ in range(2):
        panel = presenter.window.panel
        rects = [item.rect for item in panel.items if isinstance(item, Text)]
        assert [rect for rect in rects if rect.x < 0 or rect.right > panel.width] == []
        for rect in rects:
            line = [other for other in rects if other.y == rect.y and other.x > rect.x]
            assert all(rect.right <= other.x for other in line)
        presenter.handle_command(ToggleList())


def test_wrapping_loses_no_character_outside_the_basic_plane(application):
    from yourturn.island.fonts import FontMeasurer

    text = "🙂🙂 word " * 12
    lines = FontMeasurer().wrap(text, BODY, 120, 99)
    assert len(lines) > 1
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_a_cards_command_is_not_wrapped_inside_an_option(application):
    from yourturn.island.fonts import FontMeasurer

    text = "git push --force-with-lease --no-verify " * 4
    for width in range(160, 320, 7):
        lines = FontMeasurer().wrap(text, CODE, width, 99)
        assert " ".join(lines).split() == text.split()
