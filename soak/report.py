"""A run as a table, and whether it passed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from soak import growth
from soak.oracle import FAULTS, Violation, ViolationKind
from soak.record import ALERTS, Record
from soak.run import Plan, Result

_MAX_LISTED = 8  # Faults of each kind.
_NEAR = 3.0  # Seconds around a need in which a disruption is reported with it.


def has_passed(plan: Plan, result: Result, violations: Sequence[Violation]) -> bool:
    return (
        result.turns >= plan.turns
        and len(result.samples) >= growth.FEWEST_SAMPLES
        and all(each.is_flat for each in growth.compare(result.samples))
        and not any(violation.verdict in FAULTS for violation in violations)
    )


def table(plan: Plan, result: Result, violations: Sequence[Violation]) -> Iterator[str]:
    record = result.record
    size = f"{result.turns} turns, {plan.sessions} sessions"
    yield f"{size}, seed {plan.seed}, {result.seconds:.0f} s"
    yield ""
    yield from (_row(name, count) for name, count in sorted(result.tally.items()))
    yield ""
    yield _row("", "events", "screen")
    yield _row("alerts", sum(event.name in ALERTS for event in record.events), len(record.periods))
    interruptions = sum(event.name == "delivered" for event in record.events)
    yield _row("interruptions", interruptions, len(record.sounds))
    counts = Counter((violation.verdict, violation.on_screen) for violation in violations)
    yield from (_row(fault, counts[fault, False], counts[fault, True]) for fault in FAULTS)
    yield ""
    yield "allowed misses, each seen in status or on a soundless card"
    yield from (_row(each, counts[each, False]) for each in ViolationKind if each not in FAULTS)
    if len(result.samples) >= growth.FEWEST_SAMPLES:
        leases = result.samples[-1].leases - result.samples[0].leases
        yield ""
        yield _row(f"{leases} leases without a kill", "middle", "end", "may add")
        for each in growth.compare(result.samples):
            yield _row(*each) + ("" if each.is_flat else "  grows")


def faults(result: Result, violations: Sequence[Violation]) -> Iterator[str]:
    """Describes the first few faults, each with its events."""
    for fault in FAULTS:
        for violation in [each for each in violations if each.verdict is fault][:_MAX_LISTED]:
            yield f"{fault}: {violation.subject}: {violation.why}"
            for subject in filter(None, (violation.subject, violation.witness)):
                yield from _story(result.record, subject)


def _story(record: Record, subject: str) -> Iterator[str]:
    """Times count from the start."""
    start = record.monitor_runs[0].ready
    if need := record.needs.get(subject):
        ending = "killed" if need.killed else "answered"
        yield (
            f"  {need.project} {'blocked' if need.blocks else 'finished'} at "
            f"{need.arose - start:.3f}, {ending} at {need.ended - start:.3f}"
        )
        for name, began, ended in record.disruptions:
            if need.arose - _NEAR < ended and began < need.ended + _NEAR:
                yield f"  {began - start:.3f} to {ended - start:.3f}: {name}"
    for event in [e for e in record.events if subject in (e.lease, e.card)][:12]:
        yield (
            f"  {event.decided - start:.3f} (heard {event.received - start:.3f}, "
            f"clock {event.wall_time - event.decided:+.0f}, life {event.monitor_run}) "
            f"{event.lease} {event.name} {event.reason}"
        )


def _row(name: str, *cells: object) -> str:
    return f"{name:<36}" + "".join(f"{cell:>9}" for cell in cells)
