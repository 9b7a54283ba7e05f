"""The terminal's alternate screen."""

import functools

from rich.control import Control
from rich.segment import Segment, Segments

from yourturn import styled, table


class Screen:
    """Paints on the alternate screen. The methods block while the terminal is stopped."""

    def __init__(self) -> None:
        self.console = table.console()
        self._entered = False
        self._rendered = functools.lru_cache(maxsize=512)(self._render)

    def paint(self, lines: list[styled.Line], width: int, height: int) -> None:
        """Paints every line, which also wipes what was typed meanwhile."""
        segments = [Control.home().segment]
        for line in (lines + [()] * height)[:height]:
            segments += self._rendered(line, width)
        with self.console:  # This buffers the frame into one write.
            self._enter(True)
            self.console.print(Segments(segments[:-1]), crop=False)

    def close(self) -> None:
        self._enter(False)

    def _enter(self, entered: bool) -> None:
        if entered != self._entered:
            self._entered = entered
            self.console.set_alt_screen(entered)
            self.console.show_cursor(not entered)

    def _render(self, line: styled.Line, width: int) -> list[Segment]:
        spans = styled.text(line, width).render(self.console)
        return [*Segment.simplify(Segment.adjust_line_length(list(spans), width)), Segment.line()]
