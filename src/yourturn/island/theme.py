"""Colours and fonts. Colours are written as Qt reads them: #RRGGBB or #AARRGGBB."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from yourturn.island.labels import Mark


class ColorRole(Enum):
    SURFACE = auto()
    EDGE = auto()
    RULE = auto()
    INSET = auto()
    BUTTON = auto()
    MAIN_BUTTON = auto()
    TEXT = auto()
    SOFT = auto()
    FAINT = auto()
    GLOW = auto()  # Only the opacity is used. The colour comes from the need.
    SHADOW = auto()
    APPROVAL = auto()
    APPROVAL_TEXT = auto()  # Amber text must be darker to be read on white, too dark for a mark.
    ON_APPROVAL = auto()  # For the label of an amber button.
    QUESTION = auto()
    ERROR = auto()
    FINISHED = auto()
    ADDED = auto()
    ADDED_LINE = auto()
    REMOVED = auto()
    REMOVED_LINE = auto()
    SELECTION = auto()
    SCROLL_BAR = auto()


Theme = Mapping[ColorRole, str]

# Only diffs use green, since anywhere else it would suggest success.
THEMES: Mapping[str, Theme] = {
    "dark": {
        ColorRole.SURFACE: "#0c0c0f",
        ColorRole.EDGE: "#34343a",
        ColorRole.RULE: "#17ffffff",
        ColorRole.INSET: "#10ffffff",
        ColorRole.BUTTON: "#1effffff",
        ColorRole.MAIN_BUTTON: "#f2f2f6",
        ColorRole.TEXT: "#f7f7fa",
        ColorRole.SOFT: "#b4b4bd",
        ColorRole.FAINT: "#8a8a94",
        ColorRole.GLOW: "#28000000",
        ColorRole.SHADOW: "#70000000",
        ColorRole.APPROVAL: "#ffb340",
        ColorRole.APPROVAL_TEXT: "#ffb340",
        ColorRole.ON_APPROVAL: "#1f1300",
        ColorRole.QUESTION: "#c59bff",
        ColorRole.ERROR: "#ff6b63",
        ColorRole.FINISHED: "#5cb3ff",
        ColorRole.ADDED: "#8fe3a4",
        ColorRole.ADDED_LINE: "#2430c060",
        ColorRole.REMOVED: "#ffa19b",
        ColorRole.REMOVED_LINE: "#28ff4a42",
        ColorRole.SELECTION: "#2d5c8f",
        ColorRole.SCROLL_BAR: "#48ffffff",
    },
    "light": {
        ColorRole.SURFACE: "#fcfcfd",
        ColorRole.EDGE: "#c6c6ce",
        ColorRole.RULE: "#16000010",
        ColorRole.INSET: "#0a000020",
        ColorRole.BUTTON: "#14000020",
        ColorRole.MAIN_BUTTON: "#1e1e23",
        ColorRole.TEXT: "#17171b",
        ColorRole.SOFT: "#50505a",
        ColorRole.FAINT: "#70707a",
        ColorRole.GLOW: "#00000000",
        ColorRole.SHADOW: "#40000018",
        ColorRole.APPROVAL: "#ee8500",
        ColorRole.APPROVAL_TEXT: "#b45700",
        ColorRole.ON_APPROVAL: "#1f1300",
        ColorRole.QUESTION: "#7c3fdc",
        ColorRole.ERROR: "#d12c26",
        ColorRole.FINISHED: "#0a6cdb",
        ColorRole.ADDED: "#11632b",
        ColorRole.ADDED_LINE: "#2428b857",
        ColorRole.REMOVED: "#a3201b",
        ColorRole.REMOVED_LINE: "#1ef5352b",
        ColorRole.SELECTION: "#b9d8fb",
        ColorRole.SCROLL_BAR: "#40000020",
    },
}

NEED_COLOR_ROLES = {
    Mark.APPROVAL: ColorRole.APPROVAL,
    Mark.QUESTION: ColorRole.QUESTION,
    Mark.ERROR: ColorRole.ERROR,
    Mark.FINISHED: ColorRole.FINISHED,
}


def color_role_of(mark: Mark) -> ColorRole:
    if mark is Mark.WARNING:
        return ColorRole.ERROR
    return NEED_COLOR_ROLES.get(mark, ColorRole.SOFT if mark is Mark.WORKING else ColorRole.FAINT)


def text_color_role_of(mark: Mark) -> ColorRole:
    return ColorRole.APPROVAL_TEXT if mark is Mark.APPROVAL else color_role_of(mark)


class Font(NamedTuple):
    size: int  # Pixels.
    weight: int = 400
    code: bool = False


HEADLINE = Font(16, 600)
TITLE = Font(15, 600)
STRONG = Font(13, 600)
MEDIUM = Font(13, 500)
BODY = Font(13)
SMALL = Font(12)
SMALL_MEDIUM = Font(12, 500)
CODE = Font(12, code=True)
FONTS = (HEADLINE, TITLE, STRONG, MEDIUM, BODY, SMALL, SMALL_MEDIUM, CODE)
