"""Draws lines through Textual's line API, which takes text as it is and parses no markup."""

import functools

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from yourturn.styled import GREY, Line


@functools.lru_cache(maxsize=512)
def strip(line: Line, width: int) -> Strip:
    # Grey replaces "dim", which xterm does not fade on a light background.
    segments = (Segment(text, Style.parse(style.replace("dim", GREY))) for text, style in line)
    return Strip(segments).adjust_cell_length(width, Style())


class Lines(Widget):
    """A widget that is as high as its lines, and is redrawn only when they change."""

    DEFAULT_CSS = "Lines { height: 0; }"
    _lines: tuple[Line, ...] = ()

    def show(self, *lines: Line) -> None:
        if lines != self._lines:
            self._lines, self.styles.height = lines, len(lines)
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return strip(self._lines[y] if y < len(self._lines) else (), self.size.width)
