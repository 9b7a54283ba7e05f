"""Runs AppleScript, for which macOS needs the person's consent.

Only a return that the person has asked for may trigger the consent dialog. That dialog closes when
the script that caused it ends, so the script gets a long timeout.
"""

import re
import sys
import time
from math import inf

from yourturn.jump.system import LookupFailedError, System
from yourturn.system import darwin, privacy
from yourturn.system.bundles import Bundle

_CONSENT_TIMEOUT = 100.0  # Seconds. AppleScript itself gives up after 120.
_CONSENT_CACHE_SECONDS = 60.0  # How long a result is cached. Given consent never expires.
_GIVEN, _REFUSED, _UNASKED, _TIMED_OUT = 0, -1743, -1744, -1712
_NOT_UNDERSTOOD = (-2740, -2741, -1708)  # The app does not know a term that the script uses.
_consents: dict[str, tuple[int, float]] = {}  # The consent code and its expiry, by app id.


def run_script(app: Bundle, script: str, arguments: tuple[str, ...], system: System) -> str | None:
    """Returns the script's output, or None if a background check would have to ask for consent."""
    consent, until = _consents.get(app.id, (_UNASKED, 0.0))
    if time.monotonic() > until:
        consent = _note(app, _UNASKED if system.is_interactive else _look_up(app, system))
    # After an unanswered dialog, the focus check that follows must not open a second one.
    if consent == _TIMED_OUT and system.is_interactive:
        raise LookupFailedError(_unanswered(app))
    if consent == _REFUSED and not system.is_interactive:
        raise LookupFailedError(_refusal(app))
    if consent != _GIVEN and not system.is_interactive:
        return None
    timeout = system.timeout if consent == _GIVEN else _CONSENT_TIMEOUT
    code, output, errors = system.run(("osascript", "-e", script, *arguments), timeout)
    # macOS translates an error's text, so only its number is reliable.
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
    """Returns whether this process may control the app, or None if undecided. It never prompts."""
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
