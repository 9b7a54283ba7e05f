"""Whether what the monitor holds stays flat."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from yourturn.leases.engine import MAX_REMEMBERED

FEWEST_SAMPLES = 12


class Sample(NamedTuple):
    leases: int  # How many the monitor has had so far, in all its lives.
    memory: int  # Resident, in KiB.
    files: int
    threads: int
    ledger: int  # With its log, in KiB.


class Growth(NamedTuple):
    what: str
    before: int
    after: int
    allowed: int

    @property
    def is_flat(self) -> bool:
        return self.after - self.before <= self.allowed


def compare(samples: Sequence[Sample]) -> list[Growth]:
    """The middle third of one life against its last. The first is for warming up."""
    third = len(samples) // 3
    before, after = _typical(samples[third:-third]), _typical(samples[-third:])
    # Until the cap on remembered leases is reached, each takes room, and the ledger's log grows.
    filling = before.leases < MAX_REMEMBERED * 1.1
    leases = (after.leases - before.leases) * filling
    return [
        Growth("memory, KiB", before.memory, after.memory, 2048 + 2 * leases),
        Growth("open files", before.files, after.files, 2),
        Growth("threads", before.threads, after.threads, 1),
        Growth("ledger, KiB", before.ledger, after.ledger, 512 + leases + 4096 * filling),
    ]


def _typical(samples: Sequence[Sample]) -> Sample:
    """Probes come and go with their pipes and threads. A leak of either raises the least count."""
    leases, memory, files, threads, ledger = zip(*samples, strict=True)
    return Sample(
        median_low(leases), median_low(memory), min(files), min(threads), median_low(ledger)
    )
