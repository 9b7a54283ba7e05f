"""`yourturn setup vscode`, and what `doctor` says before and after, with stand-ins for editors."""

import hashlib
import json
import os
import sys
from importlib import resources

import pytest

from tests.support import companion
from tests.support.running import paths, yourturn
from yourturn.doctor import editors
from yourturn.jump import vsix
from yourturn.jump.system import System

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="elsewhere, real editors would be found"
)


@pytest.fixture
def programs(home, monkeypatch):
    """The only folder on the path, so that no real editor is found."""
    (folder := home / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", str(home))
    return folder


def set_up(home, programs):
    return yourturn(home, "setup", "vscode", PATH=programs)


def advice():
    return [(each.level, f"{each.message} {each.cure}") for each in editors.examine(System())]


def test_each_editor_gets_it_once_and_the_person_is_told_what_changes(home, programs):
    companion.launcher(programs / "codium", ".vscode-oss")
    companion.launcher(launcher := home / "kiro/bin/kiro", ".kiro")
    names = dict.fromkeys(("nameLong", "nameShort"), "Kiro") | {"dataFolderName": ".kiro"}
    (product := home / "kiro/resources/app/product.json").parent.mkdir(parents=True)
    product.write_text(json.dumps(names | {"applicationName": "kiro", "urlProtocol": "kiro"}))
    for name in ("kiro", "code"):
        (programs / name).symlink_to(launcher)
    companion.launcher(programs / "trae", ".trae")  # Nothing says that it is of the family.
    assert [(level, "setup vscode" in text) for level, text in advice()] == [("note", True)] * 2

    done = set_up(home, programs)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("Installed"), (home / ".trae").exists()) == (2, False)
    for words in ("in Kiro.", "in VSCodium.", "title", str(paths(home).editors)):
        assert words in done.stdout
    for name in ("kiro", "codium"):
        assert f"    {name} --uninstall-extension yourturn.yourturn\n" in done.stdout
    manifest = json.loads((home / ".kiro/extensions/extension/package.json").read_text())
    assert manifest["yourturn"]["folder"] == str(paths(home).editors)
    assert [level for level, _ in advice()] == ["ok", "ok"]


def test_one_that_fails_is_named_and_stops_no_other(home, programs):
    companion.launcher(programs / "cursor", ".cursor")
    (programs / "code").write_text("#!/bin/sh\necho 'The disk is full.' >&2; exit 1\n")
    (programs / "code").chmod(0o700)
    done = set_up(home, programs)
    assert (done.returncode, "in Cursor." in done.stdout) == (1, True)
    assert "VS Code did not install the extension: The disk is full." in done.stderr


def test_with_no_editor_it_says_so_and_doctor_is_silent(home, programs):
    done = set_up(home, programs)
    assert (done.returncode, "no editor" in done.stderr, advice()) == (1, True, [])


@pytest.mark.parametrize(
    ("installed", "window", "words"),
    [
        ("0.9.0", {}, "`yourturn setup vscode` replaces it"),
        (vsix.version(), {"version": "0.9.0"}, "Reload Window"),
        (vsix.version(), {"title_format": "${rootName}"}, "${focusedView}"),
        (vsix.version(), {"language": "ja"}, "translated"),
    ],
)
def test_doctor_says_what_stands_in_the_way(home, programs, installed, window, words):
    companion.launcher(programs / "code", ".vscode")
    (listing := home / ".vscode/extensions/extensions.json").parent.mkdir(parents=True)
    listing.write_text(json.dumps([{"identifier": {"id": vsix.ID}, "version": installed}]))
    companion.describe(os.getpid(), **window)
    assert [(level, words in text) for level, text in advice()] == [("note", True)]


def test_a_change_to_the_extension_comes_with_a_new_version():
    """Otherwise `doctor` would not say that an installed one is outdated."""
    source = resources.files(vsix)
    content = b"".join((source / name).read_bytes() for name in ("package.json", "extension.js"))
    assert (vsix.version(), hashlib.sha256(content).hexdigest()[:8]) == ("1.0.0", "601cf706")
