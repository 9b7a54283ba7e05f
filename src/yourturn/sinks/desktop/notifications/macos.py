"""macOS's notifications, through terminal-notifier or AppleScript, as Python may not post them."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import time
from collections.abc import Mapping

from yourturn.sinks.desktop.notifications.notifier import Banner, Notifier, NotifierError
from yourturn.system import programs
from yourturn.text import plain

_PROGRAM = "terminal-notifier"
_TIMEOUT = 10.0  # Seconds.
_CAUSES = {
    None: "did not answer",
    3: "is not allowed to notify. Allow it under System Settings > Notifications. If it is not "
    f"listed there, open its app once; `{_PROGRAM} -diagnose` says where that is",
    4: "found no desktop session",
}
# The command that a click runs inherits none of our variables, so these are passed on.
_CLICK_VARIABLES = ("PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


SCRIPT = """\
on run {subheading, heading, body}
  display notification body with title heading subtitle subheading
end run"""


def notifier() -> type[Notifier]:
    return TerminalNotifier if shutil.which(_PROGRAM) else AppleScript


class AppleScript(Notifier):
    """The fallback. Its notifications cannot be clicked or withdrawn, so each shows its time."""

    withdraws = False

    async def post(self, banner: Banner, *, sound: bool) -> None:
        words = (time.strftime("As of %H:%M"), banner.heading, "\n".join(banner.lines))
        ending = await programs.run_async(["osascript", "-e", SCRIPT, *words], _TIMEOUT)
        if ending.code != 0:
            cure = f"`brew install {_PROGRAM}`"
            raise NotifierError(f"osascript failed, and {_PROGRAM} is not installed ({cure})")

    async def restore(self, banner: Banner) -> None:
        """Does nothing, since a second notification would be one more to clear by hand."""

    async def amend(self, banner: Banner) -> bool:
        return False

    async def remove(self, card: str) -> None:
        pass


class TerminalNotifier(Notifier):
    update_pops_up = True

    async def post(self, banner: Banner, *, sound: bool) -> None:
        await _run(options(banner, os.environ))

    async def amend(self, banner: Banner) -> bool:
        """Posts the banner again, as it cannot be edited. A pop-up is better than stale text."""
        if there := _group(banner.card) in await _run({"list": _group(banner.card)}):
            await self.post(banner, sound=False)
        return there

    async def remove(self, card: str) -> None:
        await _run({"remove": _group(card)})


def options(banner: Banner, environ: Mapping[str, str]) -> dict[str, str]:
    chosen = {
        "group": _group(banner.card),
        "title": banner.heading,
        "message": "\n".join(banner.lines),
    }
    # An id with control characters may not be valid as an argument.
    if banner.leader and banner.leader.session.isprintable():
        variables = [f"{name}={environ[name]}" for name in _CLICK_VARIABLES if name in environ]
        exports = shlex.join(["export", *variables]) + "; " if variables else ""
        command = [sys.executable, "-P", "-m", "yourturn", "open", "--", banner.leader.session]
        # terminal-notifier runs this with /bin/sh.
        chosen["execute"] = exports + shlex.join(command)
    return chosen


def _group(card: str) -> str:
    return f"yourturn-{card}"


async def _run(chosen: Mapping[str, str]) -> str:
    # A value that begins with one of -([{<" is read as an option or a property list. One leading
    # backslash prevents that and is dropped: github.com/julienXX/terminal-notifier/issues/134
    arguments = [
        part
        for name, value in chosen.items()
        for part in (f"-{name}", value if value[:1].isalnum() else f"\\{value}")
    ]
    code, output, errors = await programs.run_async([_PROGRAM, *arguments], _TIMEOUT)
    if code != 0:
        cause = _CAUSES.get(code, f"failed with code {code}: {plain(errors + output, 100)}")
        raise NotifierError(f"{_PROGRAM} {cause}")
    return output
