"""Lists the local sources, including agents' side channels, which no pure provider can read."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.sources import Source
from yourturn.sources.codex_daemon import diagnosis
from yourturn.sources.codex_daemon.source import CodexApprovals
from yourturn.sources.reports import Reports
from yourturn.sources.repositories import Repositories
from yourturn.sources.statuslines import StatusLines


class SideChannel(NamedTuple):
    # Creates the source. The path is a folder for the source's own files.
    source: Callable[[Path, Notices, Callable[[], None]], Source]
    # Takes an agent's folder and its sessions. Returns whether the channel works, and a message.
    diagnose: Callable[[str, list[Session]], tuple[bool, str]]


SIDE_CHANNELS = {"codex": SideChannel(CodexApprovals, diagnosis.check)}  # By provider.


def local_sources(
    paths: Paths, notes: Path, notices: Notices, wake: Callable[[], None]
) -> list[Source]:
    """Returns the sources for this machine's sessions. Later ones override earlier ones."""
    channels = [channel.source(notes, notices, wake) for channel in SIDE_CHANNELS.values()]
    return [Reports(paths.reports), StatusLines(paths.statuslines), *channels, Repositories(wake)]
