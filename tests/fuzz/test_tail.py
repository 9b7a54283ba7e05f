"""However a transcript is appended to, cut and rewritten, following it equals reading it afresh."""

import itertools
import json
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.effort import examples
from yourturn.providers.contract import Transcripts
from yourturn.scan import lines, readers
from yourturn.scan.lines import Skipped
from yourturn.scan.readers import Tail

NOW = 1_800_000_000.0


class Turn(NamedTuple):
    """Every record since the last prompt, so that none can be lost or doubled unseen."""

    serials: tuple[int, ...] = ()
    has_turn_start: bool = False
    active_at: float = 0.0


def fold(old, record):
    if record["prompt"]:
        return Turn((record["serial"],), True, record["serial"])
    return Turn((*old.serials, record["serial"]), old.has_turn_start, record["serial"])


def by_definition(content):
    turn = Turn()
    for line in content.split(b"\n")[:-1]:
        try:
            turn = fold(turn, json.loads(line))
        except ValueError:
            continue
    return turn


_record = st.tuples(st.booleans(), st.integers(0, 120), st.sampled_from(["\n", "\r\n", "\n\n", ""]))
_change = st.tuples(
    st.sampled_from(["append", "append", "cut", "rewrite", "replace"]),
    st.lists(_record, max_size=5),
    st.floats(0, 1),  # Where a cut falls, or where a write is caught half done.
    st.booleans(),  # Whether the tail gets to look before the next change.
)


@pytest.fixture(autouse=True)
def _windows_that_small_files_cross(monkeypatch):
    monkeypatch.setattr(readers, "_WINDOWS", (32, 128, 512, 2**12, 2**20))
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 100)


@examples(100)
@given(st.lists(_change, max_size=12))
def test_a_tail_agrees_with_a_fresh_read(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "followed.jsonl"
    content, serials = b"", itertools.count(1)
    followed = Tail(str(path), Transcripts("", None), fold, Turn(), Skipped())

    def check(written):
        path.write_bytes(written)
        fresh = Tail(str(path), Transcripts("", None), fold, Turn(), Skipped())
        followed.read(NOW)
        fresh.read(NOW)
        assert followed.digest == fresh.digest == by_definition(written)

    def line(prompt, length, ending):
        serial = next(serials)
        record = {"serial": serial, "prompt": prompt, "text": f"{serial}é" * length}
        return (json.dumps(record, ensure_ascii=False) + ending).encode()

    for how, records, fraction, looks in changes:
        if how == "replace":
            path.unlink(missing_ok=True)
        kept = {"append": len(content), "cut": int(fraction * len(content))}.get(how, 0)
        added = b"".join(itertools.starmap(line, records))
        content = content[:kept] + added
        if looks:
            check(content[: kept + int(fraction * len(added))])
    check(content)
