"""The menu that the window and the tray share, and those for a card's project and a page's text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from yourturn.durations import MUTE_SECONDS
from yourturn.island import fonts
from yourturn.island.panel import Command, ShowMenu, TextAction
from yourturn.island.protocol import (
    DismissClicked,
    EditSettings,
    MuteClicked,
    Quit,
    Setting,
    Toggle,
)
from yourturn.island.theme import BODY, ColorRole, Theme
from yourturn.island.view import IslandView, ToggleList
from yourturn.text import abridged

_NAME_LENGTH = 24
_MAX_PROJECTS = 12
_SETTINGS: dict[Setting, str] = {
    "enabled": "Alerts",
    "subagents": "Subagent alerts",
    "sound": "Sound",
}


class _Entry(NamedTuple):
    text: str = ""  # Empty for a separator.
    command: Command | None = None


class _Themed(QMenu):
    def __init__(self, on_command: Callable[[Command], None]) -> None:
        super().__init__()
        self.setWindowTitle("yourturn menu")
        self.setWindowFlag(Qt.WindowType.FramelessWindowHint)
        self.setAttribute(Qt.WidgetAttribute.WA_TranslucentBackground)
        self._on_command = on_command
        self._entries: Sequence[_Entry] = ()

    def apply_theme(self, theme: Theme, *, blends: bool) -> None:
        self.setFont(fonts.face(BODY))
        self.setStyleSheet(f"""
            QMenu {{
                background: {theme[ColorRole.SURFACE]}; color: {theme[ColorRole.TEXT]};
                padding: 5px;
                border: 1px solid {theme[ColorRole.EDGE]}; border-radius: {12 * blends}px;
            }}
            QMenu::item {{ padding: 6px 18px 6px 10px; border-radius: 7px; }}
            QMenu::item:selected {{ background: {theme[ColorRole.BUTTON]}; }}
            QMenu::item:disabled {{ color: {theme[ColorRole.FAINT]}; }}
            QMenu::indicator {{ left: 7px; }}
            QMenu::separator {{
                height: 1px; margin: 5px 8px; background: {theme[ColorRole.RULE]};
            }}
        """)

    def _fill(self, entries: Sequence[_Entry]) -> None:
        """Replaces the entries, unless the menu is open and they would move under the pointer."""
        if entries == self._entries or self.isVisible():
            return
        self._entries = entries
        for action in self.actions():
            self.removeAction(action)
            action.deleteLater()  # The action may be the one that is being handled.
        for entry in entries:
            self.addAction(self._action(*entry))

    def _action(self, text: str, command: Command | None) -> QAction:
        action = QAction(text.replace("&", "&&"), self)  # A single & would mark a shortcut.
        # Otherwise macOS moves entries such as "Quit" according to their text.
        action.setMenuRole(QAction.MenuRole.NoRole)
        action.setSeparator(not text)
        action.setEnabled(command is not None)
        if isinstance(command, Toggle):
            action.setCheckable(True)
            action.setChecked(not command.on)
            # Undo Qt's own toggling. The check mark changes when a scene confirms the setting.
            action.triggered.connect(lambda: action.setChecked(not command.on))
        if command is not None:
            action.triggered.connect(lambda: self._on_command(command))
        return action


class Menu(_Themed):
    def follow(self, view: IslandView) -> None:
        scene = view.scene
        counted = tuple(each.lease for each in scene.sessions if each.unread)
        names = [mute.name for mute in scene.mutes]
        muted = [(mute.folder, abridged(mute.name, _NAME_LENGTH, names)) for mute in scene.mutes]
        settings = ((name, Toggle(key, not getattr(scene, key))) for key, name in _SETTINGS.items())
        self._fill(
            [
                _Entry("Hide sessions" if view.listing else "Show sessions", ToggleList()),
                _Entry("Dismiss all", DismissClicked(counted) if counted else None),
                _Entry(),
                _Entry("Unmute", MuteClicked(0))
                if scene.muted
                else _Entry("Mute for an hour", MuteClicked(MUTE_SECONDS)),
                *(
                    _Entry(f"Unmute {name}", MuteClicked(0, at))
                    for at, name in muted[:_MAX_PROJECTS]
                ),
                _Entry(),
                *(_Entry(*setting) for setting in settings),
                _Entry(),
                _Entry("Open settings file", EditSettings()),
                _Entry("Quit yourturn", Quit()),
            ]
        )


class TextMenu(_Themed):
    def __init__(self, on_command: Callable[[Command], None]) -> None:
        super().__init__(on_command)
        self._fill([_Entry("Copy", TextAction.COPY), _Entry("Select all", TextAction.SELECT_ALL)])


class ProjectMenu(_Themed):
    def about(self, asked: ShowMenu) -> Self:
        name = abridged(asked.project, _NAME_LENGTH)
        self._fill(
            [
                _Entry(f"Mute {name} for an hour", MuteClicked(MUTE_SECONDS, asked.folder)),
                _Entry(f"Mute {name} until I unmute it", MuteClicked(None, asked.folder)),
            ]
        )
        return self
