"""The settings file, as people write it and get it wrong."""

import pytest

from yourturn import durations, settings
from yourturn.errors import UserError
from yourturn.settings import Alerts, Settings, kinds
from yourturn.sinks.phone.ntfy import Ntfy
from yourturn.sinks.phone.services import Service

CLEAN = '[alerts]\ndelay = "1.5s"\nsurface = "notifications"\nfresh_for = 60\npreview = false\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return settings.load(path)

    return load


def test_a_secret_is_in_no_repr(load):
    read = load(
        "[phone]\nurl = 'https://ntfy.example/hush'\ntoken = 'tk_hush'\nreminders = 3\n"
        "apprise = ['json://hush.example']\n[[scripts]]\nrun = ['lamp', '--key=hush']"
    )
    channels = Ntfy(read.phone.url, read.phone.token), Service(read.phone.apprise[0], 1)
    assert "reminders=3" in repr(read)
    assert "hush" not in repr([read, channels])


@pytest.mark.parametrize(
    "text",
    [
        "[phone]\ntopic = hush",
        "[Phone]\nname = “hush”",
        "[phone]\nafter = 1\nhush\n",
        "[phone]\napprise = [\n  hush,\n]",
        "[[scripts]]\nrun = ['lamp' '--key=hush']",
        "token = hush",
    ],
)
def test_a_broken_line_that_may_hold_a_secret_is_not_quoted(load, text):
    with pytest.raises(UserError, match=r"line \d") as refusal:
        load(text)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("line", ["after = 2m", "[alerts", "[alerts]\nsound = no"])
def test_any_other_broken_line_is_quoted(load, line):
    with pytest.raises(UserError) as refusal:
        load(f"[phone]\n{line}\n")
    assert f"`{line.splitlines()[-1]}`" in str(refusal.value)


def test_no_file_means_the_defaults(tmp_path):
    assert settings.load(tmp_path / "absent" / "config.toml") == Settings()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("alerts", " Alerts ").replace("delay", "  DELAY").replace("1.5s", " 1.5 S"),
        CLEAN.replace("notifications", "Notifications ").replace("fresh_for", "fresh-for"),
    ],
)
def test_the_same_settings_saved_differently_mean_the_same(load, text):
    expected = Alerts(delay=1.5, surface="notifications", fresh_for=60, preview=False)
    assert load(text).alerts == expected


def test_folders_take_one_path_or_a_list(load, tmp_path):
    folders = load(f"[folders]\nclaude = '~/work'\ncodex = ['{tmp_path}']").folders
    assert (folders["claude"][0].name, folders["codex"]) == ("work", (tmp_path,))
    assert folders["claude"][0].is_absolute()


def test_a_folder_may_have_any_name(load):
    (folder,) = load("[folders]\nclaude = '~/Мой проект #1 (日本語) 🛒'").folders["claude"]
    assert folder.name == "Мой проект #1 (日本語) 🛒"


@pytest.mark.parametrize(
    ("line", "windows", "program"),
    [
        (r'"C:\Program Files\wt.exe" -e', True, r"C:\Program Files\wt.exe"),
        (r"C:\Users\O'Brien\wt.exe -e", True, r"C:\Users\O'Brien\wt.exe"),
        (r"'/opt/my apps'/c#\ term -e", False, "/opt/my apps/c# term"),
    ],
)
def test_a_command_is_split_as_its_system_would(line, windows, program):
    assert kinds.words_of(line, windows=windows) == [program, "-e"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('[alerts]\ndelay = "soon"', ["[alerts] delay", "soon", '"20m"']),
        ("[alerts]\ndelay = -1", ["delay", "from 0"]),
        ("[alerts]\ndelay = true", ["delay cannot be true"]),
        ("[alerts]\nfresh_for = nan", ["fresh_for"]),
        ('[alerts]\nsound = "no"', ["sound", "true or false"]),
        ('[alerts]\nsurface = "popup"', ["surface", '"auto" or "notifications" or "island"']),
        ("[alerts]\ndealy = 2", ["dealy", "Did you mean delay?", "burst_window"]),
        ("[alerts]\ndelay = 1\nDelay = 2", ["delay is set twice"]),
        ("[alert]\ndelay = 2", ["[alert]", "Did you mean alerts?"]),
        ("delay = 2", ["delay belongs under", "[alerts]"]),
        ("alerts = 2", ["must be a table"]),
        ("[alerts]\ndelay = 20m", ["line 2", "delay = 20m", "quotes"]),
        ("[alerts]\nenabled = False\n", ["enabled = False", "lower case"]),
        ("[alerts]\ndelay = \u201c2s\u201d\n", ["straight quotes"]),
        ('[folders]\nclaude = ["relative"]', ["[folders] claude", "absolute"]),
        ('[folders]\nnotepad = ["/x"]', ["notepad", "Allowed:", "claude", "codex"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        (f"# Zoë's\n{CLEAN}".encode("cp1252"), ["UTF-8"]),
        ("[alerts]\ndelay\u00a0= 2\n", ["line 2", "no-break"]),
        ('[alerts]\nsurface = "\u0130SLAND"', ["surface", '"island"']),
        ('[folders]\nclaude = "~/work\\new"', ["[folders] claude", "single quotes"]),
        ('[open]\nterminal = "C:\\tools\\foot.exe"', ["[open] terminal", "single quotes"]),
        ('[open]\nterminal = ["C:\\tools\\foot.exe"]', ["[open] terminal", "single quotes"]),
        ('["at line 99"]\n["at line 99"]\n', ["line 2"]),
        pytest.param("[alerts]\ndelay = 0x" + "f" * 5000, ["delay", "large"], id="endless"),
        # Newer Pythons refuse this key as they parse it, and older ones leave that to us.
        pytest.param("[alerts]\ndelay" + ".a" * 1500 + " = 1", ["delay"], id="deep"),
        pytest.param("#" * (2**20 + 1), ["1 MiB"], id="huge"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_file_the_key_and_the_cure(load, content, words):
    with pytest.raises(UserError) as refusal:
        load(content)
    assert [word for word in ["config.toml", *words] if word not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("written", "seconds"),
    [(0, 0), (0.25, 0.25), ("7", 7), ("500ms", 0.5), ("20m", 1200), ("1h 30 min", 5400)],
)
def test_durations(written, seconds):
    assert durations.parse(written) == seconds


@pytest.mark.parametrize("written", ["", "m", "-1s", "1x", "1h30", "1,5s", "9999d", "inf", [1]])
def test_what_is_no_duration(written):
    with pytest.raises(ValueError, match="20m"):
        durations.parse(written)


def test_brief_durations():
    ages = [-1, 59, 60, 3600, 3900, 3 * 86_400]
    assert list(map(durations.format_short, ages)) == ["0s", "59s", "1m", "1h", "1h05m", "3d"]
