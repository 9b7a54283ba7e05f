"""Reading whole lines from a file that grows in any way at all."""

import json
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from yourturn.scan import lines
from yourturn.scan.lines import Cursor, Skipped


def read(cursor, path):
    with path.open("rb", buffering=0) as file:
        return list(cursor.records(file, path.stat().st_size))


@given(st.lists(st.text(max_size=20), max_size=8), st.lists(st.integers(0, 400), max_size=6))
def test_records_come_whole_and_once_however_they_are_written(tmp_path_factory, texts, cuts):
    path = tmp_path_factory.getbasetemp() / "chunks.jsonl"
    records = [{"text": text} for text in texts]
    data = "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records).encode()
    cursor, seen = Cursor(Skipped()), []
    for cut in [*sorted(cuts), len(data)]:
        path.write_bytes(data[:cut])
        seen += read(cursor, path)
    assert seen == records


def test_a_cursor_begun_on_a_line_keeps_it_and_one_begun_inside_drops_it(tmp_path):
    (path := tmp_path / "f").write_bytes(b'{"n":1}\n{"n":2}\n{"n":3}\n')
    assert read(Cursor(Skipped(), 8), path) == [{"n": 2}, {"n": 3}]
    assert read(Cursor(Skipped(), 9), path) == [{"n": 3}]


def test_files_as_other_tools_save_them_read_the_same(tmp_path):
    (path := tmp_path / "f").write_bytes(b'\xef\xbb\xbf{"n":1}\r\n\r\n  {"n":"\\ud83d \xff"} \r\n')
    skipped = Skipped()
    assert read(Cursor(skipped), path) == [{"n": 1}, {"n": "\ud83d \ufffd"}]
    assert not skipped


def test_what_is_no_record_is_counted_and_passed_over(tmp_path):
    junk = [b"{broken", b"[1]", b"null", b"[" * 100_000, b"\0" * 50, b'{"n":' + b"9" * 9999 + b"}"]
    (path := tmp_path / "f").write_bytes(b"\n".join([*junk, b'{"n":1}\n']))
    skipped = Skipped()
    assert read(Cursor(skipped), path) == [{"n": 1}]
    assert skipped.total() == len(junk)


def test_an_oversized_line_is_never_held_in_memory(tmp_path):
    with (path := tmp_path / "f").open("wb") as file:
        file.seek(3 * lines.MAX_LINE_BYTES)
        file.write(b'\n{"n":1}\n')
    skipped = Skipped()
    tracemalloc.start()
    try:
        assert read(Cursor(skipped), path) == [{"n": 1}]
        assert tracemalloc.get_traced_memory()[1] < lines.MAX_LINE_BYTES
    finally:
        tracemalloc.stop()
    assert skipped == {"a line over 16 MiB": 1}


def test_the_count_of_faults_stays_small():
    skipped = Skipped()
    for number in range(1000):
        skipped.add(f"unknown record {number}")
    assert (skipped.total(), len(skipped)) == (1000, 33)
