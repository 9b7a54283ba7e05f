"""`yourturn setup`, and those of its extras that only print what to paste."""

import asyncio
import os
import shutil
import sys
import sysconfig
import textwrap
from argparse import Namespace

import platformdirs

from yourturn import extras, wording
from yourturn.cli.autostart import entry_of_user
from yourturn.cli.sessions import SessionReader
from yourturn.doctor import detection_gaps, editors
from yourturn.errors import UserError
from yourturn.extras import Extra, File, Machine
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.providers.titles import KNOWN_HOOK
from yourturn.sinks.desktop import has_window_calls, island_suits_wayland, why_no_island
from yourturn.structs import replace
from yourturn.system import files
from yourturn.system.desktop_state.quiet import desktop_is
from yourturn.text import visible_lines

_WIDTH = 96
_ELSEWHERE = (
    "For alerts away from your desk, run `yourturn phone setup`. For agents on another machine, "
    "run `yourturn setup host DESTINATION`."
)


def setup(arguments: Namespace) -> None:
    found = list(extras.helpful(_inspect_machine()))
    lead = "These extras would help here. All are optional, and this command has changed nothing."
    print(lead if found else "Nothing more would help here.")
    for number, extra in enumerate(found, 1):
        print(f"\n{number}. {extra.benefit}\n")
        _print(extra, "   ")
    print(f"\n{textwrap.fill(_ELSEWHERE, _WIDTH)}")


def tmux(arguments: Namespace) -> None:
    _print(extras.tmux(_basics()))


def statusline(arguments: Namespace) -> None:
    _print(extras.statusline(_basics()))


def answers(arguments: Namespace) -> None:
    _print(extras.answers(_basics()))


def _print(extra: Extra, indent: str = "") -> None:
    parts = []
    for instruction, to_paste in extra.steps:
        said = wording.from_home(instruction)
        lines = textwrap.wrap(said, _WIDTH, break_long_words=False, break_on_hyphens=False)
        parts += [textwrap.indent("\n".join(lines), indent), textwrap.indent(to_paste, indent * 2)]
    print(visible_lines("\n\n".join(filter(None, parts))))


def _basics() -> Machine:
    """Describes the machine as far as is possible without scanning agents or the desktop."""
    reader, home = SessionReader(paths := Paths.of_user(), lenient=True), os.path.expanduser("~")
    config = platformdirs.user_config_dir() if sys.platform == "linux" else f"{home}/.config"
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude")
    own, found = (
        shutil.which("yourturn", path=each) for each in (sysconfig.get_path("scripts"), None)
    )
    return Machine(
        # On Windows too, agents give a hook's command to a POSIX shell.
        command=(os.path.abspath(sys.executable).replace(os.sep, "/"), "-P", "-m", "yourturn"),
        is_on_path=bool(own and found and os.path.samefile(own, found)),
        settings=str(paths.settings),
        claude=_first([os.path.join(claude, "settings.json")]),
        tmux=_first([f"{home}/.tmux.conf", f"{config}/tmux/tmux.conf"]),
        kitty=_first([f"{config}/kitty/kitty.conf"]),
        has_answers=reader.settings.policy.may_answer,
    )


def _inspect_machine() -> Machine:
    reader = SessionReader(Paths.of_user(), lenient=True)
    sessions = reader.tracker.scan_once().values()
    profiles = reader.tracker.scanner.profiles.values()
    suits = asyncio.run(island_suits_wayland())
    surface = reader.settings.alerts.surface
    is_gnome_wayland = desktop_is("GNOME") and bool(os.environ.get("WAYLAND_DISPLAY"))
    return replace(
        _basics(),
        agents=frozenset(each.provider.name for each in profiles if os.path.isdir(each.root)),
        programs=frozenset(filter(shutil.which, ("tmux", "kitty"))),
        editors=tuple(editors.without_extension(System())),
        unseen={
            session.provider: os.path.join(session.profile, gap.hook)
            for session in sessions
            for gap in detection_gaps.of_session(session, reader.reporting)
            if gap.cure.endswith(KNOWN_HOOK)
        },
        desktop=_desktop(),
        lacks_window_calls=is_gnome_wayland and not asyncio.run(has_window_calls()),
        has_island=why_no_island(surface, sys.platform, os.environ, suits_wayland=suits) is None,
        starts_at_login=_starts_at_login(),
    )


def _desktop() -> str:
    if sys.platform in ("darwin", "win32"):
        return "MACOS" if sys.platform == "darwin" else "WINDOWS"
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return ""
    return os.environ.get("XDG_CURRENT_DESKTOP", "").upper().rpartition(":")[2] or "OTHER"


def _starts_at_login() -> bool:
    try:
        return entry_of_user().exists()
    except (UserError, OSError):
        return False


def _first(paths: list[str]) -> File:
    """Returns the first file that can be read, or else an empty one at the first path."""
    for path in paths:
        try:
            return File(path, files.read(path).decode("utf-8-sig", "replace"))
        except OSError:
            continue
    return File(paths[0])
