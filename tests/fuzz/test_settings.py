"""Any settings file is taken or refused, quickly, and a refusal is safe to print."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from tests.fuzz.damage import garbled, texts
from tests.fuzz.effort import examples, quickly
from yourturn import settings
from yourturn.errors import UserError
from yourturn.settings.fallback import load_with_fallback
from yourturn.text import visible

SOUND = b"""[alerts]
delay = "1.5s"  # Or seconds.
quiet_hours = ["22:00-07:30"]
[folders]
claude = ['~/work']
[[hosts]]
name = "box"
command = "docker exec -i 'my box'"
"""
_KEYS = {
    f"[[{name}]]" if name in settings.MAX_ENTRIES else f"[{name}]": list(keys)
    for name, keys in settings.TABLES.items()
}
_NEARLY_RIGHT = [
    *("20m", "1e9d", "٣s", "24:00-0:00", "~", "~nobody/x", "~\0", "'", "at line 99", "\u0131sland"),
    *("\u00a0", "https://[/a", "https://a:99999/b", "https://ü/b", "a://", "-x"),
]
_BARE = [
    *("true", "0", "-1", "1e999", "nan", "9" * 5000, "0x" + "f" * 5000, "1979-05-27", "07:32:00"),
    *("{}", "[" * 400 + "]" * 400, "[" * 5000, "{a" + ".a" * 1500 + "=1}", '"', "'''", ""),
]
_quoted = (st.sampled_from(_NEARLY_RIGHT) | texts).map(json.dumps)
_single = _quoted | st.sampled_from(_BARE)
_values = _single | st.lists(_single, max_size=3).map(lambda items: f"[{', '.join(items)}]")


@st.composite
def _tables(draw):
    heading = draw(st.sampled_from(sorted(_KEYS)) | _quoted.map("[{}]".format))
    keys = st.sampled_from(_KEYS[heading]) if heading in _KEYS else _quoted
    pairs = draw(st.lists(st.tuples(keys, _values), min_size=1, max_size=2))
    return "\n".join([heading, *(f"{key} = {value}" for key, value in pairs)])


_written = st.lists(_tables(), min_size=1, max_size=2).map("\n".join)


@examples(150)
@given((_written | _written.map(lambda text: f"{text}\n{text}")).map(str.encode) | garbled(SOUND))
@example(content=b"[[hosts]]\nname = [0x" + b"f" * 5000 + b"]")
def test_a_file_is_taken_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(content)
    with quickly():
        try:
            alerts, message = settings.load(path).alerts, ""
        except UserError as refusal:
            alerts, message = None, str(refusal).replace("\n", " ")
    result, mistakes, _ = load_with_fallback(path)
    assert (bool(mistakes), result.alerts.delay < result.alerts.fresh_for) == (not alerts, True)
    if alerts:
        assert 0 <= alerts.delay < alerts.fresh_for
        assert alerts.surface in ("auto", "notifications", "island")
    else:
        assert message == visible(message)
        assert message.startswith(str(path))
        assert len(message) < len(str(path)) + 600
