"""Which rows the dashboard lists, and where."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from yourturn.dashboard import lines
from yourturn.dashboard.order import GONE, Order, arrange
from yourturn.state.snapshot import SessionView
from yourturn.terms import NeedKind, State


def row(name, **fields):
    """A name in capitals is that of a session which has ended."""
    fields = {"alive": name.islower(), "place": name, "label": "idle", **fields}
    return SessionView("local", "claude", name, f"/{name}", State.IDLE, 0, **fields)


def arranged(names, before="", chosen=0, *, typed="", pinned=(), room=9):
    earlier = Order(list(map(row, before)), chosen, len(before))
    order = arrange(list(map(row, names)), typed, earlier, pinned, room)
    return "".join(each.session for each in order.rows[: order.shown]), order.row.session


def test_ended_sessions_come_last_and_are_folded_only_for_want_of_room():
    assert arranged("AbCd", room=4) == ("bdAC", "b")
    assert arranged("AbCd", room=3) == ("bd", "b")
    assert arranged("AbCd", room=1) == ("bd", "b")


def test_nothing_is_folded_while_an_ended_session_is_chosen_or_under_the_pointer():
    assert arranged("AbCd", "bdAC", 2, room=1) == ("bdAC", "A")
    assert arranged("AbCd", "bdAC", pinned=[3], room=1) == ("bdAC", "b")
    assert arranged("AC", room=1) == ("AC", "A")


def test_an_unread_need_keeps_an_ended_session_among_the_live():
    order = arrange([row("A", unread=True), row("B"), row("c")], "", Order(), (), 1)
    assert ([each.session for each in order.rows], order.folded) == (["A", "c", "B"], 1)


def test_a_chosen_session_that_goes_keeps_its_place_until_another_is_chosen():
    before = Order([row("a"), row("b", title="Secret"), row("c")], 1, 3)
    order = arrange([row("c"), row("a")], "", before, (), 9)
    assert (order.chosen, order.row.label, order.row.title) == (1, GONE, "")
    assert len(arrange([row("c"), row("a")], "", order._replace(chosen=0), (), 9).rows) == 2


def test_every_word_of_a_filter_must_fit_and_only_an_id_with_a_digit_is_sought():
    rows = [row("a", title="Cart total", branch="fix"), row("x", agent="Codex", title="Cart")]
    rows.append(rows[1]._replace(session="0f3e", title=""))

    def found(typed):
        return [each.session for each in arrange(rows, typed, Order(), (), 9).rows]

    assert [found(x) for x in ("CART", "cart FIX", "0F", "f3")] == [["a", "x"], ["a"], ["0f3e"], []]


_names = st.lists(st.sampled_from("abcdXYZ"), unique=True, min_size=1).map("".join)


@given(_names, _names, st.integers(0, 6), st.sampled_from(["", "a"]), st.integers(1, 7))
def test_whatever_changes_the_choice_and_the_rows_in_view_stay(before, after, at, typed, room):
    at, in_view = at % len(before), range(min(room, len(before)))
    shown, chosen = arranged(after, before, at, typed=typed, pinned=in_view, room=room)
    assert (shown[: len(in_view)], chosen) == (before[:room], before[at])
    assert chosen in shown
    assert len(shown) == len(set(shown))
    assert typed or set(filter(str.islower, after)) <= set(shown)


@given(st.text("a 界", max_size=200), st.integers(30, 130), st.booleans())
def test_a_row_keeps_its_size_whatever_it_says(text, width, is_chosen):
    fields = {"place": text, "title": text, "preview": text, "label": "needs approval"}
    view = row("a", need=NeedKind.APPROVAL, **fields)
    drawn = lines.row(view, width, 0, is_chosen=is_chosen)
    texts = ["".join(part for part, _ in line) for line in drawn]
    assert (len(texts), max(map(cell_len, texts))) == (lines.row_height(width), width)
    assert "needs approval" in texts[0] + texts[-2]
