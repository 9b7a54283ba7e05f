"""Results as a table, or as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from benchmarks.bench import Effort
from benchmarks.results import Result, Row

_HEADINGS = ("Transcripts", "Measurement", "Figure", "Floor", "Ratio", "Target", "", "The floor is")
_ALIGNMENTS = "><>>>><<"
_VERDICTS = {True: "met", False: "MISSED", None: ""}


def as_json(machine: Mapping[str, str], effort: Effort, results: Sequence[Result]) -> str:
    def fields(row: Row) -> dict[str, object]:
        return {**asdict(row), "ratio": row.ratio, "met": row.met}

    sizes = [{**asdict(result), "rows": list(map(fields, result.rows))} for result in results]
    return json.dumps({"machine": machine, "effort": asdict(effort), "results": sizes}, indent=2)


def as_table(machine: Mapping[str, str], effort: Effort, results: Sequence[Result]) -> str:
    lines = [f"{name}: {value}" for name, value in machine.items()]
    lines += [f"effort: {effort.rounds} starts, {effort.turns} turns, {effort.idle} s idle", ""]
    table = [_HEADINGS, *(_cells(result.size, row) for result in results for row in result.rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        columns = zip(cells, _ALIGNMENTS, widths, strict=True)
        lines.append("  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip())
    lines += [f"At {result.size:,}, {notice}" for result in results for notice in result.notices]
    return "\n".join(lines)


def _cells(size: int, row: Row) -> tuple[str, ...]:
    target = ""
    if row.target:
        target = f"<= {row.target.at_most:g}{'x' if row.target.of_ratio else ' ' + row.unit}"
    return (
        f"{size:,}",
        row.name,
        f"{_rounded(row.figure)} {row.unit}",
        f"{_rounded(row.floor)} {row.unit}",
        "-" if row.ratio is None else f"{row.ratio:.1f}x",
        target,
        _VERDICTS[row.met],
        row.floor_is,
    )


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
