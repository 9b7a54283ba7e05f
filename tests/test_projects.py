"""One way to name a project."""

import pytest

from yourturn.projects import Project, covers, exact_name, short_name
from yourturn.text import abridged


@pytest.mark.parametrize(
    ("pattern", "project", "covered"),
    [
        ("shop", "/code/shop", True),
        ("shop/", "/code/shop/api", True),
        ("SHOP", "C:\\Code\\Shop", True),
        ("shop", "/code/shopping", False),
        ("sh?p*", "/code/shopping", True),
        ("code*shop", "/code/shop", False),
        ("*", "", False),
        ("/code/scratch-*", "/code/scratch-1/deep", True),
        ("/code/shop/", "/code/shop", True),
        ("/code/shop", "/code/shopping", False),
        ("/code/shop", "/code", False),
        ("/shop", "/code/shop", False),
        ("/", "/code/shop", True),
        ("c:\\code", "C:/Code/shop", True),
        ("/code/[id]", "/code/[id]", True),
        ("sh[aeiou]p-[0-9]", "/code/shop-1", True),
        ("s??p", "/code/shop", True),
        ("my shop*", "/code/my shop 2", True),
    ],
)
def test_what_a_project_pattern_covers(pattern, project, covered):
    assert covers(pattern, Project(project)) is covered


WORKTREE = Project(
    "/tmp/trees/rounding", repo="shop", main_path="/data/me/code/shop", home="/data/me"
)
REMOTE = Project("/srv/u/me/etl", "devbox", home="/srv/u/me")
AT_HOME = Project("/data/me", repo="me", home="/data/me")


@pytest.mark.parametrize(
    ("name", "project"),
    [
        *(
            (name, WORKTREE)
            for name in ("shop", "rounding", "shop/rounding", "local:shop/rounding")
        ),
        *(
            (name, WORKTREE)
            for name in ("/data/me/code/shop", "/data/me/code", "code/shop", "code")
        ),
        *((name, REMOTE) for name in ("etl", "devbox:etl", "ETL on DevBox", "devbox:~/etl")),
        ("devbox:/srv/u/me/etl", REMOTE),
        ("home", Project("/home/dev/code/home")),
        ("dev", Project("/home/dev/code/dev/api")),
        ("*", AT_HOME),
        ("/data/me", WORKTREE),
        ("no project", Project("")),
        ("caf\N{LATIN SMALL LETTER E WITH ACUTE}", Project("/code/cafe\N{COMBINING ACUTE ACCENT}")),
        ("CAFE\N{COMBINING ACUTE ACCENT}", Project("/code/caf\N{LATIN SMALL LETTER E WITH ACUTE}")),
        ("my shop", Project("/code/my\N{NO-BREAK SPACE}shop")),
        ("my\N{NO-BREAK SPACE}shop", Project("/code/my  shop")),
        (abridged("a-very-long-name-indeed", 12), Project("/code/a-very-long-name-indeed")),
    ],
)
def test_whatever_a_surface_shows_names_the_project(name, project):
    assert covers(name, project)


@pytest.mark.parametrize(
    ("name", "project"),
    [
        *((name, Project("/home/dev/code/shop")) for name in ("home", "dev", "h*", "d?v")),
        *((name, Project("C:\\Users\\Dev\\shop")) for name in ("users", "dev", "c:")),
        *((name, WORKTREE) for name in ("data", "me", "devbox:shop", "blog/rounding")),
        *((name, REMOTE) for name in ("me", "srv", "local:etl", "etl on build")),
        ("me", AT_HOME),
        ("home", Project("/home", home="/home/dev")),
    ],
)
def test_a_bare_name_is_never_the_home_folder_or_above_and_a_host_must_fit(name, project):
    assert not covers(name, project)


@pytest.mark.parametrize(
    "project", [WORKTREE, REMOTE, AT_HOME, Project("/"), Project(""), Project("/code/[id]")]
)
def test_the_name_for_a_mute_covers_that_project_and_no_other(project):
    others = [Project("/data/me/blog", home="/data/me"), REMOTE._replace(host="build")]
    assert [covers(exact_name(project), each) for each in (project, *others)] == [
        True,
        False,
        False,
    ]


def test_the_home_folder_is_not_shown_by_a_name_that_would_not_match_it():
    assert [short_name(path, "me", "/data/me") for path in ("/data/me", "/data")] == ["~", "/data"]
