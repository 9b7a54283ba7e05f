"""Which sources and sinks a monitor has."""

from __future__ import annotations

from collections.abc import Callable

from yourturn.ledger import Ledger
from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.sinks import Request, Sink
from yourturn.sinks.desktop import DesktopSink
from yourturn.sources import Source
from yourturn.sources.codex_daemon import CodexApprovals
from yourturn.sources.reports import Reports


def local_sources(paths: Paths, notices: Notices, wake: Callable[[], None]) -> list[Source]:
    """What this machine knows of its own sessions. Later ones amend earlier ones."""
    return [Reports(paths.reports), CodexApprovals(paths, notices, wake)]


def sources(
    paths: Paths, ledger: Ledger, notices: Notices, wake: Callable[[], None]
) -> list[Source]:
    return local_sources(paths, notices, wake)


def sinks(
    paths: Paths, ledger: Ledger, notices: Notices, obey: Callable[[Request], None]
) -> list[Sink]:
    return [DesktopSink(paths, ledger, notices, obey)]
