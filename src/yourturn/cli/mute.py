"""`yourturn mute` and `yourturn unmute`."""

import contextlib
import os
import time
from argparse import Namespace
from collections.abc import Sequence
from math import inf

from yourturn import durations, projects, wording
from yourturn.cli.control import after
from yourturn.cli.sessions import Onlooker, of_running_monitor
from yourturn.errors import Refusal
from yourturn.leases.values import Mute
from yourturn.paths import Paths
from yourturn.projects import Project
from yourturn.state import inbox
from yourturn.state.snapshot import Snapshot
from yourturn.text import plain


def mute(arguments: Namespace) -> None:
    times = [seconds for word in arguments.words if (seconds := _duration(word)) is not None]
    words = [word for word in arguments.words if _duration(word) is None]
    if len(times) > 1:
        arguments.error("give one duration")
    typed, duration = _typed(arguments, words), times[0] if times else inf
    if not duration:
        _unmute(typed)
        return
    known = _known(typed, _listed(Onlooker(Paths.of_user()).look())) if typed else ""
    project = known or _as_path(typed)
    if words and not known and not os.path.isabs(project):  # It may be a mistyped time.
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
    before = Onlooker(paths).look()
    if not typed:
        inbox.send(paths, Mute(0))
        print("Unmuted." if before.muted or before.muted_projects else "Nothing was muted.")
    elif mutes := _mutes_of(typed, before):
        for name in mutes:
            inbox.send(paths, Mute(0, name))
        print(f"Unmuted {', '.join(map(wording.muted, mutes))}.")
    else:
        print(f"{plain(typed)} had no mute of its own.")
    _say_what_still_holds(Onlooker(paths).look())


def _mutes_of(typed: str, snapshot: Snapshot) -> list[str]:
    """The mutes that hold on that project, by whichever of its names each was made."""
    listed, home = _listed(snapshot), os.path.expanduser("~")
    name = _known(typed, listed) or _as_path(typed)
    meant = [project for project in listed if projects.covers(name, project)]

    def folder(name: str) -> Project:
        host, path = projects.split_host(name)
        return Project(path.removesuffix(projects.ALONE), host, home=home)

    return [
        mute
        for mute in sorted(snapshot.muted_projects)
        if projects.normal(mute) == projects.normal(name)
        or projects.covers(name, folder(mute))
        or any(projects.covers(mute, project) for project in (*meant, folder(name)))
    ]


def _say_what_still_holds(snapshot: Snapshot) -> None:
    if snapshot.muted:
        print("All alerts are still muted. `yourturn unmute` ends that.")
    if not snapshot.enabled:
        print(f"{wording.OFF} `yourturn config` opens them.")
    for said in wording.quiet_times(snapshot.at(time.time()).quiet_hours, snapshot.do_not_disturb):
        print(said)


def _typed(arguments: Namespace, words: Sequence[str]) -> str:
    given = [*words, *([] if arguments.project is None else [arguments.project])]
    if len(given) > 1 or not all(map(str.strip, given)):
        arguments.error("give one project")
    return os.path.expanduser("".join(given).strip())


def _as_path(typed: str) -> str:
    """A path from the current folder is made absolute. Anything else is left as a name."""
    parts = typed.replace(os.sep, "/").rstrip("/").split("/")
    is_path = parts[0] in (".", "..") or (len(parts) > 1 and os.path.isdir(typed))
    return os.path.abspath(typed) if is_path and not os.path.isabs(typed) else typed


def _listed(snapshot: Snapshot) -> list[Project]:
    return list(dict.fromkeys(row.location for row in snapshot.sessions))


def _known(typed: str, listed: Sequence[Project]) -> str:
    """The name by which a listed project is muted. The start of one will do, and so will a link."""
    path = _as_path(typed)
    for name in (path, *([os.path.realpath(path)] if os.path.isabs(path) else []), typed):
        for project in listed:
            alone = projects.exact_name(project)
            if alone.endswith(projects.ALONE) and projects.is_folder(name, project):
                return alone
        if any(projects.covers(name, project) for project in listed):
            return name
    begun = sorted({name for project in listed for name in projects.completions(typed, project)})
    if len(begun) > 1:
        raise Refusal(f'"{plain(typed)}" is ambiguous: it fits {plain(", ".join(begun), 400)}.')
    return "".join(begun)


def _duration(word: str) -> float | None:
    with contextlib.suppress(ValueError):
        return durations.parse(word)
    return None
