"""Drops, retypes and garbles the fields of sound JSON."""

import re
from math import inf, nan
from typing import NamedTuple

from hypothesis import strategies as st

DROP = ...
TEXTS = [
    *("", " ", "-", "\0", "\ud83d", "\udcff", "a\r\nb", "\x1b]0;x\a", "\u202e", "[/b]<b>&{0}%s"),
    *("日本語 👩‍👩‍👧", "/", "\\", "C:\\Users\\Zoë\\", "..", "²", "null", "[]", '{"questions":7}'),
]
TIMES = ["0001-01-01T00:00+23:59", "1970-01-01", "2999-01-01", "9999-12-31T23:59-23:59"]
NUMBERS = [0, -1, 0.5, 2**31, 2**35 - 1, 2**44, 2**63, 10**400, 1e308, -1e308, inf, -inf, nan]
_SHAPES = [None, True, False, [], {}, [None], [[]], [{}], ["a"], {"type": []}, [{"text": 1}]]

# Repeated, to find work that grows faster than its input.
_long = st.sampled_from(["a", " ", "/a", "\\a", "\n ", "9", "<task-id>", "**"]).map(
    lambda unit: unit * 20_000
)
texts = st.sampled_from(TEXTS) | st.text(st.characters(), max_size=12) | _long
_times, _numbers = st.sampled_from(TIMES), st.sampled_from(NUMBERS)


class Damage(NamedTuple):
    name: str
    value: object

    def __repr__(self):
        return f"Damage({self.name!r}, {self.value!r:.80})"

    def done_to(self, node):
        """A copy, with every field of this name changed, however deep it lies."""
        if isinstance(node, list):
            return list(map(self.done_to, node))
        if not isinstance(node, dict):
            return node
        new = {k: self.value if k == self.name else self.done_to(v) for k, v in node.items()}
        return {name: value for name, value in new.items() if value is not DROP}


def damages(fields):
    """Odd values of a field's own kind get furthest, so they have their fair share."""
    by_kind = {
        _times: {n for n, v in fields if isinstance(v, str) and re.match(r"\d{4}-\d\d-\d\dT", v)},
        _numbers: {name for name, value in fields if isinstance(value, int | float)},
        texts: {name for name, value in fields if isinstance(value, str)},
        texts | _numbers | st.sampled_from([DROP, *_SHAPES]): {name for name, _ in fields},
    }
    return st.one_of(
        st.builds(Damage, st.sampled_from(sorted(names)), values)
        for values, names in by_kind.items()
        if names
    )


def fields_in(node):
    """Every name and value, at any depth."""
    if isinstance(node, dict):
        return [*node.items(), *fields_in(list(node.values()))]
    return [field for item in node for field in fields_in(item)] if isinstance(node, list) else []


@st.composite
def garbled(draw, data):
    """The bytes, with a stretch of them replaced."""
    start = draw(st.integers(0, 2**16)) % (len(data) + 1)
    return data[:start] + draw(st.binary(max_size=6)) + data[start + draw(st.integers(0, 40)) :]
