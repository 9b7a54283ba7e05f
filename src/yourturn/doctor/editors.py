"""Whether each editor of VS Code's family has the companion extension, and can use it."""

import json
from collections.abc import Iterator

from yourturn.doctor import Finding, Level
from yourturn.jump import vsix
from yourturn.jump.system import System
from yourturn.jump.terminals import vscode
from yourturn.jump.terminals.vscode_extension import TITLE_ENDING, Window, open_windows
from yourturn.text import plain

_TOPIC = "editors"


def examine(system: System) -> Iterator[Finding]:
    windows = [window for _, window in open_windows(system)]
    for name, version in _versions(system).items():
        yield _finding(name, version, [each for each in windows if each.name == name], system)


def without_extension(system: System) -> list[str]:
    return [name for name, version in _versions(system).items() if version != vsix.version()]


def _versions(system: System) -> dict[str, str]:
    """The extension's version in each editor, which is empty if it has none."""
    versions = {editor.name: _version_in(editor, system) for editor in vscode.installed(system)}
    for _, window in open_windows(system):  # The extension may be installed in another profile.
        versions[window.name] = versions.get(window.name) or window.version
    return versions


def _finding(name: str, version: str, windows: list[Window], system: System) -> Finding:
    if not version:
        message = f"{name} lacks the extension, so a click reaches only its window."
        return Finding(_TOPIC, Level.NOTE, message, "`yourturn setup vscode` installs it.")
    if version != vsix.version():
        message = f"{name} has the extension {plain(version, 20)}, and not {vsix.version()}."
        return Finding(_TOPIC, Level.NOTE, message, "`yourturn setup vscode` replaces it.")
    if any(window.version != version for window in windows):
        message = f"A window of {name} still runs an earlier version of the extension."
        return Finding(_TOPIC, Level.NOTE, message, 'Run "Developer: Reload Window" there.')
    reaches = f"{name} has the extension, so a click reaches the very terminal"
    if system.platform == "darwin":
        return Finding(_TOPIC, Level.OK, f"{reaches}.")
    if not all(window.is_english for window in windows):
        message = f"{reaches}. With a translated interface, what is in view alerts too."
        return Finding(_TOPIC, Level.NOTE, message)
    if not all(window.title_names_view for window in windows):
        message = f"{reaches}. With your own `window.title`, what is in view alerts too."
        return Finding(_TOPIC, Level.NOTE, message, f"End that setting with {TITLE_ENDING}")
    return Finding(_TOPIC, Level.OK, f"{reaches}.")


def _version_in(editor: vscode.Editor, system: System) -> str:
    """Reads the editor's list of extensions. Its launcher is slow, and in WSL may download."""
    try:
        entries = json.loads(system.read(f"{system.home}/{editor.data}/extensions/extensions.json"))
        return next(str(each["version"]) for each in entries if each["identifier"]["id"] == vsix.ID)
    except (ValueError, LookupError, TypeError, StopIteration):
        return ""
