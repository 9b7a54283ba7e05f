"""Whatever an agent writes is passed over, or gives a session that can be shown."""

import contextlib
import functools
import json
import re
import sqlite3
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.damage import damages, fields_in, garbled
from tests.fuzz.downstream import survive
from tests.fuzz.effort import examples, quickly
from tests.support.tapes import TAPES, Actor, agents_in, load
from tests.support.world import World
from yourturn import providers
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Evidence
from yourturn.providers.records import WRITTEN, NotUnderstoodError, Written
from yourturn.scan.readers import is_document
from yourturn.scan.sql import Reader

each_provider = pytest.mark.parametrize("name", PROVIDERS)
# Most fields of a record are never read, and damage to those would be wasted.
_READ = {
    word
    for source in Path(providers.__file__).parent.rglob("*.py")
    for word in re.findall(r'"([\w.$]+)"', source.read_text(encoding="utf-8"))
}


def tapes_of(name):
    return [tape for tape in TAPES if tape.parent.name == name]


def fields_read(records):
    return [(name, value) for name, value in fields_in(records) if name in _READ]


def records_in(text):
    return [json.loads(line) for line in text.split("\n") if line]


@functools.cache
def histories(tape):
    """Each as the session, its parent, and the records that the scanner would fold."""
    provider, (header, steps) = PROVIDERS[tape.parent.name], load(tape)
    if queries := [step for step in steps if step["op"] == "sql"]:
        return list(_states_of_database(provider.transcripts, queries))
    kept, found = provider.transcripts, defaultdict(list)
    for step in (step for step in steps if step.get("text")):
        if match := kept.pattern.fullmatch(step["path"].partition(f"/{kept.folder}/")[2]):
            names, is_whole = match.groupdict(), is_document(kept, step["path"])
            records = (
                kept.records(json.loads(step["text"])) if is_whole else records_in(step["text"])
            )
            added = {WRITTEN: Written(header["epoch"] + step["t"], 0)} if kept.undated else {}
            history = found[names.get("session", match[0]), names.get("parent")]
            history += [record | added for record in records]
    return [(*names, records) for names, records in found.items() if records]


def _states_of_database(kept, steps):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        reader, every = Reader(database, kept.tables), {"since": 0, "kept": ""}
        database.set_authorizer(None)  # The tape writes through the same connection.
        for step in steps:
            database.execute(step["statement"], step["params"])
            for layout in kept.layouts:
                with contextlib.suppress(sqlite3.OperationalError):  # Until its tables are made.
                    for session, *_ in reader.rows(layout.sessions, **every):
                        found = (
                            reader.records(q, session=session, **every) for q in layout.records
                        )
                        yield session, None, [record for rows in found for record in rows]


@each_provider
@examples(25)
@given(data=st.data())
def test_damaged_and_disordered_records(name, data):
    provider, tape = PROVIDERS[name], data.draw(st.sampled_from(tapes_of(name)))
    found = histories(tape)
    session, parent, records = found[data.draw(st.integers(0, len(found) - 1))]
    places = st.integers(0, len(records) - 1)
    for damage, start in data.draw(
        st.lists(st.tuples(damages(fields_read(records)), places), min_size=1, max_size=3)
    ):
        records = records[:start] + damage.done_to(records[start:])
    for source, target in data.draw(st.lists(st.tuples(places, places), max_size=2)):
        records.insert(target, records.pop(source))

    digest, seen = provider.begin(session, parent), {}
    with quickly():
        for record in records:
            with contextlib.suppress(NotUnderstoodError):
                digest = provider.fold(digest, record)
            if finalized := provider.finalize(Evidence(session, digest)):
                assert bool(finalized.need) == (finalized.state == "waiting")
                seen[finalized.state, finalized.need and finalized.need.kind] = finalized
        survive(seen.values())


@each_provider
@examples(3)
@given(data=st.data())
def test_damage_to_any_of_its_files(tmp_path_factory, name, data):
    """This reaches registries, sidecars, titles and rows too, through the real scanner."""
    header, steps = load(data.draw(st.sampled_from(tapes_of(name))))
    home, seen = tmp_path_factory.mktemp("home"), {}
    with World(home, agents_in(steps), now=header["epoch"], polling=False) as world:
        actor = world.enter_context(contextlib.closing(Actor(home)))
        least = min(6, len(steps))
        chosen = data.draw(st.sets(st.integers(0, len(steps) - 1), min_size=least, max_size=12))
        for number, step in enumerate(steps):
            world.run_until(header["epoch"] + step["t"])
            path = None
            if step["op"] == "sql" and number in chosen:
                spoilt = step | {"params": [_spoilt_cell(data, cell) for cell in step["params"]]}
                with contextlib.suppress(sqlite3.OperationalError):  # Kilo's tables want JSON.
                    path = actor.act(spoilt, world.now)
            if path := path or actor.act(step, world.now):
                if step.get("text") and number in chosen:
                    _spoil_end_of(path, data, step)
                with quickly():
                    world.hint(path)
            seen |= {(s.id, s.state): s for s in world.tracker.sessions.values()}
        # Damage that costs a whole session is rightly told. Nothing else may go wrong.
        assert [each for each in world.messages if "is in use, but" not in each] == []
    survive(seen.values())


def _spoil_end_of(path, data, step):
    content = path.read_bytes()
    start = len(content) - len(step["text"].encode()) if step["op"] == "append" else 0
    path.write_bytes(content[:start] + _spoilt(data, content[start:], path.suffix == ".jsonl"))


def _spoilt_cell(data, cell):
    is_json = isinstance(cell, str) and cell.startswith("{")
    return _spoilt(data, cell.encode(), False).decode(errors="replace") if is_json else cell


def _spoilt(data, content, by_line):
    with contextlib.suppress(ValueError):  # Not every file is JSON.
        records = records_in(content.decode()) if by_line else [json.loads(content)]
        if (fields := fields_read(records)) and data.draw(st.integers(0, 4)) < 4:
            records = data.draw(damages(fields)).done_to(records)
            return "".join(json.dumps(record) + "\n" for record in records).encode()
    return data.draw(garbled(content))
