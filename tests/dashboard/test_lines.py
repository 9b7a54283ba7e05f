"""What a row and a heading say when there is little room."""

from yourturn.dashboard import lines
from yourturn.state.snapshot import SessionView
from yourturn.terms import NeedKind, State

ROW = SessionView("local", "claude", "a", "/a", State.WAITING, 0, "Claude Code", unread=True)


def words(drawn):
    return [" ".join("".join(text for text, _ in line).split()) for line in drawn]


def test_in_a_sidebar_the_state_gives_way_to_the_projects_name():
    row = ROW._replace(need=NeedKind.APPROVAL, label="needs approval", preview="ls", muted=True)
    assert words(lines.row(row._replace(place="api"), 39, 0, is_chosen=False)) == [
        "◆ api needs approval (muted) <1m",
        "Claude Code",
        "ls",
    ]
    assert words(lines.row(row._replace(place="payments on build"), 39, 0, is_chosen=False)) == [
        "◆ payments on build <1m",
        "needs approval (muted) · Claude C…",
        "ls",
    ]


def test_a_heading_says_when_a_limit_resets():
    detail = "Limit reached, resets at 14:00, and it will resume by itself."
    row = ROW._replace(need=NeedKind.ERROR, preview="API Error: 429", detail=detail)
    assert detail in " ".join(words(lines.heading(row, "", 36, 0)))
