"""The list of sessions. It draws only the rows in view, and keeps them still under the pointer."""

import time
from collections.abc import Sequence
from math import inf

from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.timer import Timer

from yourturn.dashboard import lines
from yourturn.dashboard.order import Order, arrange
from yourturn.dashboard.strips import strip
from yourturn.state.snapshot import SessionView
from yourturn.styled import Line
from yourturn.terms import SessionRef

# These times are in seconds.
_POINTER_MOVING = 3.0  # After the pointer moves, all rows in view stay put for this long.
_REACTION_TIME = 1.0  # A key that comes this soon after a new need was meant for the one before.


class SessionList(ScrollView, can_focus=False):
    class Chosen(Message):
        """Another row has been chosen."""

    class DoubleClicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.order, self.typed = Order(), ""
        self._sessions: Sequence[SessionView] | None = None
        self._pointer: int | None = None  # The line of the widget that the pointer is on.
        self._moving: Timer | None = None
        self._clicked: SessionRef | None = None
        self._replaced_at = -inf
        self._arranged_for = Size()
        self._drawn: list[Line] = []

    @property
    def is_need_new(self) -> bool:
        """True if the chosen row's need arrived too recently for the person to have read it."""
        return time.monotonic() < self._replaced_at + _REACTION_TIME

    @property
    def is_chosen_in_view(self) -> bool:
        return self.order.chosen in self._in_view()

    @property
    def page_size(self) -> int:
        return max(1, self.size.height // self._row_height)

    @property
    def _width(self) -> int:
        return self.scrollable_content_region.width

    @property
    def _row_height(self) -> int:
        return lines.row_height(self._width)

    def update(self, sessions: Sequence[SessionView]) -> None:
        before, is_first, self._sessions = self.order.row, self._sessions is None, sessions
        self._arrange(self.order)
        lease = self.order.row and self.order.row.lease
        if lease and not is_first and lease != (before and before.lease):
            self._replaced_at = time.monotonic()

    def filter(self, typed: str) -> None:
        """Applies a filter and chooses the first match. Clearing it keeps the chosen row."""
        self.typed, self._pointer = typed, None
        self._arrange(Order() if typed else self.order)
        self.choose(self.order.chosen)

    def choose(self, index: int) -> None:
        """Chooses a row and scrolls to it. Choosing a folded row unfolds them all."""
        self._choose(max(0, min(len(self.order.rows) - 1, index)))
        self.reveal()

    def reveal(self) -> None:
        order, height = self.order, self._row_height
        fold = bool(order.folded) and order.chosen == order.shown - 1
        region = Region(0, order.chosen * height, 1, height + fold)
        self.scroll_to_region(region, animate=False, force=True, immediate=True, x_axis=False)

    def forget_pointer(self) -> None:
        """Unpins the rows. Keys call this too, as a terminal never says that the pointer left."""
        if self._pointer is not None:
            self._pointer = None
            self._arrange(self.order)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != self._arranged_for:  # The resize event would come a frame too late.
            self._arrange(self.order)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return strip(self._drawn[y] if y < len(self._drawn) else (), self._width)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._draw()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._pointer = event.y
        if self._moving:
            self._moving.stop()
        self._moving = self.set_timer(_POINTER_MOVING, self._on_pointer_idle)

    def on_leave(self) -> None:
        self.forget_pointer()

    def on_click(self, event: events.Click) -> None:
        index, order = self._index_at(event.y), self.order
        if event.chain == 1:
            self._clicked = order.rows[index].ref if index < order.shown else None
            if index < order.shown + bool(order.folded):
                # This does not scroll, so that the row stays under the pointer.
                self._choose(index)
        elif event.chain == 2 and order.row and order.row.ref == self._clicked:
            self.post_message(self.DoubleClicked())

    def _choose(self, index: int) -> None:
        if index != self.order.chosen:
            self._replaced_at = -inf
        self._arrange(self.order._replace(chosen=index))
        self.post_message(self.Chosen())

    def _on_pointer_idle(self) -> None:
        self._moving = None
        self._arrange(self.order)

    def _index_at(self, y: int) -> int:
        return (self.scroll_offset.y + y) // self._row_height

    def _in_view(self) -> range:
        return range(self._index_at(0), self._index_at(self.size.height - 1) + 1)

    def _pinned(self) -> Sequence[int]:
        if self._pointer is None:
            return ()
        return self._in_view() if self._moving else [self._index_at(self._pointer)]

    def _arrange(self, before: Order) -> None:
        self._arranged_for = self.size
        self.order = order = arrange(
            self._sessions or (), self.typed, before, self._pinned(), self.page_size
        )
        self.virtual_size = Size(0, order.shown * self._row_height + bool(order.folded))
        self._draw()

    def _draw(self) -> None:
        order, now, drawn = self.order, time.time(), []
        for index in self._in_view():
            if index < order.shown:
                is_chosen = index == order.chosen
                drawn += lines.row(order.rows[index], self._width, now, is_chosen=is_chosen)
            elif index == order.shown and order.folded:
                drawn.append(lines.fold(order.folded))
        drawn = drawn[self.scroll_offset.y % self._row_height :]
        if not order.rows:
            empty = "No session fits." if self.typed else "No sessions in the last 12 hours."
            drawn = [((f"  {empty}", ""),)]
        if drawn != self._drawn:
            self._drawn = drawn
            self.refresh()
