"""Checks each agent's folders for sessions, unknown formats and needs that cannot be seen."""

from __future__ import annotations

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from yourturn.doctor import Finding, Level, containers, detection_gaps
from yourturn.notices import Notices
from yourturn.providers import PROVIDERS
from yourturn.scan.events import system_watcher
from yourturn.scan.profile import Profile
from yourturn.scan.scanner import Scanner
from yourturn.scan.storage import cure_for
from yourturn.sources.registry import SIDE_CHANNELS
from yourturn.terms import Notice, Topic
from yourturn.text import plain

_MAX_FAULTS = 5


def examine(
    scanner: Scanner, reporting: Collection[str], notices: Collection[Notice]
) -> Iterator[Finding]:
    for name, notice in {n.subject: n for n in notices if n.topic is Topic.PROVIDER}.items():
        yield Finding(name, Level.PROBLEM, notice.cause, notice.cure)
    unrecognized = {n.subject: n for n in notices if n.topic is Topic.AGENT_FORMAT}
    absent = {}
    for name, provider in PROVIDERS.items():
        profiles = [p for p in scanner.profiles.values() if p.provider is provider]
        present = [
            p for p in profiles if os.path.lexists(p.root) or os.path.lexists(p.storage.path)
        ]
        if not present:
            absent[name] = list(dict.fromkeys(profile.root for profile in profiles))
            continue
        for profile in present:
            yield from _profile(profile, unrecognized.pop(profile.storage.path, None))
        if provider.is_reported:
            message = f"{provider.label} was not run: its files are known from others' reports."
            yield Finding(name, Level.NOTE, message, "Alerts from it may be missed.")
        sessions = (session for profile in present for session in profile.sessions.values())
        unseen = Counter(
            gap for session in sessions for gap in detection_gaps.of_session(session, reporting)
        )
        for gap, count in unseen.items():
            message = f"In {count} session{'s' * (count != 1)}, {gap.effect}."
            yield Finding(name, Level.NOTE, message, gap.cure)
    for notice in unrecognized.values():  # The monitor may watch folders that this shell lacks.
        yield Finding("monitor", Level.PROBLEM, notice.cause, notice.cure)
    yield from containers.examine(scanner)
    if absent:
        missing = (PROVIDERS[name] for name in absent)
        labels = (each.label + " (not run)" * each.is_reported for each in missing)
        message = f"No folder for {', '.join(labels)}."
        yield Finding("agents", Level.NOTE, message, facts={"absent": absent})
    if not any(profile.sessions for profile in scanner.profiles.values()):
        cure = "If an agent keeps its files elsewhere, add that folder under [folders]."
        message = "No agent's folder has a session from the last 12 hours."
        yield Finding("agents", Level.NOTE, message, cure)


def _profile(profile: Profile[Any], unrecognized: Notice | None) -> Iterator[Finding]:
    name, path = profile.provider.name, profile.storage.path
    versions = sorted({plain(s.version, 40) for s in profile.sessions.values() if s.version})
    count, skipped = len(profile.sessions), dict(profile.skipped.most_common())
    facts = {"path": path, "sessions": count, "versions": versions, "skipped": skipped}
    faults = sorted(profile.faults.items())
    for what, why in faults[:_MAX_FAULTS]:
        message = f"Cannot read {what}: {why}."
        yield Finding(name, Level.PROBLEM, message, cure_for(why), facts)
    if unrecognized:
        yield Finding(name, Level.PROBLEM, unrecognized.cause, unrecognized.cure, facts)
    elif count or not faults:
        seen = f", from version {', '.join(versions)}" if versions else ""
        message = f"{path}: {count} live or recent session{'s' * (count != 1)}{seen}."
        yield Finding(name, Level.OK, message, facts=facts)
    if skipped:
        kinds = "; ".join(f"{kind} ({number})" for kind, number in skipped.items())
        cure = "They raise no alert. If one is missed, the agent's format has changed: upgrade."
        yield Finding(name, Level.NOTE, f"Records not understood: {kinds}.", cure)
    if channel := SIDE_CHANNELS.get(name):
        visible, message = channel.diagnose(profile.root, list(profile.sessions.values()))
        yield Finding(name, Level.OK if visible else Level.NOTE, message)


def watching(scanner: Scanner, *, asked_to_poll: bool, running_fault: str) -> Finding:
    async def try_watching() -> str:
        watcher = system_watcher(lambda path: None, Notices())
        try:
            watcher.watch(scanner.watches)
            return watcher.fault
        finally:
            watcher.close()

    if fault := running_fault or asyncio.run(try_watching()):
        cure = (
            "Alerts still come, up to half a second later. If inotify is short of watches or "
            "instances, raise fs.inotify.max_user_watches or max_user_instances with sysctl."
        )
        return Finding("watching", Level.NOTE, f"Polling. {fault}", cure)
    if asked_to_poll or sys.platform != "linux":
        why = "as the settings ask" if asked_to_poll else "while an agent is live"
        return Finding("watching", Level.OK, f"File events, and polling {why}.")
    return Finding("watching", Level.OK, "File events, with no polling.")
