"""The bar of key hints, each of which can also be clicked."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual import events

from yourturn.dashboard.strips import Lines
from yourturn.styled import ACCENT, Line

_GAP = "  "


class Hint(NamedTuple):
    key: str
    label: str
    action: str
    is_enabled: bool = True


class KeyBar(Lines):
    _places: Sequence[tuple[int, range, str]] = ()  # Each hint's line, columns and action.

    def offer(self, hints: Sequence[Hint], width: int) -> None:
        lines: list[Line] = [()]
        places, x = [], 0
        for hint in hints:
            length = cell_len(f"{hint.key} {hint.label}")
            if x and x + length > width:
                lines.append(())
                x = 0
            places.append((len(lines) - 1, range(x, x + length), hint.action))
            styles = (f"bold {ACCENT}", "") if hint.is_enabled else ("dim", "dim")
            lines[-1] += tuple(zip((hint.key, f" {hint.label}{_GAP}"), styles, strict=True))
            x += length + len(_GAP)
        self._places = places
        self.show(*lines)

    async def on_click(self, event: events.Click) -> None:
        """Runs the clicked hint. A double click counts once, or it would dismiss two rows."""
        if event.chain == 1 and (at := event.get_content_offset(self)) is not None:
            for y, columns, action in self._places:
                if y == at.y and at.x in columns:
                    await self.app.run_action(action)
