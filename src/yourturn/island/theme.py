"""Colours and type. Colours are written as Qt reads them: #RRGGBB or #AARRGGBB."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from yourturn.island.labels import Mark


class Ink(Enum):
    SURFACE = auto()
    EDGE = auto()
    RULE = auto()
    WELL = auto()
    BUTTON = auto()
    MAIN_BUTTON = auto()
    TEXT = auto()
    SOFT = auto()
    FAINT = auto()
    GLOW = auto()  # Only its opacity counts: the colour is the need's.
    SHADOW = auto()
    APPROVAL = auto()
    APPROVAL_TEXT = auto()  # An amber dark enough to read on white makes a muddy mark.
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


Theme = Mapping[Ink, str]

# Only a diff has green. Anywhere else it would say "success".
THEMES: Mapping[str, Theme] = {
    "dark": {
        Ink.SURFACE: "#0c0c0f",
        Ink.EDGE: "#34343a",
        Ink.RULE: "#17ffffff",
        Ink.WELL: "#10ffffff",
        Ink.BUTTON: "#1effffff",
        Ink.MAIN_BUTTON: "#f2f2f6",
        Ink.TEXT: "#f7f7fa",
        Ink.SOFT: "#b4b4bd",
        Ink.FAINT: "#8a8a94",
        Ink.GLOW: "#28000000",
        Ink.SHADOW: "#70000000",
        Ink.APPROVAL: "#ffb340",
        Ink.APPROVAL_TEXT: "#ffb340",
        Ink.ON_APPROVAL: "#1f1300",
        Ink.QUESTION: "#c59bff",
        Ink.ERROR: "#ff6b63",
        Ink.FINISHED: "#5cb3ff",
        Ink.ADDED: "#8fe3a4",
        Ink.ADDED_LINE: "#2430c060",
        Ink.REMOVED: "#ffa19b",
        Ink.REMOVED_LINE: "#28ff4a42",
        Ink.SELECTION: "#2d5c8f",
        Ink.SCROLL_BAR: "#48ffffff",
    },
    "light": {
        Ink.SURFACE: "#fcfcfd",
        Ink.EDGE: "#c6c6ce",
        Ink.RULE: "#16000010",
        Ink.WELL: "#0a000020",
        Ink.BUTTON: "#14000020",
        Ink.MAIN_BUTTON: "#1e1e23",
        Ink.TEXT: "#17171b",
        Ink.SOFT: "#50505a",
        Ink.FAINT: "#70707a",
        Ink.GLOW: "#00000000",
        Ink.SHADOW: "#40000018",
        Ink.APPROVAL: "#ee8500",
        Ink.APPROVAL_TEXT: "#b45700",
        Ink.ON_APPROVAL: "#1f1300",
        Ink.QUESTION: "#7c3fdc",
        Ink.ERROR: "#d12c26",
        Ink.FINISHED: "#0a6cdb",
        Ink.ADDED: "#11632b",
        Ink.ADDED_LINE: "#2428b857",
        Ink.REMOVED: "#a3201b",
        Ink.REMOVED_LINE: "#1ef5352b",
        Ink.SELECTION: "#b9d8fb",
        Ink.SCROLL_BAR: "#40000020",
    },
}

NEED_INKS = {
    Mark.APPROVAL: Ink.APPROVAL,
    Mark.QUESTION: Ink.QUESTION,
    Mark.ERROR: Ink.ERROR,
    Mark.FINISHED: Ink.FINISHED,
}


def ink_of(mark: Mark) -> Ink:
    if mark is Mark.TROUBLE:
        return Ink.ERROR
    return NEED_INKS.get(mark, Ink.SOFT if mark is Mark.WORKING else Ink.FAINT)


def text_ink_of(mark: Mark) -> Ink:
    return Ink.APPROVAL_TEXT if mark is Mark.APPROVAL else ink_of(mark)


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
