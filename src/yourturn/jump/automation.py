"""Runs AppleScript, for which macOS wants the person's consent. Only their own act may ask for it.

The question goes away with the script that raised it, so that script must be left to wait.
"""

import re
import sys
import time
from math import inf

from yourturn.jump.system import LookupFailedError, System
from yourturn.system import darwin, privacy
from yourturn.system.bundles import Bundle

_CONSENT_TIMEOUT = 100.0  # Seconds. AppleScript itself gives up after 120.
_CONSENT_CACHE_SECONDS = 60.0  # Seconds, unless it was given.
_GIVEN, _REFUSED, _UNASKED, _TIMED_OUT = 0, -1743, -1744, -1712
_NOT_UNDERSTOOD = (-2740, -2741, -1708)  # The app lacks a word of the script's.
_consents: dict[str, tuple[int, float]] = {}  # For each app, and until when that holds.


def run_script(app: Bundle, script: str, arguments: tuple[str, ...], system: System) -> str | None:
    """What the script answers. None if it would ask for consent, and nobody has clicked."""
    consent, until = _consents.get(app.id, (_UNASKED, 0.0))
    if time.monotonic() > until:
        consent = _note(app, _UNASKED if system.is_interactive else _look_up(app, system))
    # Reading the focus back must not ask again.
    if consent == _TIMED_OUT and system.is_interactive:
        raise LookupFailedError(_unanswered(app))
    if consent == _REFUSED and not system.is_interactive:
        raise LookupFailedError(_refusal(app))
    if consent != _GIVEN and not system.is_interactive:
        return None
    timeout = system.timeout if consent == _GIVEN else _CONSENT_TIMEOUT
    code, output, errors = system.run(("osascript", "-e", script, *arguments), timeout)
    # The words of an error are translated, and its number is not.
    number = int(found[1]) if (found := re.search(r"\((-\d+)\)\s*$", errors)) else None
    if code == 0:
        _note(app, _GIVEN)
        return output.removesuffix("\n")
    if number == _REFUSED:
        _note(app, _REFUSED)
        raise LookupFailedError(_refusal(app))
    if code is None or number == _TIMED_OUT:
        if consent == _GIVEN:
            raise LookupFailedError(f"{app.name} did not answer in time")
        _note(app, _TIMED_OUT)
        raise LookupFailedError(_unanswered(app))
    if number in _NOT_UNDERSTOOD:
        raise LookupFailedError(f"this version of {app.name} cannot be asked for a tab")
    raise LookupFailedError(f"{app.name} could not be asked: {errors.strip()}")


def consent_to(app: Bundle, system: System) -> bool | None:
    """Whether this process may control the app. None if the person has not said. It never asks."""
    return {_GIVEN: True, _REFUSED: False}.get(_note(app, _look_up(app, system)))


def _look_up(app: Bundle, system: System) -> int:
    argv = (sys.executable, "-I", "-S", darwin.__file__, app.id)
    answer = system.run(argv, system.timeout).output.strip()
    return {str(known): known for known in (_GIVEN, _REFUSED)}.get(answer, _UNASKED)


def _note(app: Bundle, consent: int) -> int:
    _consents[app.id] = (
        consent,
        inf if consent == _GIVEN else time.monotonic() + _CONSENT_CACHE_SECONDS,
    )
    return consent


def _refusal(app: Bundle) -> str:
    setting = f"{privacy.SETTINGS} > Automation"
    return f"macOS does not let yourturn control {app.name}. Allow that under {setting}"


def _unanswered(app: Bundle) -> str:
    return f"macOS's question about controlling {app.name} was not answered. Try again in a minute"
