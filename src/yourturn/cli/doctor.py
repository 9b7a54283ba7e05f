"""`yourturn doctor`."""

from __future__ import annotations

import json
import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Iterator

from msgspec.structs import asdict
from rich.console import Console
from rich.text import Text

from yourturn import table, wording
from yourturn.cli.sessions import SessionReader
from yourturn.doctor import Finding, Level, agents, answers, desktop, editors, permissions, remote
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.providers import PROVIDERS
from yourturn.settings.fallback import load_with_fallback
from yourturn.settings.unmatchable import unseen_providers
from yourturn.sinks import scripts
from yourturn.state import takeover
from yourturn.state.snapshot import Snapshot, read
from yourturn.terms import Running, Topic
from yourturn.text import plain

_MARKS = {Level.OK: ("●", "green"), Level.NOTE: ("○", "dim"), Level.PROBLEM: ("▲", "bold red")}
_HEADINGS = {Level.PROBLEM: "What is wrong", Level.NOTE: "Good to know", Level.OK: "What works"}
_MARGIN = 17
_MAX_MISTAKES = 10
# `doctor` checks these topics itself, so the monitor's notices on them are left out.
_CHECKED_TOPICS = {
    *(Topic.FILE_EVENTS, Topic.AGENT_FILES, Topic.SETTINGS),
    *(Topic.NOTIFICATIONS, Topic.SOUND, Topic.HOST, Topic.PHONE),
    *(Topic.AGENT_FORMAT, Topic.PROVIDER),
}


def doctor(arguments: Namespace) -> None:
    if arguments.trial:
        from yourturn.cli.trial import trial

        trial(arguments)
    findings = list(_findings(Paths.of_user()))
    healthy = all(finding.level is not Level.PROBLEM for finding in findings)
    if arguments.json:
        plain_values = [{k: v for k, v in asdict(f).items() if v != {}} for f in findings]
        print(json.dumps({"ok": healthy, "findings": plain_values}))
    else:
        _print(findings)
    sys.exit(0 if healthy else 1)


def _findings(paths: Paths) -> Iterator[Finding]:
    reader = SessionReader(paths)
    found = load_with_fallback(paths.settings, reader.memory.providers)
    settings = reader.settings = found.settings
    for mistake in found.mistakes[:_MAX_MISTAKES]:
        yield Finding("settings", Level.PROBLEM, mistake, "`yourturn config` opens it.")
    if found.precaution:
        yield Finding("settings", Level.NOTE, found.precaution)
    mistaken = {rule.number for rule in settings.rules if rule.is_precaution}
    for rule in (rule for rule in settings.rules if rule.number not in mistaken):
        for why in unseen_providers(rule, reader.memory.providers):
            yield Finding("settings", Level.NOTE, f"[[rules]] entry {rule.number}: {why}")
    if not found.mistakes:
        message = f"{paths.settings}" + ("." if paths.settings.exists() else " does not exist yet.")
        yield Finding("settings", Level.OK, message)
    for script in settings.scripts:
        if reason := scripts.why_unavailable(script):
            message = f"{scripts.name_of(script)} cannot be started: {reason}."
            yield Finding("settings", Level.PROBLEM, message, "`yourturn config` opens it.")
    snapshot = reader.read()
    reader.tracker.scan_once()
    yield from _monitor(snapshot, reader.running, paths)
    scanner = reader.tracker.scanner
    # A monitor has watched the files change, so it may know more than one scan can show.
    notices = (*snapshot.notices, *reader.notices.current)
    yield from agents.examine(scanner, reader.reporting, notices)
    fault = notice.cause if (notice := snapshot.notice(Topic.FILE_EVENTS)) else ""
    yield agents.watching(scanner, asked_to_poll=settings.watch.poll, running_fault=fault)
    yield from desktop.examine(paths, settings, sound_fault=snapshot.notice(Topic.SOUND))
    yield from editors.examine(System())
    claude = (each.root for each in scanner.profiles.values() if each.provider.name == "claude")
    yield from answers.examine(settings.policy, dict.fromkeys(claude))
    yield from (asked := list(remote.examine(settings)))
    if sys.platform == "darwin":
        yield from permissions.unreached(snapshot.notices, asked)


def _monitor(snapshot: Snapshot, running: Running, paths: Paths) -> Iterator[Finding]:
    published = read(paths.snapshot)
    if running is Running.SUSPENDED:
        cure = "`fg` in its terminal resumes it."
        yield Finding("monitor", Level.PROBLEM, "It is suspended, so nothing alerts.", cure)
    elif published and (reason := takeover.reason(published)):
        cure = "`yourturn start` replaces it, and keeps its cards."
        yield Finding("monitor", Level.PROBLEM, f"It {reason}, so alerts may not reach you.", cure)
    elif running is Running.NO_DESKTOP:
        cure = "Run `yourturn start` on the desktop that you use."
        yield Finding("monitor", Level.PROBLEM, "Its desktop has ended, so no card shows.", cure)
    elif running is not Running.NO:
        yield Finding("monitor", Level.OK, f"It is running. `yourturn logs` prints {paths.log}.")
    else:
        cure = "`yourturn start` starts one, and `yourturn autostart on` does so at every login."
        yield Finding("monitor", Level.NOTE, "None is running, so nothing alerts.", cure)
    if running is Running.YES and snapshot.notice(Topic.SETTINGS):
        message = "It goes on with settings that were good, which may not be those examined below."
        yield Finding("monitor", Level.NOTE, message)
    if not snapshot.enabled:
        cure = "Take `enabled = false` out of [alerts], and out of any rule with nothing to match."
        yield Finding("alerts", Level.NOTE, "They are off.", cure)
    for said in wording.quiet_times(snapshot.at(time.time()).quiet_hours):
        yield Finding("alerts", Level.NOTE, said, "See [alerts] quiet_hours.")
    if snapshot.muted:
        yield Finding("alerts", Level.NOTE, "They are muted.", "`yourturn unmute` ends that.")
    for project in snapshot.muted_projects:
        yield Finding(
            "alerts",
            Level.NOTE,
            f"{wording.muted(project)} is muted.",
            "`yourturn unmute` ends that.",
        )
    for notice in snapshot.notices:
        if notice.topic not in _CHECKED_TOPICS:
            yield Finding("monitor", Level.PROBLEM, notice.cause, notice.cure)


def _print(findings: list[Finding]) -> None:
    """What is wrong comes first. The agents that are not installed are left to `--json`."""
    console = table.console()
    if all(finding.level is not Level.PROBLEM for finding in findings):
        console.print("Nothing is wrong.\n")
    groups = (
        (heading, [each for each in findings if each.level is level and "absent" not in each.facts])
        for level, heading in _HEADINGS.items()
    )
    for number, (heading, group) in enumerate(each for each in groups if each[1]):
        console.print("\n" * bool(number) + heading, style="bold")
        _print_group(group, console)


def _print_group(findings: list[Finding], console: Console) -> None:
    previous = ""
    room = max(30, min(console.width, 120) - _MARGIN)
    for finding in findings:
        mark, style = _MARKS[finding.level]
        name = PROVIDERS[finding.topic].label if finding.topic in PROVIDERS else finding.topic
        topic, previous = "" if name == previous else name, name
        lead = Text.assemble((mark, style), " ", (f"{plain(topic):<{_MARGIN - 3}} ", "bold"))
        cure, *to_paste = finding.cure.split("\n")
        for text, text_style in ((finding.message, ""), (cure, "cyan")):
            text = wording.from_home(plain(text, 1000))
            for line in textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False):
                console.print(lead + Text(line, text_style), soft_wrap=True)
                lead = Text(" " * _MARGIN)
        for line in to_paste:  # Wrapping would break text that is to be pasted.
            console.print(lead + Text(plain(line, 1000), "cyan"), soft_wrap=True)
