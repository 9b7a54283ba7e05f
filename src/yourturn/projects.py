"""How a project is named, in rules, in mutes and in every command.

A name is a folder's name, a repository's, a path, or whatever a surface shows, such as `shop/cart`.
It may have its host with it, as `box:shop` or `shop on box`. It covers that folder, all below it
and its worktrees, except that a path ending in `/.` means the folder alone. A bare name never means
the home folder or one above it, since that would be every project.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import NamedTuple

from yourturn.terms import LOCAL
from yourturn.text import visible

NO_PROJECT = "no project"
ALONE = "/."
# The usual home folders, for a host that does not say where its own is.
_USUAL_HOME = re.compile(r"(?:(?:/var|/usr)?/home|(?:[a-z]:)?/users)/[^/]+|/root(?=/|$)")


class Project(NamedTuple):
    path: str
    host: str = LOCAL
    repo: str = ""  # The main checkout's name.
    main_path: str = ""  # The same folder in the main checkout, if that is elsewhere.
    home: str = ""  # The person's home folder on that host, if it is known.


@functools.lru_cache(maxsize=4096)
def normalize(text: str) -> str:
    """Normalizes case, Unicode forms, spaces and separators, so that names can be compared."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\\", "/")
    return visible(" ".join(text.split()))


def short_name(path: str, repo: str = "", home: str = "") -> str:
    """The folder's own name, after its repository's if it does not begin with that."""
    if not path:
        return NO_PROJECT
    if _is_home_or_above(folder := _folder(path), folder, home):
        return "~" if folder in _homes(folder, home) else path
    name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    return name if name.startswith(repo) else f"{repo}/{name}"


def exact_name(project: Project) -> str:
    """The name by which to mute this project and no other."""
    folder = _folder(project.path)
    name = project.path or NO_PROJECT
    if project.path and _is_home_or_above(folder, folder, project.home):
        name = name.rstrip("/\\") + ALONE
    return name if project.host == LOCAL else f"{project.host}:{name}"


def split_host(name: str) -> tuple[str, str]:
    """Splits a name into its host and the rest. One letter before a colon is a Windows drive."""
    found = re.fullmatch(r"(?s)(\w[\w.-]+):(.+)", name)
    return (found[1], found[2]) if found else (LOCAL, name)


def host_after_on(name: str) -> str:
    """Returns `box` for `shop on box`. That word may also be part of a folder's name."""
    found = re.fullmatch(r".+ on (\w[\w.-]*)", normalize(name))
    return found[1] if found else ""


def covers(name: str, project: Project) -> bool:
    """Whether `name`, which may have wildcards, means this project or a folder above it."""
    return any(_covers(pattern, project) for pattern in _patterns(name, project))


def is_folder(name: str, project: Project) -> bool:
    """Whether `name` means this project's own folder, and not one above it."""
    shown = _shown(project)
    names = (
        (shown, shown.rpartition("/")[2], *_suffixes(project.path)) if project.path else (shown,)
    )
    return any(
        matches_glob(own, each.removesuffix(ALONE).rstrip("/"))
        for each in _patterns(name, project)
        for own in names
    )


def is_checkout(name: str, project: Project) -> bool:
    """Whether `name` means the repository or the main checkout that this project belongs to."""
    names = filter(None, (_repo(project), *_suffixes(project.main_path)))
    return any(
        matches_glob(own, each.rstrip("/")) for own in names for each in _patterns(name, project)
    )


def ancestors_and_checkout(project: Project) -> list[Project]:
    """The folders above a project, and its main checkout with those above that."""
    paths = (_folder(project.path).rpartition("/")[0], _folder(project.main_path))
    folders = (folder for path in paths for folder in accumulate(path.split("/"), "{}/{}".format))
    return [Project(folder, project.host, home=project.home) for folder in folders if folder]


def completions(start: str, project: Project) -> set[str]:
    """The names of this project that begin with `start`."""
    names = (_repo(project), _shown(project).rpartition("/")[2], _shown(project))
    for pattern in filter(None, _patterns(start, project)):
        if name := next((name for name in names if name.startswith(pattern)), ""):
            return {name if pattern == normalize(start) else f"{project.host}:{name}"}
    return set()


def _patterns(name: str, project: Project) -> list[str]:
    """Returns the name with and without this project's host. A "…" in it matches anything."""
    name, host = normalize(name.replace("…", "*")), normalize(project.host)
    there = {name.removeprefix(f"{host}:"), name.removesuffix(f" on {host}")} - {name}
    home = next(iter(_homes(_folder(project.path), project.home)), "~")
    return [name, *(home + x[1:] if x.partition("/")[0] == "~" else x for x in there)]


def _covers(pattern: str, project: Project) -> bool:
    if not project.path:
        return pattern == NO_PROJECT
    paths = [_folder(path) for path in (project.path, project.main_path) if path]
    if pattern.endswith(ALONE):
        return pattern.removesuffix(ALONE) == paths[0]
    bare, repo = pattern.rstrip("/"), _repo(project)
    plain_parts = bare.partition("[")[0].replace("?", "*").replace("/", "*").split("*")
    if not all(any(part in text for text in (*paths, repo)) for part in plain_parts):
        return False  # Most patterns fail this quick check, and so are never compiled.
    folders = [(f, path) for path in paths for f in accumulate(path.split("/"), "{}/{}".format)]
    names = [
        f.rpartition("/")[2] for f, path in folders if not _is_home_or_above(f, path, project.home)
    ]
    if "/" not in bare and not pattern.startswith("/"):
        return bare == "*" or any(matches_glob(name, bare) for name in (*names, repo) if name)
    if any(matches_glob(folder, bare) for folder, _ in folders):
        return True
    return not pattern.startswith("/") and (
        any(matches_glob(folder, f"*/{bare}") for folder, _ in folders)
        or any(matches_glob(f"{repo}/{name}", bare) for name in names)
    )


def matches_glob(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)  # A real name may have brackets.


def _folder(path: str) -> str:
    return normalize(path).rstrip("/")


def _suffixes(path: str) -> list[str]:
    """The path, and each end of it that has more than one name, such as `code/shop`."""
    parts = _folder(path).split("/")
    return ["/".join(parts[start:]) for start in range(max(1, len(parts) - 1))]


def _shown(project: Project) -> str:
    home = project.home if project.host == LOCAL else ""  # Surfaces know only the local home.
    return normalize(short_name(project.path, project.repo, home))


def _repo(project: Project) -> str:
    """The repository's name, unless the project is the home folder, as with a dotfiles one."""
    folder = _folder(project.path)
    return "" if _is_home_or_above(folder, folder, project.home) else normalize(project.repo)


def _homes(path: str, home: str) -> list[str]:
    usual = _USUAL_HOME.match(path)
    return [each for each in (_folder(home), usual and usual[0]) if each]


def _is_home_or_above(folder: str, path: str, home: str) -> bool:
    """True if `folder`, which is `path` or an ancestor of it, is a home folder or above one."""
    return not folder or any(f"{each}/".startswith(f"{folder}/") for each in _homes(path, home))
