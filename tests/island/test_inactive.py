"""An island that is never the active application, as on macOS and Windows."""

import pytest

from tests.island.scenes import burst
from tests.island.test_offscreen import application, presenter, sent  # noqa: F401
from yourturn.island import native
from yourturn.island.panel import ShowMenu
from yourturn.island.protocol import OpenClicked, Scene
from yourturn.island.view import ToggleList


class Inactive(native.WindowSystem):
    """Qt passes on no move, no leave and no click elsewhere."""

    hovers = closes_menus = False

    def __init__(self, log):
        self.log, self.pressed = log, False

    def animates(self):
        return False

    def is_pressed(self):
        return self.pressed

    def pass_click_on(self):
        self.log.append("the right to the foreground")


@pytest.fixture
def system(request, monkeypatch):
    system = Inactive(request.getfixturevalue("sent"))
    monkeypatch.setattr(native, "system", lambda name: system)
    return system


@pytest.fixture
def island(system, request):
    island = request.getfixturevalue("presenter")
    island.receive(burst("shop"))
    return island


@pytest.fixture
def point(island, monkeypatch):
    """Puts the pointer somewhere without any event, and lets one poll pass."""
    from PySide6.QtCore import QPoint

    from yourturn.island import pointer

    def point(x, y):
        assert island._pointer._timer.isActive()
        cursor = type("Cursor", (), {"pos": lambda: QPoint(round(x), round(y))})
        monkeypatch.setattr(pointer, "QCursor", cursor)
        island._pointer._timer.timeout.emit()

    return point


def test_a_button_lights_under_the_pointer_and_not_after_it_has_left(island, point):
    window = island.window
    button = next(button for button in window.panel.buttons if button.highlights)
    point(*button.rect.moved(window.frame.x, window.frame.y).centre)
    assert (window._highlighted[0], island._view.pointed) == (button, True)
    point(-50, -50)
    assert (window._highlighted[0], island._view.pointed) == (None, False)


def test_the_list_is_due_to_fold_once_the_pointer_has_left(island, point):
    island.handle_command(ToggleList())
    point(*island.window.frame.centre)
    point(-50, -50)
    island._auto_close_timer.timeout.emit()
    assert not island._view.listing


def test_nothing_is_polled_without_a_card_a_list_or_a_menu(island, point):
    island.receive(Scene())
    point(-50, -50)
    assert not island._pointer._timer.isActive()


def test_a_click_elsewhere_closes_the_menu(island, point, system):
    island.handle_command(ShowMenu())
    point(-50, -50)
    assert island.menu.isVisible()
    system.pressed = True
    point(-50, -50)
    assert not island.menu.isVisible()


def test_a_click_passes_on_its_right_before_the_return_begins(island, system):
    island.handle_command(OpenClicked("shop"))
    assert system.log[-2:] == ["the right to the foreground", OpenClicked("shop")]


@pytest.mark.parametrize(
    ("macos", "qt", "shown"),
    [
        ("", "6.8.0", True),
        ("26.6", "6.11.3", True),
        ("27.0", "6.12.0", False),
        ("27", "6.12.1", True),
    ],
)
def test_there_is_no_tray_icon_where_a_click_on_it_would_abort_qt(macos, qt, shown):
    assert native.has_tray(macos, qt) is shown
