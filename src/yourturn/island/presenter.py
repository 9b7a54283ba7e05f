"""Joins the island's parts: it holds the view, owns the timers and turns commands into requests."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QPointF, QRect, Qt, QTimer
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QCursor,
    QGuiApplication,
    QScreen,
)

from yourturn.island import document, keys, labels, layout, native, place, view
from yourturn.island.fonts import FontMeasurer
from yourturn.island.geometry import Rect
from yourturn.island.keyboard import Keyboard
from yourturn.island.menu import Menu, ProjectMenu, TextMenu
from yourturn.island.page_text import PageText
from yourturn.island.panel import Command, ShowMenu, TextAction
from yourturn.island.pointer import Pointer
from yourturn.island.protocol import (
    AnswerClicked,
    DismissClicked,
    OpenClicked,
    PageClosed,
    PageContent,
    PageOpened,
    Painted,
    Request,
    Scene,
    SnoozeClicked,
    Unfolded,
    UnreadClicked,
)
from yourturn.island.theme import THEMES, Theme
from yourturn.island.tray import Tray
from yourturn.island.view import Change, ClosePage, IslandView, OpenPage, Scroll, ToggleList
from yourturn.island.window import Window
from yourturn.structs import replace
from yourturn.system import clock

_NOTE_MS = 4000
# The list closes this long after the pointer has left, since clicks elsewhere do not reach us.
_AUTO_CLOSE_MS = 5000
_UNVISITED_CLOSE_MS = 10_000  # The same delay, for a list that the pointer has not entered.
# The list closes after this long without a key, since X11 cannot lock the screen while we hold the
# keyboard.
_KEYBOARD_MS = 60_000
_READING_MS = 120_000  # A page closes this long after the last key or the pointer's leaving.
_SELECTING_MS = 3000  # A selection keeps the keyboard for this long after the pointer has left.
# Any program can open the list, and so take the keyboard from someone who is typing. After a key
# that has no meaning here, no key can answer a request for this long.
_UNBOUND_KEY_GUARD_MS = 3000
_OPENING_MS = 80  # A page waits this long for its text, which decides its height.
_POINTER_IDLE_MS = 30_000  # A pointer that rests for this long no longer counts as in use.
_PARKED_MS = 5000  # The same delay, if the window appeared under a resting pointer.
# With `peek` set to 0, a card that must get out of the way collapses after this long.
_FORCED_PEEK_MS = 8000
# How often ages and activities are updated, and full-screen windows are looked for.
_CARD_TICK_MS, _LIST_TICK_MS = 3000, 1000
_NOTES_REMEMBERED = 64
_CLOSES_PAGE = DismissClicked | SnoozeClicked | UnreadClicked  # These commands close an open page.


class Presenter(QObject):
    def __init__(self, send: Callable[[Request], None], place_file: Path) -> None:
        super().__init__()
        self._send, self._place_file = send, place_file
        self._place = place.load(place_file)
        self._system = native.system(QGuiApplication.platformName())
        self._view = IslandView()
        self._unpainted: set[str] = set()
        self._peeking: frozenset[str] = frozenset()
        self._notes: deque[str] = deque(maxlen=_NOTES_REMEMBERED)
        self._listed = False
        self._cursor: int | None = None
        self._asked = ""  # The lease of the page that was last requested from the monitor.
        self._visited = ""  # The screen that was in use when the island opened, until it closes.
        self._times: object = None
        self._note_timer = self._timer(_NOTE_MS, lambda: self._update(note=""))
        self._auto_close_timer = self._timer(_AUTO_CLOSE_MS, self._auto_close)
        self._peek_timer = self._timer(0, self._end_peek)
        self._pointer_idle_timer = self._timer(0, self._release_pointer)
        self._tick_timer = self._timer(0, self._tick)
        self._opening_timer = self._timer(_OPENING_MS, self._refresh)
        self._unbound_key_timer = self._timer(_UNBOUND_KEY_GUARD_MS, lambda: None)
        self._selecting_timer = self._timer(_SELECTING_MS, lambda: self._select(False))

        self.window = Window(self._system)
        self.window.commanded.connect(self.handle_command)
        self.window.painted.connect(self._painted)
        self.window.dragged.connect(self._drag)
        self.window.dropped.connect(self._remember_place)
        self.window.scrolled.connect(
            lambda by: self.handle_command(Scroll(self._view.scrolled + by))
        )
        self.window.pointed.connect(self._point)
        self.window.left.connect(self._release_pointer)
        self.text = PageText()
        self.text.selected.connect(lambda: self._select(True))
        self.text.all_shown.connect(self._refresh, Qt.ConnectionType.QueuedConnection)
        self.window.adopt(self.text)
        self.window.winId()  # Create the native window now, so that the first card does not wait.
        self.keyboard = Keyboard(self._system)
        self.keyboard.pressed.connect(self._press)
        self.keyboard.lost.connect(self._lose_keyboard)
        self.keyboard.refused.connect(self._do_without_keyboard)
        self.menu, self.project_menu = Menu(self.handle_command), ProjectMenu(self.handle_command)
        self.text_menu = TextMenu(self.handle_command)
        self.text.menu_asked.connect(lambda: self.text_menu.popup(QCursor.pos()))
        self._menus = (self.menu, self.project_menu, self.text_menu)
        for menu in self._menus:
            menu.aboutToShow.connect(partial(self._apply_theme, menu))
            menu.aboutToHide.connect(lambda: self._pointer_idle_timer.start(0))
        self._pointer = Pointer(self._system, self.window, self._menus)
        # Polling must see the pointer leave the button that it has highlighted.
        self.window.commanded.connect(self._pointer.wake)
        self._pointer.pressed_elsewhere.connect(self._lose_keyboard)
        self.menu.follow(self._view)
        self.tray = Tray(self.menu)
        self.tray.activated.connect(self._tray_clicked)
        self._follow_the_desktop()

    def receive(self, scene: Scene) -> None:
        if scene.is_same_but_for_activity(self._view.scene):
            self._view = view.with_scene(self._view, scene)  # The list's next tick shows it.
            return
        new = {card.id for card in view.interrupting(self._view.scene, scene)}
        self._unpainted = (self._unpainted | new) & {card.id for card in scene.cards}
        before, self._view = self._view, view.receive(self._view, scene)
        if (new or scene.show_requests != before.scene.show_requests) and not before.is_held:
            self._visit_screen_in_use()
        page = None if self._view.page else before.page
        if page and view.is_gone(page, self._view) and not view.is_answered(page):
            self._show_note(f"{page.subject.project}: {labels.over(page.subject, scene).lower()}")
        if scene.note and scene.note.id not in self._notes:
            self._notes.append(scene.note.id)
            self._show_note(scene.note.text)
        self._refresh()
        if new and self.window.panel:
            self.window.raise_to_front()
            self.window.force_repaint()

    def fill_page(self, content: PageContent) -> None:
        if (page := self._view.page) and page.subject.lease == content.lease and not page.is_over:
            self._opening_timer.stop()
            self._update(page=replace(page, whole=content.whole))

    def handle_command(self, command: Command) -> None:
        if isinstance(command, ShowMenu):
            menu = self.project_menu.about(command) if command.folder else self.menu
            menu.popup(QCursor.pos())
        elif isinstance(command, TextAction):
            if self.text.act(command):
                self._show_note("Copied")
                self._select(False)
        elif isinstance(command, Change):
            self._view = view.change(self._view, command)
            if isinstance(command, OpenPage) and command.lease not in self._view.scene.offers:
                self._opening_timer.start()
            self._refresh()
            # After a page opens or closes, a double click must not press a newly shown button.
            if not isinstance(command, OpenPage | ClosePage):
                self.window.arm()
        else:
            front = (member.lease for card in self._view.cards[:1] for member in card)
            self._view = replace(self._view, clicked=frozenset(front))
            if isinstance(command, OpenClicked):
                self._system.pass_click_on()
                self._fold()  # Release the keyboard first, since the return needs it.
            elif self._view.page and isinstance(command, _CLOSES_PAGE):
                self.handle_command(ClosePage())
            elif isinstance(command, AnswerClicked):
                self._stop_typing()
            self._send(command)

    def _update(self, **changes: Any) -> None:
        self._view = view.arranged(replace(self._view, **changes))
        self._refresh()

    def _refresh(self, *, animated: bool = True) -> None:
        self._ask_for_page()
        self._show(animated=animated)
        now = self._view
        self.menu.follow(now)
        self.tray.follow(now)
        self._pointer.follow(
            is_unfolded=now.is_opened or bool(now.cards), has_keyboard=now.has_keyboard
        )
        self.keyboard.follow(now.has_keyboard, self.window.frame)
        if now.cursor not in (None, self._cursor):
            self._restart_auto_close()
            if row := now.chosen_row:
                self._announce(labels.row(row, now.scene, time.time()))
        self._cursor = now.cursor
        if now.listing != self._listed:
            self._listed = now.listing
            self._send(Unfolded(now.listing))
            self._tick_timer.stop()
        self._restart_tick()

    def _ask_for_page(self) -> None:
        page = self._view.page
        subject = page.subject if page and not page.is_over else None
        if (lease := subject.lease if subject else "") != self._asked:
            self._asked = lease
            self._send(PageOpened(subject.key, lease) if subject else PageClosed())
            self._restart_auto_close()

    def _restart_auto_close(self) -> None:
        now = self._view
        in_list = _AUTO_CLOSE_MS if now.cursor is None else _KEYBOARD_MS
        self._auto_close_timer.start(_READING_MS if now.page else in_list)

    def _restart_tick(self) -> None:
        now, scene = self._view, self._view.scene
        if not now.is_opened:
            self._auto_close_timer.stop()
        elif not self._auto_close_timer.isActive():
            self._auto_close_timer.start(_UNVISITED_CLOSE_MS)
        if not (now.is_opened or now.cards or any(c.members[0].need.blocks for c in scene.cards)):
            self._tick_timer.stop()
        elif not self._tick_timer.isActive():
            self._tick_timer.start(_LIST_TICK_MS if now.listing else _CARD_TICK_MS)
        peek = (
            min(round(scene.peek * 1000), 2**31 - 1) or _FORCED_PEEK_MS * now.collapses_after_peek
        )
        is_watched = peek and not (scene.away or scene.locked or now.is_opened)
        before, self._peeking = self._peeking, now.peeking if is_watched else frozenset()
        if not self._peeking:
            self._peek_timer.stop()
        elif self._peeking - before:
            self._peek_timer.start(peek)

    def _end_peek(self) -> None:
        self._update(peeked=self._view.leases, covered=self._is_covered())

    def _is_covered(self) -> bool:
        return self._system.is_filled(_rect(self._screen().geometry()))

    def _tick(self) -> None:
        """Updates the ages and the full-screen state. A card is laid out again only on a change."""
        covered = self._is_covered()
        times = [labels.times(card[0], time.time()) for card in self._view.cards]
        if self._view.is_opened or (covered, times) != (self._view.covered, self._times):
            self._times = times
            self._update(covered=covered)
        self._restart_tick()

    def _show(self, *, animated: bool) -> None:
        if self._view.page and self._opening_timer.isActive():
            return
        self._show_text()
        if not (self._view.is_opened or self._view.cards):
            self._visited = ""
        locked, area = self._view.scene.locked, self._area(self._screen())
        if locked and self._system.bypasses:
            for menu in self._menus:
                menu.close()
            self.window.leave(animated=False)
            return
        clock.follow_time_zone()
        panel = layout.lay_out(self._view, FontMeasurer(), time.time(), area.height)
        if not panel:
            self._view = replace(self._view, pointed=False)
            self.window.leave()
            return
        self._view = replace(self._view, scrolled=panel.scrolled)
        frame = place.frame(self._place, area, panel.width, panel.height)
        if animated and not _rect(self._screen().geometry()).contains(*self.window.frame.centre):
            self.window.leave(animated=False)  # Otherwise it would fly in from the other screen.
        # A locked screen gets no animation, which would show the old preview a moment longer.
        self.window.present(panel, frame, self._theme(), animated=animated and not locked)

    def _show_text(self) -> None:
        """Updates the page's text and its height.

        The height does not change under the pointer. A page whose text has not arrived takes all
        the room.
        """
        page = self._view.page
        self.text.follow(document.content(page, self._view.scene) if page else None, self._theme())
        is_shown = self.window.panel and self.window.panel.text_area
        if page and not page.is_over:
            if not (is_shown and self._view.pointed):
                is_read = page.whole or page.offer
                page = replace(page, text_height=self.text.wanted_height if is_read else inf)
            page = replace(page, is_all_shown=self.text.is_all_shown)
            self._view = replace(self._view, page=page)

    def _visit_screen_in_use(self) -> None:
        """Moves to the screen of the focused window if that is known, or else of the pointer."""
        front, screens = self._system.front_window(), QGuiApplication.screens()
        typed_on = (each for each in screens if front and _in_pixels(each).contains(*front.centre))
        if screen := next(typed_on, None) or QGuiApplication.screenAt(QCursor.pos()):
            self._visited = screen.name()

    def _screen(self) -> QScreen:
        name = self._visited or self._place.screen
        named = (s for s in QGuiApplication.screens() if s.name() == name)
        return next(named, QGuiApplication.primaryScreen())

    def _area(self, screen: QScreen) -> Rect:
        whole = _rect(screen.geometry())
        return place.usable(whole, _rect(screen.availableGeometry()), self._system.notch(whole))

    def _theme(self) -> Theme:
        light = QGuiApplication.styleHints().colorScheme() is Qt.ColorScheme.Light
        return THEMES.get(self._view.scene.theme) or THEMES["light" if light else "dark"]

    def _painted(self) -> None:
        cards, self._unpainted = sorted(self._unpainted), set()
        for card in cards:
            self._send(Painted(card))
        if cards:
            self._announce(self.window.accessibleDescription())

    def _announce(self, said: str) -> None:
        if QAccessible.isActive():
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self.window, said))

    def _show_note(self, note: str) -> None:
        self._view = replace(self._view, note=note)
        self._note_timer.start()

    def _apply_theme(self, menu: Menu | ProjectMenu | TextMenu) -> None:
        menu.apply_theme(self._theme(), blends=self._system.blends())

    def _tray_clicked(self, reason: Tray.ActivationReason) -> None:
        # On macOS any click opens the menu.
        if reason is Tray.ActivationReason.Trigger and QGuiApplication.platformName() != "cocoa":
            self.handle_command(ToggleList())

    def _fold(self) -> None:
        if self._view.listing:
            self.handle_command(ToggleList())
        elif self._view.page:
            self.handle_command(ClosePage())

    def _auto_close(self) -> None:
        if self._view.pointed or self.menu.isVisible():
            self._auto_close_timer.start(_AUTO_CLOSE_MS)
        else:
            self._fold()

    def _point(self, moved: bool) -> None:
        rest = _POINTER_IDLE_MS if moved else _PARKED_MS
        self._pointer_idle_timer.start(max(rest, self._pointer_idle_timer.remainingTime()))
        self._selecting_timer.stop()
        self._view = replace(self._view, pointed=True)

    def _release_pointer(self) -> None:
        self._pointer_idle_timer.stop()
        if any(menu.isVisible() for menu in self._menus):
            return  # This is called again when the menu closes.
        if self._view.pointed and self._view.is_opened:
            self._restart_auto_close()
        if self._view.page and self._view.page.is_selecting:
            self._selecting_timer.start()
        self._update(pointed=False)

    def _press(self, key: keys.Key) -> None:
        self._pointer.check_clicks()  # A click can be heard of later than the key that follows it.
        if not self._view.has_keyboard:
            return
        if answer := keys.answer(self._view, key):
            if self._unbound_key_timer.isActive():
                self._unbound_key_timer.start()
            else:
                self.window.press_key(answer)
        elif commands := keys.commands(self._view, key):
            for command in commands:
                self.handle_command(command)
        else:  # The key was meant for another window, so a selection gives the keyboard back.
            self._select(False)
            if key.is_text:
                self._unbound_key_timer.start()
        if self._view.has_keyboard:
            self._restart_auto_close()

    def _select(self, is_selecting: bool) -> None:
        """Holds the keyboard during a selection, so that Ctrl+C cannot interrupt an agent."""
        if page := self._view.page:
            self._update(page=replace(page, is_selecting=is_selecting))

    def _stop_typing(self) -> None:
        if (page := self._view.page) and page.draft.is_typing:
            self.handle_command(replace(page.draft, is_typing=False))

    def _lose_keyboard(self) -> None:
        self._stop_typing()
        if self._view.cursor is None:
            self._select(False)
        else:
            self._fold()

    def _do_without_keyboard(self) -> None:
        self._select(False)
        self._stop_typing()
        self._show_note(
            "The desktop kept the keyboard. `yourturn open --pick` works in a terminal."
        )
        self._auto_close_timer.stop()
        self._update(cursor=None)

    def _drag(self, pointer: QPointF, top: QPointF) -> None:
        if screen := QGuiApplication.screenAt(pointer.toPoint()):
            self._place = place.dropped(screen.name(), self._area(screen), top.x(), top.y())
            self._visited = ""
            self._refresh(animated=False)

    def _remember_place(self) -> None:
        try:
            place.save(self._place_file, self._place)
        except OSError as error:
            print(f"yourturn island: cannot remember its place: {error}", file=sys.stderr)

    def _follow_the_desktop(self) -> None:
        # The refresh waits, since Qt's list of screens is in flux while it announces a change.
        soon = self._timer(0, lambda: self._refresh(animated=False))

        def changed(*_: object) -> None:
            soon.start()

        def watch(screen: QScreen) -> None:
            screen.geometryChanged.connect(changed)
            screen.availableGeometryChanged.connect(changed)

        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        for screen in application.screens():
            watch(screen)
        application.screenAdded.connect(watch)
        application.screenAdded.connect(changed)
        application.screenRemoved.connect(changed)
        application.primaryScreenChanged.connect(changed)
        application.styleHints().colorSchemeChanged.connect(changed)

    def _timer(self, milliseconds: int, then: Callable[[], None]) -> QTimer:
        timer = QTimer(self, interval=milliseconds, singleShot=True)
        timer.timeout.connect(then)
        return timer


def _in_pixels(screen: QScreen) -> Rect:
    """Returns a screen's rectangle in device pixels. Qt scales its size, but not its origin."""
    x, y, width, height = _rect(screen.geometry())
    return Rect(x, y, width * screen.devicePixelRatio(), height * screen.devicePixelRatio())


def _rect(rect: QRect) -> Rect:
    return Rect(rect.x(), rect.y(), rect.width(), rect.height())
