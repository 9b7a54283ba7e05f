"""What SESSION means."""

import sys

import pytest

from yourturn.cli.mute import _mutes_of
from yourturn.cli.parser import joined
from yourturn.cli.sessions import named, pick
from yourturn.errors import UserError
from yourturn.state.snapshot import SessionView, Snapshot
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
        ("code/acme", ["05"]),
        ("code/shop", ["ac01"]),
        ("trees/fix-tax", ["beef02"]),
        ("code/beefy", ["06"]),
    ],
)
def test_a_name_means(name, sessions):
    assert [each.session for each in named(ROWS, name)] == sessions


@pytest.mark.parametrize("name", ["", "/", "/code", "tax", "ode/acme", "box:code/acme"])
def test_what_begins_no_name_is_refused(name):
    with pytest.raises(UserError, match="no session matches"):
        named(ROWS, name)


def test_a_session_that_has_been_read_gives_way_to_one_that_is_blocked():
    read = row("01", "/code/shop", NeedKind.FINISHED)
    blocked = row("02", "/code/shop", NeedKind.APPROVAL, blocked=True)
    assert (pick([read, blocked], "shop"), named([read, blocked], "shop")) == (
        blocked,
        [read, blocked],
    )


@pytest.mark.parametrize(
    "name", ["shop/rounding on box", "box:shop", "box:~/code/shop", "box:07", "box:code/shop"]
)
def test_a_worktree_on_a_host_has_every_name_that_is_shown(name):
    far = row("07", "/trees/rounding", repo="shop", main_path="/home/me/code/shop", home="/home/me")
    assert named([*ROWS, far := far._replace(host="box")], name) == [far]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("name", ["~/link", "./link", "../{folder}/code/client"])
def test_a_link_and_a_path_from_here_name_a_session(tmp_path, monkeypatch, name):
    (project := tmp_path / "code/client").mkdir(parents=True)
    (tmp_path / "link").symlink_to(project)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    rows = [*ROWS, row("08", str(project.resolve()))]
    assert named(rows, name.format(folder=tmp_path.name)) == rows[-1:]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mute etl on build 1h", ["mute", "etl on build", "1h"]),
        ("unmute --project etl on build", ["unmute", "--project", "etl on build"]),
        ("open etl on build --json", ["open", "etl on build", "--json"]),
        ("open --json on --dry-run", None),
        ("mute --project on 1h", None),
        ("mute on", None),
        ("autostart x on y", None),
    ],
)
def test_a_project_on_a_host_needs_no_quotes(typed, meant):
    assert joined(typed.split()) == (meant or typed.split())


@pytest.mark.parametrize(
    ("mute", "typed", "is_own"),
    [
        ("/work/code/shop", "shop", True),
        ("shop", "/work/code/shop", True),
        ("cart", "shop", True),
        ("shop/cart", "cart", True),
        ("plain", "code", True),
        ("etl on box", "box:etl", True),
        ("sh*", "sh*", True),
        ("shop", "shop/cart", False),
        ("/work", "code", False),
        ("plain", "src", False),
        ("code", "/work/code/unlisted", False),
        ("sh*", "shop", False),
        ("etl", "box:etl", False),
    ],
)
def test_a_mute_is_a_projects_own_only_if_it_holds_no_other(mute, typed, is_own):
    rows = [
        row("01", "/work/trees/cart", repo="shop", main_path="/work/code/shop"),
        row("02", "/work/code/plain/src"),
        row("03", "/work/code/etl"),
        row("04", "/srv/etl")._replace(host="box"),
    ]
    found = _mutes_of(typed, Snapshot(rows, muted_projects={mute: None}))
    assert found == (([mute], []) if is_own else ([], [mute]))
