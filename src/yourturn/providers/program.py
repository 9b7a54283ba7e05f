"""What a command line says of an agent's process: that it is one, and in which role."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import pairwise, takewhile
from pathlib import PureWindowsPath

from msgspec import Struct

# WinGet keeps a release's own name, `codex-x86_64-pc-windows-msvc.exe` (openai/codex#11283).
_PLATFORM = re.compile(r"-(x86_64|aarch64|arm64|amd64|x64)(-.*)?$")


class Role(Enum):
    INTERACTIVE = auto()
    HEADLESS = auto()  # It runs one prompt, or is a subcommand that has no session.
    SERVER = auto()  # It runs sessions for an editor, an app or a browser, in any folder.
    DAEMON = auto()  # It runs the sessions that the agent's terminals show.


class Program(Struct, frozen=True):
    """How an agent's processes are recognized. If `name` is empty, none is searched for.

    The sets of roles hold options, which count in any position, and subcommands.
    """

    name: str = ""
    package: str = ""  # The name of its npm package, if that and its script differ from `name`.
    editor: str = ""  # The name of an editor whose own sessions look just like a terminal's.
    headless: frozenset[str] = frozenset()
    server: frozenset[str] = frozenset()
    daemon: frozenset[str] = frozenset()
    standalone: frozenset[str] = frozenset()  # With one of these, a terminal uses no daemon.
    # True if each of a daemon's terminals draws every turn, so its output does not show its own.
    draws_all_turns: bool = False
    # Environment variables that the agent sets for the commands that it runs.
    child_variables: frozenset[str] = frozenset()
    # Options whose value must not be mistaken for a subcommand.
    takes_name: frozenset[str] = frozenset()
    takes_folder: frozenset[str] = frozenset()  # Options that name the project.

    def is_among(self, words: Iterable[str]) -> bool:
        names = [name for name in (self.name, self.package, self.editor) if name]
        return any(is_called(word, name) for word in words for name in names)

    def role(self, argv: Sequence[str]) -> Role:
        words = set(self._keywords(argv))
        roles = {Role.DAEMON: self.daemon, Role.SERVER: self.server, Role.HEADLESS: self.headless}
        return next((role for role, signs in roles.items() if words & signs), Role.INTERACTIVE)

    def is_standalone(self, argv: Sequence[str]) -> bool:
        return not self.standalone.isdisjoint(self._keywords(argv))

    def folders(self, argv: Sequence[str]) -> list[str]:
        """Returns the folders in which the process may work, relative to its current folder."""
        return [".", *(folder for option, folder in pairwise(argv) if option in self.takes_folder)]

    def _keywords(self, argv: Sequence[str]) -> Iterable[str]:
        """Yields the options, and each word that could be the subcommand."""
        # An interpreter's own options may come before the program's name.
        start = next((n for n, word in enumerate(argv) if self.is_among([word])), 0)
        may_be_subcommand = True
        for before, word in pairwise(takewhile(lambda word: word != "--", argv[start:])):
            if before in self.takes_name or before in self.takes_folder:
                continue
            if word.startswith("-"):
                yield word.partition("=")[0]
            elif may_be_subcommand:
                yield word
                # After an option, the word may have been that option's value.
                may_be_subcommand = before.startswith("-") and "=" not in before


def is_called(path: str, program: str) -> bool:
    """Whether `path` runs `program`, going by the name of the file or of its npm package.

    The package counts because npm's shims on Windows run its `cli.js`.
    """
    if (program := program.casefold()) not in (path := path.casefold()):
        return False
    file = PureWindowsPath(path)  # It splits at either slash.
    _, inside, below = file.as_posix().rpartition("/node_modules/")
    package = re.sub(r"^@[^/]+/", "", below).partition("/")[0] if inside else None
    # A launcher may run the real binary under a name that begins with a dot.
    own = _PLATFORM.sub("", file.stem.lstrip("."))
    # Claude Code's installer keeps each release as `claude/versions/2.1.358`.
    versioned = file.parent.parent.name if file.parent.name == "versions" else None
    return program in (own, package, versioned)
