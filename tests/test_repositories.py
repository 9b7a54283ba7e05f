"""A session's repository and branch, from folders that real git has made."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.waiting import until
from tests.support.world import World
from yourturn.model import Session
from yourturn.sources import repositories
from yourturn.sources.repositories import Repositories
from yourturn.system.git import checkout_of
from yourturn.terms import Instant, State


def git(folder, *arguments):
    settings = ["user.name=A", "user.email=a@example.org", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    clean = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    run = subprocess.run(
        ["git", *options, *arguments], cwd=folder, env=clean, check=True, capture_output=True
    )
    return run.stdout.decode().strip()


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init", "-b", "main", "shop")
    git(tmp_path / "shop", "commit", "--allow-empty", "-m", "First")
    return tmp_path / "shop"


@pytest.mark.programs
class TestRealRepositories:
    def test_a_subfolder_a_link_and_a_worktree_name_the_main_checkout(self, shop):
        (shop / "api/v1").mkdir(parents=True)
        (shop.parent / "link").symlink_to(shop / "api")
        git(shop, "worktree", "add", "-b", "fix/cart", "../cart")
        for folder in (shop, shop / "api/v1", shop.parent / "link", shop / ".git"):
            assert checkout_of(str(folder))[:2] == ("shop", "main")
        assert checkout_of(str(shop.parent / "cart"))[:2] == ("shop", "fix/cart")

    def test_a_submodule_is_a_repository_of_its_own(self, shop):
        git(shop.parent, "init", "-b", "trunk", "outer")
        git(shop.parent / "outer", "submodule", "add", str(shop), "vendor/lib")
        assert checkout_of(str(shop.parent / "outer/vendor/lib"))[:2] == ("lib", "main")

    def test_a_detached_head_shows_its_commit_and_a_rebase_its_branch(self, shop):
        with pytest.raises(subprocess.CalledProcessError):
            git(shop, "rebase", "--root", "--exec", "false")
        assert checkout_of(str(shop))[:2] == ("shop", "main")
        git(shop, "rebase", "--abort")
        git(shop, "switch", "--detach")
        assert checkout_of(str(shop))[:2] == ("shop", git(shop, "rev-parse", "HEAD")[:7])

    @pytest.mark.parametrize("bare", ["store.git", "store/.bare"])
    def test_a_bare_repository_and_its_worktree(self, shop, bare):
        git(shop.parent, "clone", "--bare", "shop", bare)
        git(shop.parent / bare, "worktree", "add", "-b", "next", str(shop.parent / "next"))
        assert checkout_of(str(shop.parent / bare))[:2] == ("store", "main")
        assert checkout_of(str(shop.parent / "next"))[:2] == ("store", "next")

    def test_a_switch_shows_and_a_removed_worktree_keeps_its_names(self, shop):
        git(shop, "worktree", "add", "-b", "cart", "inner")
        with World(shop.parent) as world:
            world.sources = lambda: [Repositories()]
            world.start()
            world.claude(project=str(shop / "inner")).prompt()
            world.wait()
            assert [(row["repo"], row["branch"]) for row in world.rows] == [("shop", "cart")]
            git(shop / "inner", "switch", "-c", "totals")
            world.wait(15)
            assert world.rows[0]["branch"] == "totals"
            shutil.rmtree(shop / "inner")
            world.wait(15)
            assert (world.rows[0]["repo"], world.rows[0]["branch"]) == ("shop", "totals")


def made(folder, head=b"ref: refs/heads/main\n"):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_bytes(head)
    return str(folder)


@pytest.mark.parametrize(
    ("head", "branch"),
    [
        (b"\xef\xbb\xbfref: refs/heads/main\r\n", "main"),
        (b"ref: refs/heads/.invalid\n", ""),
        (b"ref: refs/heads/a\x1b[2J\xff\n", "a␛[2J\ufffd"),
        (b"\0\0\0", ""),
    ],
)
def test_odd_heads(tmp_path, head, branch):
    assert checkout_of(made(tmp_path / "shop", head))[:2] == ("shop", branch)


@pytest.mark.skipif(os.name == "nt", reason="It has no such files.")
@pytest.mark.parametrize("name", [".git", ".git/HEAD"])
@pytest.mark.parametrize(
    "make",
    [
        lambda path: os.mkfifo(path),
        lambda path: path.symlink_to(path),
        lambda path: path.symlink_to("/dev/zero"),
        lambda path: (path.touch(), os.truncate(path, 2**32)),
        lambda path: path.touch(),
    ],
)
def test_what_is_no_file_of_gits_is_no_repository(tmp_path, name, make):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    make(tmp_path / name)
    assert checkout_of(str(tmp_path))[:2] == ("", "")


@pytest.mark.parametrize("target", [".git", ".", "gone", "a\0b"])
def test_a_link_that_leads_nowhere(tmp_path, target):
    (tmp_path / ".git").write_text(f"gitdir: {target}\r\n")
    assert checkout_of(str(tmp_path))[:2] == ("", "")


def test_dotfiles_in_the_home_folder_do_not_name_every_project(tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", made(tmp_path))
    (tmp_path / "notes").mkdir()
    assert checkout_of(str(tmp_path / "notes"))[:2] == ("", "")


def sessions_in(*folders):
    each = (Session("p", str(n), folder, State.WORKING, 0, 0) for n, folder in enumerate(folders))
    return {session.ref: session for session in each}


def test_a_folder_is_read_once_and_one_that_hangs_holds_up_no_other(tmp_path, monkeypatch):
    hung, others = made(tmp_path / "hung"), [made(tmp_path / name) for name in "abcdef"]
    mounted, woken, asked = threading.Event(), threading.Event(), []

    def slowly(folder):
        asked.append(folder)
        if folder == hung:
            mounted.wait()
        return checkout_of(folder)

    def repos():
        source.update(below, set())
        return {session.repo for session in source.sessions.values()}

    monkeypatch.setattr(repositories, "checkout_of", slowly)
    source, below = Repositories(woken.set), sessions_in(hung, *others * 100)
    source.update(below, below.keys())
    until(lambda: repos() - {""} == set("abcdef"))
    assert sorted(asked) == sorted([hung, *others])
    source.check_liveness([next(iter(below))], Instant(60))
    woken.clear()
    mounted.set()
    until(lambda: woken.is_set() and "hung" in repos())
    assert asked.count(hung) == 1


def test_a_change_too_soon_after_a_reading_is_read_with_the_next_folder(tmp_path):
    below = sessions_in(shop := made(tmp_path / "shop"), made(tmp_path / "blog"))
    (first, second), source = below, Repositories()
    for now, ref in ((0.0, second), (0.6, first)):
        source.hint((), Instant(now))
        source.update(below, {ref})
    (Path(shop) / ".git/HEAD").write_text("ref: refs/heads/cart\n")
    for now, ref, is_seen in ((0.8, first, False), (1.1, second, True)):
        source.hint((), Instant(now))
        source.update(below, {ref})
        assert (source.sessions[first].branch == "cart") is is_seen


@pytest.mark.programs
def test_a_worktrees_folder_is_also_known_by_its_place_in_the_main_checkout(shop):
    git(shop, "worktree", "add", "-b", "rounding", tree := shop.parent / "trees/rounding")
    (tree / "api").mkdir()
    found = [checkout_of(str(folder)).main_path for folder in (shop, tree, tree / "api")]
    assert found == ["", str(shop), str(shop / "api")]
