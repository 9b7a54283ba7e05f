"""`yourturn mute` and `yourturn unmute`."""

import contextlib
import os
import shlex
import time
from argparse import Namespace
from collections.abc import Sequence
from math import inf

from yourturn import durations, projects, wording
from yourturn.cli.control import after
from yourturn.cli.sessions import (
    SessionReader,
    as_path,
    is_project_of,
    of_running_monitor,
    spellings,
)
from yourturn.errors import UserError
from yourturn.leases.values import Mute
from yourturn.paths import Paths
from yourturn.projects import Project
from yourturn.state import inbox
from yourturn.state.snapshot import SessionView, Snapshot
from yourturn.text import plain

_WILDCARDS = frozenset("*?")


def mute(arguments: Namespace) -> None:
    is_named = arguments.words or arguments.project
    snapshot = SessionReader(Paths.of_user()).read() if is_named else Snapshot()
    words = [word for word in arguments.words if _duration(word) is None]
    times = [word for word in arguments.words if word not in words]
    if not words and arguments.project is None:  # A listed project may be called `2048` or `3d`.
        words = [x for x in times if any(is_project_of(row, x) for row in snapshot.sessions)][:1]
        for word in words:
            times.remove(word)
            print(f"{word} is taken for the project of that name, and not for a duration.")
    if len(times) > 1:
        arguments.error("give one duration")
    typed, duration = _typed(arguments, words), durations.parse(times[0]) if times else inf
    if not duration:
        _unmute(typed)
        return
    known = _known(typed, _listed(snapshot)) if typed else ""
    project = known or as_path(typed)
    if words and not known and not os.path.isabs(project):  # The word may be a mistyped duration.
        arguments.error(
            f"{words[0]!r} is no duration, and no listed session's project. Allowed: "
            f"{durations.ALLOWED}. For any other project, use --project."
        )
    inbox.send(of_running_monitor(), Mute(duration, project))
    what = f" {wording.muted(project)}" if project else ""
    if duration == inf:
        print(f"Muted{what} until `yourturn unmute`.")
    else:
        print(f"Muted{what}. It ends {after(duration)}.")
    if project and not known:
        print("No listed session is in that project, so check its name.")


def unmute(arguments: Namespace) -> None:
    _unmute(_typed(arguments, arguments.words))


def _unmute(typed: str) -> None:
    paths = of_running_monitor()
    before = SessionReader(paths).read()
    if typed:
        print("\n".join(_unmute_project(paths, typed, before)))
    else:
        inbox.send(paths, Mute(0))
        print("Unmuted." if before.muted or before.muted_projects else "Nothing was muted.")
    _print_remaining_mutes(SessionReader(paths).read())


def toggle(paths: Paths, row: SessionView, duration: float) -> str:
    """Mutes or unmutes a session's project for the dashboard, and says what was done."""
    project = projects.exact_name(row.location)
    if row.muted:
        return " ".join(_unmute_project(paths, project, SessionReader(paths).read()))
    inbox.send(paths, Mute(duration, project))
    return f"Muted {wording.short_mute(project)} for {durations.format_short(duration)}."


def _unmute_project(paths: Paths, typed: str, snapshot: Snapshot) -> list[str]:
    """Ends that project's own mutes, and returns the sentences to print."""
    mutes, wider = _mutes_of(typed, snapshot)
    if not mutes and wider:
        raise UserError(_held_by(typed, wider))
    if not mutes:
        return [f"{plain(typed)} had no mute of its own."]
    for name in mutes:
        inbox.send(paths, Mute(0, name))
    unmuted = f"Unmuted {', '.join(map(wording.muted, mutes))}."
    return [unmuted, _held_by(typed, wider)] if wider else [unmuted]


def _mutes_of(typed: str, snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """Returns the project's own mutes, under any of its names, and the wider ones that cover it."""
    listed, home = _listed(snapshot), os.path.expanduser("~")
    name = _known(typed, listed) or as_path(typed)

    def folder(name: str) -> Project:
        host, path = projects.split_host(name)
        return Project(path.removesuffix(projects.ALONE), host, home=home)

    meant = [folder(name), *(project for project in listed if projects.covers(name, project))]
    around = [
        *listed,
        *(folder for project in meant for folder in projects.ancestors_and_checkout(project)),
    ]
    others = [project for project in around if not projects.covers(name, project)]
    own: list[str] = []
    wider: list[str] = []
    for mute in sorted(snapshot.muted_projects):
        is_same = projects.normalize(mute) in (projects.normalize(name), projects.normalize(typed))
        if is_same or projects.covers(name, folder(mute)):
            own.append(mute)
        elif any(projects.covers(mute, project) for project in meant):
            is_wider = _WILDCARDS & set(mute) or any(projects.covers(mute, x) for x in others)
            (wider if is_wider else own).append(mute)
    return own, wider


def _held_by(typed: str, wider: Sequence[str]) -> str:
    names = " and ".join(map(wording.muted, wider))
    commands = " and ".join(f"`yourturn unmute {shlex.quote(plain(x, 4096))}`" for x in wider)
    return (
        f"{plain(typed)} is still muted as part of {names}. To unmute all of that, use {commands}."
    )


def _print_remaining_mutes(snapshot: Snapshot) -> None:
    if snapshot.muted:
        print("All alerts are still muted. `yourturn unmute` ends that.")
    if not snapshot.enabled:
        print(f"{wording.OFF} `yourturn config` opens them.")
    for said in wording.quiet_times(snapshot.at(time.time()).quiet_hours, snapshot.do_not_disturb):
        print(said)


def _typed(arguments: Namespace, words: Sequence[str]) -> str:
    given = [*words, *([] if arguments.project is None else [arguments.project])]
    if len(given) > 1 or not all(map(str.strip, given)):
        arguments.error("give one project, in quotes if its name has spaces")
    return os.path.expanduser("".join(given).strip())


def _listed(snapshot: Snapshot) -> list[Project]:
    return list(dict.fromkeys(row.location for row in snapshot.sessions))


def _known(typed: str, listed: Sequence[Project]) -> str:
    """Returns the name by which to mute a listed project, given a name, a prefix or a link."""
    for name in spellings(typed):
        for project in listed:
            alone = projects.exact_name(project)
            if alone.endswith(projects.ALONE) and projects.is_folder(name, project):
                return alone
        if any(projects.covers(name, project) for project in listed):
            return name
    begun = sorted({name for project in listed for name in projects.completions(typed, project)})
    if len(begun) > 1:
        raise UserError(f'"{plain(typed)}" is ambiguous: it fits {plain(", ".join(begun), 400)}.')
    return "".join(begun)


def _duration(word: str) -> float | None:
    with contextlib.suppress(ValueError):
        return durations.parse(word)
    return None
