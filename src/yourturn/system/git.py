"""Which repository a folder is in. Git is never run, as its settings there could run anything.

A submodule counts as a repository of its own.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from yourturn.system import files
from yourturn.text import visible

_MAX_BYTES = 2**13
_SHORT_COMMIT = 7


class Checkout(NamedTuple):
    repo: str = ""  # The main checkout's name.
    branch: str = ""  # The branch, or the start of the commit's id if HEAD is detached.
    main_path: str = ""  # The same folder in the main checkout, if that is elsewhere.


def checkout_of(folder: str) -> Checkout | None:
    """Returns None if there is no such folder. It blocks while the folder's mount hangs."""
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return None
    start, home = Path(os.path.realpath(folder)), Path(os.path.realpath(os.path.expanduser("~")))
    for top in (start, *start.parents):
        if top == home != start:
            break  # A dotfiles repository in the home folder does not own the projects below it.
        link = _line(top / ".git")
        git = top / (link[8:] if link.startswith("gitdir: ") else ".git")
        if head := _line(git / "HEAD"):
            common = _line(git / "commondir")  # Only a worktree has this file.
            main = _main(Path(os.path.normpath(git / common))) if common else top
            same = str(main / start.relative_to(top))
            return Checkout(visible(main.name), _branch(head, git), "" if same == folder else same)
        if link:
            break
        if os.path.isdir(top / "objects") and (head := _line(top / "HEAD")):
            return Checkout(visible(_main(top).name), _branch(head, top))
    return Checkout()


def _main(git: Path) -> Path:
    """Returns the folder `shop` for `shop/.git`, `shop/.bare` or `shop.git`."""
    return git.parent if git.name in (".git", ".bare") else Path(str(git).removesuffix(".git"))


def _branch(head: str, git: Path) -> str:
    commit = head[:_SHORT_COMMIT] if re.fullmatch(r"[0-9a-f]{40,64}", head) else ""
    ref = _line(git / "rebase-merge" / "head-name") if commit else head
    # With reftable, HEAD holds only the placeholder `.invalid`, which the pattern rejects.
    named = re.fullmatch(r"(?:ref:\s*)?refs/heads/([^.\s]\S{0,254})\s*", ref)
    return visible(named[1]) if named else commit


def _line(path: Path) -> str:
    try:
        return files.read(path, _MAX_BYTES).decode("utf-8-sig", "surrogateescape").splitlines()[0]
    except (OSError, ValueError, IndexError):
        return ""
