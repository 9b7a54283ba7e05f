"""Which of the sessions that look headless are a person's, by the processes around them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from yourturn.model import Process, Session
from yourturn.providers import PROVIDERS, editors
from yourturn.providers.contract import Claim, D, Evidence, Provider
from yourturn.structs import replace
from yourturn.system import processes
from yourturn.terms import Client, Driver, Liveness

_RECENT = 20 * 60.0  # Seconds. The process that wrote an older session is not sought.


class _Found(NamedTuple):
    prompted_at: float
    claim: Claim | None  # That of the editor's process, if there is one.


class Hosted:
    def __init__(self, provider: Provider[Any]) -> None:
        self._provider = provider
        self._claimed: dict[str, tuple[Process, bool]] = {}  # Asked once of each process.
        self._found: dict[str, _Found] = {}  # Where nothing names one, sought once a prompt.

    def learn(self, session: Session, evidence: Evidence[Any]) -> bool:
        """Returns whether the session must be judged again."""
        if self._provider.editor_options:
            return self._seek(session, evidence.now)
        claim, asked = evidence.claim, self._claimed.get(session.id)
        process = claim.process if claim and claim.liveness is Liveness.ALIVE else None
        if session.driver is not Driver.PROGRAM or not process or (asked and asked[0] == process):
            return False
        driven = editors.drives(processes.lineage(process.pid), PROVIDERS)
        self._claimed[session.id] = process, driven
        return driven

    def complete(self, evidence: Evidence[D]) -> Evidence[D]:
        if (found := self._found.get(evidence.id)) and found.claim:
            return replace(evidence, claim=found.claim, in_editor=True)
        asked, holder = self._claimed.get(evidence.id), evidence.claim and evidence.claim.process
        driven = asked and asked[1] and holder in (None, asked[0])
        return replace(evidence, in_editor=True) if driven else evidence

    def pulse(self, sessions: Collection[str]) -> set[str]:
        """Returns those whose process has ended."""
        ended = set()
        for name, found in self._found.items():
            claim = found.claim if name in sessions else None
            process = claim.process if claim and claim.liveness is Liveness.ALIVE else None
            if claim and process and processes.liveness(process) is Liveness.ENDED:
                self._found[name] = found._replace(claim=replace(claim, liveness=Liveness.ENDED))
                ended.add(name)
        return ended

    def forget(self, session: str) -> None:
        self._claimed.pop(session, None)
        self._found.pop(session, None)

    def _seek(self, session: Session, now: float) -> bool:
        old = self._found.get(session.id)
        had_claim, claim = bool(old and old.claim), None
        if session.driver is not Driver.PROGRAM and session.client is not Client.EDITOR:
            self.forget(session.id)  # It has been taken up in a terminal, or was there all along.
            return had_claim
        if old and old.prompted_at == session.prompted_at:
            return False
        if session.active_at > now - _RECENT:
            found = processes.working_in(session.project)
            if pid := editors.only_run(found, self._provider, PROVIDERS):
                claim = Claim(session.id, Liveness.ALIVE, process=processes.identify(pid))
        self._found[session.id] = _Found(session.prompted_at, claim)
        return had_claim or bool(claim)
