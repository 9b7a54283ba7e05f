"""Shows the full text of the chosen row's need, under a heading that names the session."""

import asyncio
import time
from collections.abc import Callable, Iterator
from itertools import islice

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from yourturn.dashboard import lines
from yourturn.dashboard.strips import Lines
from yourturn.model import WholeNeed
from yourturn.state.snapshot import SessionView
from yourturn.styled import GREY
from yourturn.system.threads import in_thread
from yourturn.terms import LOCAL, State
from yourturn.text import plain

# Seconds to wait before a need is read, so that rows which are only passed over are not. The wait
# is longer for a remote host, where reading takes a login.
_DEBOUNCE, _HOST_DEBOUNCE = 0.05, 0.4
_BATCH, _LOOKAHEAD = 200, 1000  # Lines.
_LOCKED = "Hidden while the screen is locked."


class Body(ScrollView, can_focus=False):
    """Scrolling text that is laid out in a thread, only a little ahead of what is in view."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[list[Segment]] = []
        self._scrolled = asyncio.Event()

    @property
    def text_width(self) -> int:
        return max(1, self.scrollable_content_region.width - 1)

    def show(self, placeholder: Text) -> None:
        self._set(list(_laid_out(placeholder, self.text_width)))

    async def load(self, make: Callable[[], RenderableType]) -> None:
        """Lays the text out as it is scrolled, until its end or until the task is cancelled."""
        rest, loaded = _laid_out(await in_thread(make), self.text_width), []
        while batch := await in_thread(lambda: list(islice(rest, _BATCH))):
            loaded += batch
            if len(batch) < _BATCH or len(loaded) > self.scroll_y + self.size.height:
                self._set(loaded)
            while len(loaded) > self.scroll_y + _LOOKAHEAD:
                self._scrolled.clear()
                await self._scrolled.wait()
        self._set(loaded)

    def _set(self, lines: list[list[Segment]]) -> None:
        self._lines, self.virtual_size = lines, Size(0, len(lines))
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._scrolled.set()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        line = Strip(self._lines[y] if y < len(self._lines) else ()).apply_style(Style())
        return line.adjust_cell_length(self.scrollable_content_region.width, Style())


class Page(Widget):
    def __init__(self, read: Callable[[SessionView], WholeNeed]) -> None:
        super().__init__()
        self._read, self._heading, self.body = read, Lines(), Body()
        self._row: SessionView | None = None
        self._is_locked = False
        self._remark = ""
        self._subject: object = None  # Everything that the body depends on, except its width.
        self._whole: WholeNeed | None = None
        self._rendered_width = 0

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.body

    def show(self, row: SessionView | None, *, is_locked: bool) -> None:
        before, self._row, self._is_locked = self._row, row, is_locked
        if not (row and before and row.ref == before.ref):
            self._remark = ""
        elif row.lease != before.lease:
            self._remark = _why_gone(row) if before.lease else ""
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def on_show(self) -> None:
        self._draw()

    def _draw(self) -> None:
        row = self._row if self.body.size.width else None  # The width is 0 until the first layout.
        now, width = time.time(), self.body.text_width
        self._heading.show(*(lines.heading(row, self._remark, width, now) if row else ()))
        placeholder = self._placeholder(row, now) if row else ""
        subject = row and (row.ref, row.lease, row.whole, placeholder)
        if (subject, width) == (self._subject, self._rendered_width):
            return
        if subject != self._subject:
            self._whole = None
            self.body.scroll_to(y=0, animate=False)
        self._subject, self._rendered_width = subject, width
        self.workers.cancel_node(self)
        if not self._whole:
            self.body.show(Text(placeholder, GREY))
        if row and row.has_whole_need and not self._is_locked:
            self.run_worker(self._load(row))

    def _placeholder(self, row: SessionView, now: float) -> str:
        """Returns the text to show until the need has been read, or if there is no need."""
        if self._is_locked:
            return _LOCKED
        if row.has_whole_need:
            return f"{plain(row.preview, 400)}\n\nReading the rest…".lstrip()
        if row.state is State.UNKNOWN:
            return "It is not known whether it needs you."
        return plain(lines.activity(row, now), 400) or "It does not need you."

    async def _load(self, row: SessionView) -> None:
        await asyncio.sleep(_DEBOUNCE if row.host == LOCAL or self._whole else _HOST_DEBOUNCE)
        self._whole = whole = self._whole or await in_thread(lambda: self._read(row))
        await self.body.load(lambda: _render(whole))


def _why_gone(row: SessionView) -> str:
    """Returns why the need that was shown for this row has gone."""
    if row.lease:
        return "That need is over. This one is new."
    if row.has_whole_need:
        return ""  # The host is unreachable, and the page says so already.
    if row.state is State.UNKNOWN:
        return "That need can no longer be seen."
    return "The need you were reading is over."


def _render(whole: WholeNeed) -> RenderableType:
    from yourturn.sinks.terminal.whole import render  # Markdown is slow to load.

    return render(whole)


def _laid_out(content: RenderableType, width: int) -> Iterator[list[Segment]]:
    console = Console(width=width, markup=False, highlight=False, emoji=False)
    return iter(Segment.split_lines(console.render(content)))
