"""Keeps the latest usage reading of each allowance, whichever session reported it."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from yourturn.model import Session
from yourturn.terms import Limit, SessionRef

# The host, provider, allowance and profile. Each profile may have an account of its own.
_Allowance = tuple[str, str, str, str]


class Limits:
    def __init__(self, sessions: Mapping[SessionRef, Session]) -> None:
        self.latest: tuple[Limit, ...] = ()
        self._sessions = sessions
        self._best: dict[_Allowance, tuple[float, SessionRef, list[Limit]]] = {}

    def update(self, changed: Collection[SessionRef]) -> None:
        """Takes in the readings of `changed`.

        All sessions are searched only if the one with the latest reading no longer has it.
        """
        led = {key: best for key, best in self._best.items() if best[1] in changed}
        self._best = {key: best for key, best in self._best.items() if key not in led}
        self._take(changed)
        if any(key not in self._best or self._best[key][0] < led[key][0] for key in led):
            self._take(self._sessions)
        self.latest = tuple(limit for key in sorted(self._best) for limit in self._best[key][2])

    def _take(self, refs: Collection[SessionRef]) -> None:
        for session in filter(None, map(self._sessions.get, refs)):
            for reading in session.readings:
                key = session.host, session.provider, reading.allowance, session.profile
                if key in self._best and self._best[key][0] >= reading.at:
                    continue
                whose = session.host, session.provider, session.agent, reading.allowance
                windows = sorted(reading.windows, key=lambda window: window.length)
                limits = [Limit(*whose, w.length, w.used, w.resets_at, reading.at) for w in windows]
                self._best[key] = reading.at, session.ref, limits
