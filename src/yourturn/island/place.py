"""Where the island sits, and the file in which that is remembered."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from yourturn.island.geometry import Rect
from yourturn.system import files

MARGIN = 6  # Pixels kept between the island and the edges of the usable area.
_SNAP = 20  # Pixels. A drop this near the centre or the top snaps there.

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Placement(Struct, frozen=True):
    """The middle of the island's top edge, as fractions of the area, to suit any resolution."""

    screen: str = ""  # The screen's name, or empty for the primary screen.
    x: _Share = 0.5
    y: _Share = 0.0


def usable(screen: Rect, available: Rect, notch: float) -> Rect:
    """Returns the area free of desktop panels and the notch, even if the menu bar hides."""
    top = max(available.y, screen.y + notch)
    return Rect(available.x, top, available.width, available.bottom - top).inset(MARGIN)


def frame(place: Placement, area: Rect, width: float, height: float) -> Rect:
    """Returns a rectangle of that size whose top centre is at `place`, kept inside the area."""
    x = min(area.x + place.x * area.width - width / 2, area.right - width)
    y = min(area.y + place.y * area.height, area.bottom - height)
    return Rect(round(max(x, area.x)), round(max(y, area.y)), width, height)


def dropped(screen: str, area: Rect, x: float, y: float) -> Placement:
    across = 0.5 if abs(x - area.centre[0]) <= _SNAP else (x - area.x) / area.width
    down = 0.0 if y - area.y <= _SNAP else (y - area.y) / area.height
    return Placement(screen, min(max(across, 0.0), 1.0), min(down, 1.0))


def load(path: Path) -> Placement:
    try:
        return msgspec.json.decode(files.read(path), type=Placement)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        return Placement()


def save(path: Path, place: Placement) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write(path, msgspec.json.encode(place))
