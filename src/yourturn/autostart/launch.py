"""What is started at login."""

from collections.abc import Mapping
from typing import NamedTuple

# The plain log quotes agents, and what a login starts may have its output kept in a journal.
ARGUMENTS = ("run", "--json")


class Launch(NamedTuple):
    python: str
    variables: Mapping[str, str]

    @property
    def command(self) -> list[str]:
        # -P keeps the home folder, where a login starts it, off the import path.
        return [self.python, "-P", "-m", "yourturn", *ARGUMENTS]
