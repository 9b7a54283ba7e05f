"""What each key does while the island has the keyboard."""

from typing import NamedTuple

from yourturn.durations import MUTE_SECONDS
from yourturn.island.panel import Command, TextAction
from yourturn.island.protocol import (
    DismissClicked,
    MuteClicked,
    OpenClicked,
    Scene,
    SceneSession,
    SnoozeClicked,
    UnreadClicked,
)
from yourturn.island.view import (
    ClosePage,
    Filter,
    IslandView,
    MoveCursor,
    OpenPage,
    Page,
    ToggleList,
)
from yourturn.offers import MAX_REASON_LENGTH
from yourturn.structs import replace

_MAX_FILTER_LENGTH = 60  # Characters.
_ENTER = ("Return", "Enter")
_ALL_ROWS = 10**6
# The command of each movement key in the list, and on a page.
_MOVES = {
    **dict.fromkeys(("Down", "J"), (MoveCursor(1), TextAction.LINE_DOWN)),
    **dict.fromkeys(("Up", "K"), (MoveCursor(-1), TextAction.LINE_UP)),
    "PgDown": (MoveCursor(5), TextAction.PAGE_DOWN),
    "PgUp": (MoveCursor(-5), TextAction.PAGE_UP),
    "End": (MoveCursor(_ALL_ROWS), TextAction.TO_END),
    "Home": (MoveCursor(-_ALL_ROWS), TextAction.TO_START),
}
_ANSWERS = ("Y", "N", "R", "Backspace", *"123456789")
_ROW_HINTS = {"D": "dismiss", "S": "snooze", "M": "mute", "U": "mark unread"}
# Qt calls the Command key Ctrl on macOS.
_CLIPBOARD = {"Ctrl+C": TextAction.COPY, "Ctrl+A": TextAction.SELECT_ALL}


class Key(NamedTuple):
    name: str  # Qt's name for the key, such as "Esc", "D" or "Ctrl+C".
    text: str = ""  # The text that the key would type.
    is_repeat: bool = False

    @property
    def is_text(self) -> bool:
        return bool(self.text) and self.text.isprintable()


def hints(view: IslandView) -> list[dict[str, str]]:
    """Returns the lines of key hints. Each line maps keys to what they do."""
    if view.page and view.is_typing_reason:
        return [{"Enter": "deny", "Esc": "stop typing"} if _can_answer(view) else {"Esc": "close"}]
    if view.cursor is None:
        return []
    if view.page:
        rest = {} if view.page.is_over else {"↑↓": "scroll", "Enter": "go there", **_ROW_HINTS}
        if _can_answer(view):
            rest = {"↑↓": "scroll", "Enter": "go there", **_answer_hints(view.page)}
        return [{"Space": "show less", **rest}]
    if view.is_typing:
        return [{"↑↓": "choose", "Enter": "keep the filter", "Esc": "clear it"}]
    first = {"↑↓": "choose", "Space": "show all", "Enter": "go there", "Esc": "close"}
    return [first, {**_ROW_HINTS, "/": "filter"}]


def _can_answer(view: IslandView) -> bool:
    page = view.page
    offer = view.scene.offers.get(page.subject.lease) if page and not page.is_over else None
    return bool(page and offer and offer.id == page.draft.offer and not offer.is_sent)


def _answer_hints(page: Page) -> dict[str, str]:
    assert page.offer
    request = page.offer.request
    if not request.questions:
        allow = {} if request.cut else {"Y": "allow once"}
        return {**allow, "N": "deny", **({"R": "give a reason"} if request.takes_reason else {})}
    question = request.questions[len(page.draft.answered)]
    choose = {f"1\N{EN DASH}{len(question.options)}": "choose"}
    return choose | ({"Y": "go on"} if question.takes_several else {})


def answer(view: IslandView, key: Key) -> str:
    """Returns the `Button.key` of the answer button that this key presses, or nothing."""
    if key.is_repeat or not _can_answer(view):
        return ""
    if view.is_typing_reason:
        return "N" if key.name in _ENTER else ""
    # If only a mouse selection took the keyboard, the key may be meant for another window.
    return key.name if view.cursor is not None and key.name in _ANSWERS else ""


def commands(view: IslandView, key: Key) -> list[Command]:
    """Returns the commands for a key that presses no answer button."""
    if view.page and view.is_typing_reason:
        draft = view.page.draft
        if key.name in ("Esc", *_ENTER):
            return [ClosePage() if view.page.is_over else replace(draft, is_typing=False)]
        return [replace(draft, reason=_edited(draft.reason, key)[:MAX_REASON_LENGTH])]
    if view.page:
        if key.name in _CLIPBOARD:
            return [_CLIPBOARD[key.name]]
        # Only a mouse selection took the keyboard, so the key may be meant for another window.
        if view.cursor is None:
            return [ClosePage()] if key.name == "Esc" else []
    elif view.is_typing and (typed := _typed(view.filter, key)):
        return [typed]
    if key.name in _MOVES:
        return [_MOVES[key.name][bool(view.page)]]
    if key.is_repeat:
        return []
    if view.page:
        if key.name in ("Space", "Esc"):
            return [ClosePage()]
        row = None if view.page.is_over else view.row_of(view.page.subject.lease)
    elif key.name == "Esc":
        return [Filter("", is_typing=False) if view.filter else ToggleList()]
    elif key.name == "/":
        return [Filter(view.filter, is_typing=True)]
    else:
        row = view.chosen_row
    return _on_row(row, view.scene, key.name) if row else []


def _typed(text: str, key: Key) -> Filter | None:
    if key.name in ("Esc", *_ENTER):
        return Filter("" if key.name == "Esc" else text, is_typing=False)
    edited = _edited(text, key)[:_MAX_FILTER_LENGTH]
    return Filter(edited, is_typing=True) if key.is_text or key.name == "Backspace" else None


def _edited(text: str, key: Key) -> str:
    return text[:-1] if key.name == "Backspace" else text + key.text * key.is_text


def _on_row(row: SceneSession, scene: Scene, name: str) -> list[Command]:
    if name in _ENTER and row.action:
        return [OpenClicked(row.key)]
    if name == "Space" and row.lease:
        return [OpenPage(row.lease)]
    if name in ("D", "Del") and row.unread:
        return [DismissClicked((row.lease,)), MoveCursor(1)]
    if name == "S" and row.lease:
        return [SnoozeClicked((row.lease,)), MoveCursor(1)]
    if name == "U" and row.is_read:
        return [UnreadClicked((row.lease,))]
    if name == "M" and row.folder:
        is_muted = any(mute.folder == row.folder for mute in scene.mutes)
        return [MuteClicked(0 if is_muted else MUTE_SECONDS, row.folder)]
    return []
