"""What SESSION means."""

import pytest

from yourturn.cli.sessions import named, pick
from yourturn.errors import Refusal
from yourturn.state.snapshot import SessionView
from yourturn.terms import NeedKind, State


def row(session, project, need=None, **more):
    return SessionView("local", "claude", session, project, State.IDLE, 0, need=need, **more)


ROWS = [
    row("ac01", "/code/shop", repo="shop"),
    row("beef02", "/trees/fix-tax", NeedKind.FINISHED, repo="shop"),
    row("03", "/code/acme-api", NeedKind.APPROVAL),
    row("04", "/code/acme-web", NeedKind.APPROVAL),
    row("05", "/code/acme"),
    row("06", r"C:\code\Beefy"),
]


@pytest.mark.parametrize(
    ("name", "sessions"),
    [
        ("shop", ["beef02"]),  # Its worktree is the one that waits.
        ("sho", ["beef02"]),
        ("/code/shop/", ["ac01"]),
        ("fix", ["beef02"]),
        ("acme", ["05"]),  # A whole name comes before the start of others.
        ("ACME-A", ["03"]),
        ("ac", ["03", "04"]),
        ("ac0", ["ac01"]),
        ("beef", ["beef02"]),
        ("bee", ["06"]),
        ("local:acme-w", ["04"]),
    ],
)
def test_a_name_means(name, sessions):
    assert [each.session for each in named(ROWS, name)] == sessions


@pytest.mark.parametrize("name", ["", "/", "/code", "tax"])
def test_what_begins_no_name_is_refused(name):
    with pytest.raises(Refusal, match="no session matches"):
        named(ROWS, name)


def test_a_session_that_has_been_read_gives_way_to_one_that_is_blocked():
    read = row("01", "/code/shop", NeedKind.FINISHED)
    blocked = row("02", "/code/shop", NeedKind.APPROVAL, blocked=True)
    assert (pick([read, blocked], "shop"), named([read, blocked], "shop")) == (
        blocked,
        [read, blocked],
    )


@pytest.mark.parametrize("name", ["shop/rounding on box", "box:shop", "box:~/code/shop", "box:07"])
def test_a_worktree_on_a_host_has_every_name_that_is_shown(name):
    far = row("07", "/trees/rounding", repo="shop", main_path="/home/me/code/shop", home="/home/me")
    assert named([*ROWS, far := far._replace(host="box")], name) == [far]
