"""The dashboard's screen, and what each key does."""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.timer import Timer

from yourturn import styled
from yourturn.dashboard import lines
from yourturn.dashboard.backend import Backend
from yourturn.dashboard.keys import Hint, KeyBar
from yourturn.dashboard.order import GONE
from yourturn.dashboard.page import Page
from yourturn.dashboard.session_list import SessionList
from yourturn.dashboard.strips import Lines
from yourturn.errors import UserError
from yourturn.state.snapshot import SessionView
from yourturn.system.desktop_state import ScreenLock
from yourturn.system.threads import in_thread
from yourturn.text import plain, visible

# These times are in seconds.
_AGE_INTERVAL = 10.0
_LOCK_INTERVAL = 1.0
_MESSAGE_TIMEOUT = 8.0
# Columns and lines.
_BESIDE_WIDTH = 100  # From this width the page is beside the list, and not below it.
_BELOW_SIZE = 60, 20  # In a smaller terminal, the page starts closed.
_MAX_FILTER_LENGTH = 200


class Choice(NamedTuple):
    """The session to go to once the dashboard has closed, and all the sessions that were listed."""

    row: SessionView
    rows: Sequence[SessionView]


class Dashboard(App[Choice]):
    """No widget takes the focus, so all keys arrive here and act in the order they were typed."""

    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k,ctrl+p", "move(-1)"),
        Binding("down,j,ctrl+n", "move(1)"),
        Binding("shift+tab", "move(-1)", priority=True),
        Binding("tab", "move(1)", priority=True),
        Binding("home", "choose(0)"),
        Binding("end", f"choose({sys.maxsize})"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("space", "toggle_page"),
        Binding("enter,ctrl+j", "enter"),
        Binding("d,alt+d", "dismiss_need"),
        Binding("s,alt+s", "snooze"),
        Binding("m,alt+m", "mute"),
        Binding("u,alt+u", "mark_unread"),
        Binding("slash", "filter"),
        Binding("escape", "escape"),
        Binding("q", "quit"),
        Binding("ctrl+c,ctrl+d", "quit", priority=True),
        Binding("ctrl+z", "suspend_process"),
    ]

    def __init__(
        self, backend: Backend, *, pick: str | None = None, closes_on_go: bool = False
    ) -> None:
        """If `pick` is given, it is the initial filter, and all typing goes to the filter."""
        super().__init__(ansi_color=True)
        self.animation_level = "none"
        self._backend, self._status = backend, backend.next_status()
        self._is_picking = self._is_typing = pick is not None
        self._closes_on_go, self._is_going = closes_on_go, False
        self._is_page_open: bool | None = True if self._is_picking else None
        self._lock = ScreenLock(self._lock_changed)
        self._message = "", ""  # The message's text and style.
        self._message_timer: Timer | None = None
        self._header, self._notes, self._rule = Lines(id="header"), Lines(id="notes"), Lines()
        self._list, self._page, self._keys = SessionList(), Page(backend.whole_need), KeyBar()
        self._list.typed = plain(pick or "", _MAX_FILTER_LENGTH)

    def compose(self) -> ComposeResult:
        yield self._header
        yield Container(self._list, self._page)
        yield from (self._rule, self._notes, self._keys)

    async def on_mount(self) -> None:
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())  # After Ctrl-Z.
        # Over SSH the person is not at this machine's screen, so its lock does not matter.
        if "SSH_CONNECTION" not in os.environ:
            await self._lock.check()
            self.run_worker(self._follow_lock())
        self._update()
        self.set_interval(_AGE_INTERVAL, self._update)
        self.run_worker(self._follow())

    # Keeping the screen up to date.

    async def _follow(self) -> None:
        while True:
            self._status = await in_thread(self._backend.next_status)
            self._update()

    async def _follow_lock(self) -> None:
        with contextlib.closing(self._lock):
            while True:
                await asyncio.sleep(_LOCK_INTERVAL)
                await self._lock.check_if_changed()

    def _lock_changed(self) -> None:
        self._show_message("")  # A message may quote a title.
        self._update()

    def _update(self) -> None:
        sessions = self._status.snapshot.sessions
        self._list.update(list(map(_redacted, sessions)) if self._lock.is_locked else sessions)
        self._draw()

    def _draw(self) -> None:
        (width, height), order = self.size, self._list.order
        self.screen.set_class(width >= _BESIDE_WIDTH, "beside")
        self.screen.set_class(self._shows_page, "reading")
        self._page.show(order.row if self._shows_page else None, is_locked=self._lock.is_locked)
        if self._is_typing or self._list.typed:
            position = f"{order.chosen + 1} of {len(order.rows)}" if order.rows else ""
            top = lines.filter_line(self._list.typed, position, width, is_typing=self._is_typing)
        else:
            top = lines.counts(self._status.snapshot.sessions, width)
        rule = (("─" * width, "dim"),)
        self._header.show(top, rule)
        message = styled.wrapped(*self._message, width - 2)
        notes = lines.notes(self._status, time.time(), width - 2, max(2, height // 4))
        self._notes.show(*notes, *message)
        self._rule.show(rule)
        self._keys.offer(self._hints(), width - 1)

    @property
    def _shows_page(self) -> bool:
        (width, height), (least_width, least_height) = self.size, _BELOW_SIZE
        has_room = width >= _BESIDE_WIDTH or (width >= least_width and height >= least_height)
        is_open = has_room if self._is_page_open is None else self._is_page_open
        return is_open and bool(self._list.order.rows or self._is_typing)

    def _hints(self) -> list[Hint]:
        if self._is_typing and not self._is_picking:
            return [Hint("Enter", "keep filter", "enter"), Hint("Esc", "clear", "escape")]
        row, alt = self._list.order.row, "Alt-" * self._is_picking
        go = Hint("Enter", "go", "go", bool(row))
        waits, is_unread = bool(row and row.lease), bool(row and row.unread)
        acts = [
            Hint(f"{alt}d", "dismiss", "dismiss_need", is_unread),
            Hint(f"{alt}s", "snooze", "snooze", waits),
            Hint(f"{alt}m", "unmute" if row and row.muted else "mute", "mute", bool(row)),
            Hint(f"{alt}u", "unread", "mark_unread", waits and not is_unread),
        ]
        if self._is_picking:
            return [go, *acts, Hint("Esc", "close", "quit")]
        read = Hint(
            "Space", "show less" if self._shows_page else "show all", "toggle_page", bool(row)
        )
        return [go, read, Hint("/", "filter", "filter"), Hint("q", "quit", "quit"), *acts]

    def _show_message(self, message: str, style: str = "") -> None:
        self._message = plain(message, 400), style
        if self._message_timer:
            self._message_timer.stop()
        if message:
            self._message_timer = self.set_timer(_MESSAGE_TIMEOUT, lambda: self._show_message(""))
        self._draw()

    # Events.

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_app_blur(self) -> None:
        self._list.forget_pointer()

    def on_session_list_chosen(self) -> None:
        self._draw()

    def on_session_list_double_clicked(self) -> None:
        self.action_go()

    def on_paste(self, event: events.Paste) -> None:
        if self._is_typing:
            self._filter(self._list.typed + visible(" ".join(event.text.split())))

    def on_key(self, event: events.Key) -> None:
        typed = self._list.typed
        if not self._is_typing or event.key.startswith("alt+"):
            return
        if event.key in ("backspace", "ctrl+u"):
            self._filter(typed[:-1] if event.key == "backspace" else "")
        elif event.is_printable and event.character:
            self._filter(typed + event.character)
            event.prevent_default()

    def _filter(self, typed: str) -> None:
        self._list.filter(typed[:_MAX_FILTER_LENGTH])

    # Navigation.

    def action_move(self, rows: int) -> None:
        self.action_choose(self._list.order.chosen + rows)

    def action_choose(self, index: int) -> None:
        self._list.choose(index)
        self._list.forget_pointer()

    def action_page(self, direction: int) -> None:
        if self._shows_page:
            lines_at_once = max(1, self._page.body.size.height - 1)
            self._page.body.scroll_relative(y=direction * lines_at_once, animate=False)
        else:
            self.action_move(direction * self._list.page_size)

    def action_toggle_page(self) -> None:
        self._is_page_open = not self._shows_page
        self._draw()
        self._list.call_after_refresh(self._list.reveal)

    def action_filter(self) -> None:
        self._is_typing = True
        self._draw()

    def action_escape(self) -> None:
        if self._is_picking or not (self._is_typing or self._list.typed):
            self.exit()
        else:
            self._is_typing = False
            self._filter("")

    def action_enter(self) -> None:
        if self._is_typing and not self._is_picking:
            self._is_typing = False
            self._draw()
        else:
            self.action_go()

    # Acting on the chosen row.

    def action_go(self) -> None:
        if self._is_going or not (row := self._visible_chosen_row()):
            return
        if self._list.is_need_new:  # Going there must not dismiss what has not been read.
            row = row._replace(lease=None)
        choice = Choice(row, self._status.snapshot.sessions)
        if self._closes_on_go:
            self.exit(choice)
            return

        async def go() -> None:
            await self._run_command(lambda: self._backend.go(*choice))
            self._is_going = False

        self._is_going = True  # A second press could resume a session twice.
        self._show_message(f"Going to {row.place}…")
        self.run_worker(go())

    def action_dismiss_need(self) -> None:
        self._act_on_need(self._backend.dismiss, advances=True)

    def action_snooze(self) -> None:
        self._act_on_need(self._backend.snooze, advances=True)

    def action_mark_unread(self) -> None:
        self._act_on_need(self._backend.mark_unread, advances=False)

    def action_mute(self) -> None:
        if row := self._visible_chosen_row():
            self.run_worker(self._run_command(lambda: self._backend.toggle_mute(row)))

    def _act_on_need(self, act: Callable[[SessionView], str], *, advances: bool) -> None:
        if not (row := self._visible_chosen_row()):
            return
        if self._list.is_need_new:
            self._show_message(
                "This need has only just arrived, so nothing was done.", styled.WARNING
            )
            return
        self.run_worker(self._run_command(lambda: act(row)))
        order = self._list.order
        following = order.rows[order.chosen + 1 : order.chosen + 2]
        if advances and row.lease and any(each.unread for each in following):
            self._list.choose(order.chosen + 1)

    def _visible_chosen_row(self) -> SessionView | None:
        """Returns the chosen row. If it is out of view, scrolls to it and returns None."""
        row = self._list.order.row
        if row and not (self._shows_page or self._list.is_chosen_in_view):
            self._list.reveal()
        elif row and row.label == GONE:
            self._show_message("That session is no longer listed.", styled.WARNING)
        else:
            return row
        return None

    async def _run_command(self, call: Callable[[], str]) -> None:
        try:
            self._show_message(await in_thread(call))
        except (UserError, OSError) as error:
            self._show_message(f"yourturn: {error}", styled.WARNING)


def _redacted(row: SessionView) -> SessionView:
    """Returns the row without any text that describes the work, for a locked screen."""
    return row._replace(title="", branch="", preview="", options="", activity="")
