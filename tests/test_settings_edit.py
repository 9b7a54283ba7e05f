"""Changing one setting leaves the rest of the person's file alone."""

import stat
import sys

import pytest

from yourturn import settings
from yourturn.errors import UserError
from yourturn.settings.edit import put

URL = "https://ntfy.invalid/secret-topic"
posix = pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '[phone]\nurl = "URL"\n'),
        (
            "# Mine.\n[alerts]\ndelay=1 # é",
            '# Mine.\n[alerts]\ndelay=1 # é\n[phone]\nurl = "URL"\n',
        ),
        ('[Phone]\nURL = ""  # why\n\n[watch]\n', '[Phone]\nURL = "URL"  # why\n\n[watch]\n'),
        ('[phone]\n[PHONE]\nurl = ""\n', '[phone]\n[PHONE]\nurl = "URL"\n'),
        ("\ufeff[phone]\r\nafter = 1\r\n", '\ufeff[phone]\r\nafter = 1\r\nurl = "URL"\r\n'),
        ("phone.after = 1\n", 'phone.after = 1\nphone.url = "URL"\n'),
        ('phone = {after = 1, url = ""}\n', 'phone = {after = 1, url = "URL"}\n'),
    ],
)
def test_only_the_one_value_changes(path, before, after):
    path.write_bytes(before.encode())
    put(path, "phone", "url", URL)
    assert path.read_bytes().decode() == after.replace('"URL"', f'"{URL}"')
    assert settings.load(path).phone.url == URL
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_and_folder_are_made(tmp_path):
    put(path := tmp_path / "new" / "config.toml", "alerts", "sound", False)
    assert not settings.load(path).alerts.sound


@posix
def test_the_mode_stays_until_the_file_holds_a_secret(path):
    path.touch()
    path.chmod(0o644)
    put(path, "alerts", "sound", False)
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    put(path, "phone", "url", URL)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix
def test_a_link_stays_a_link(path, tmp_path):
    (real := tmp_path / "dotfile").touch()
    path.symlink_to(real)
    put(path, "phone", "url", URL)
    assert path.is_symlink()
    assert URL in real.read_text()


@pytest.mark.parametrize(("text", "value"), [("[alerts\n", URL), ("# Good.\n", "secret-topic")])
def test_a_wrong_file_or_value_is_refused_and_nothing_changes(path, text, value):
    path.write_text(text)
    with pytest.raises(UserError, match=r"config\.toml") as refusal:
        put(path, "phone", "url", value)
    assert "secret-topic" not in str(refusal.value)
    assert path.read_text() == text
    assert list(path.parent.iterdir()) == [path]
