"""Rules, mutes of one project and the unread count, through the real commands."""

import json
import re
import struct
import subprocess
import time

import pytest

from tests.support.programs import require
from tests.support.running import Running, environment, paths, yourturn
from tests.support.waiting import until


def listed(home):
    sessions = json.loads(yourturn(home, "status", "--json").stdout)["sessions"]
    return [(each["project"].rpartition("/")[2], each["unread"]) for each in sessions]


def bar(home, name="plain"):
    return yourturn(home, "status", "--format", name).stdout.strip()


def finish(agent):
    agent.prompt()
    agent.finish()
    return agent


def test_a_silenced_session_is_listed_and_explain_names_the_rule(home, claude, configure):
    configure("[[rules]]\nsound = false\n[[ Rules ]]\nPROJECT = ' Scratch-* '\nenabled = false")
    with Running(home) as monitor:
        finish(claude("scratch-1"))
        assert monitor.wait_for("held", reason="silenced")["rule"] == 2
        finish(claude("shop"))
        monitor.wait_for("delivered")
        assert (listed(home), bar(home)) == ([("shop", True), ("scratch-1", False)], "1 waiting")
        story = yourturn(home, "explain", "scratch-1").stdout
    assert "[[rules]] entry 2 silences it; held back" in story
    assert '[[rules]] entry 2 (project = "Scratch-*") sets enabled = false.' in story


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("projcet = 'a'", "[[rules]] entry 2: projcet is not a setting. Did you mean project?"),
        ("need = 'done'\nphone = false", "[[rules]] entry 2: need cannot be 'done'"),
        ("project = []\nphone = false", "[[rules]] entry 2: project cannot be []"),
        ("sound = 'bell.wav'", "[[rules]] entry 2: sound cannot be"),
        ("project = 'a'", "[[rules]] entry 2 sets nothing"),
    ],
)
def test_a_wrong_rule_is_named_by_its_place(home, configure, entry, complaint):
    configure(f"[[rules]]\nsound = false\n[[rules]]\n{entry}")
    refused = yourturn(home, "run", "--json")
    assert refused.returncode == 1
    assert complaint in refused.stderr


def test_a_rule_for_a_linked_path_covers_where_it_leads(home, claude, configure):
    agent = claude("shop")
    (home / "link").symlink_to(agent.project)
    configure("[[rules]]\nproject = '~/link'\nenabled = false")
    with Running(home) as monitor:
        finish(agent)
        monitor.wait_for("held", reason="silenced")


@pytest.mark.parametrize("words", [["shop"], ["1h", "--project", "SHOP"], ["sho", "1h"]])
def test_one_project_is_muted_across_a_restart_and_loses_nothing(home, claude, words):
    shop = claude("shop")
    with Running(home) as monitor:
        finish(shop)
        monitor.wait_for("delivered")
        assert yourturn(home, "mute", *words).stdout.lower().startswith("muted shop")
        monitor.wait_for("withdrawn", reason="muted")
    with Running(home) as monitor:
        assert "shop is muted" in yourturn(home, "status").stdout.lower()
        blog = finish(claude("blog"))
        assert monitor.wait_for("delivered")["session"] == blog.id
        assert (
            yourturn(home, "unmute", "--project", "blog").stdout == "blog had no mute of its own.\n"
        )
        assert yourturn(home, "unmute", "--project", "shop").stdout.lower() == "unmuted shop.\n"
        monitor.wait_for("folded", session=shop.id)


def test_a_mistyped_time_mutes_no_project(home):
    with Running(home):
        refused = yourturn(home, "mute", "1hh")
        assert (refused.returncode, "use --project" in refused.stderr) == (2, True)


def mutes(home):
    found = json.loads(yourturn(home, "status", "--json").stdout)
    return found["muted"], {x["project"]: bool(x["until"]) for x in found["muted_projects"]}


@pytest.mark.parametrize(
    ("words", "muted"),
    [
        ("2048", (False, {"2048": False})),
        ("1h 2048", (False, {"2048": True})),
        ("2048s", (True, {})),
        ("shop 2048", (False, {"shop": True})),
        ("shop on local", (False, {"shop on local": False})),
    ],
)
def test_a_listed_projects_name_wins_over_a_duration(home, claude, words, muted):
    finish(claude("2048")), finish(claude("shop"))
    with Running(home):
        yourturn(home, "mute", *words.split())
        assert mutes(home) == muted


def test_unmuting_one_project_lifts_no_wider_mute_and_says_what_would(home, claude):
    finish(claude("shop"))
    with Running(home):
        yourturn(home, "mute", "code")
        refused = yourturn(home, "unmute", "shop")
        assert (refused.returncode, "`yourturn unmute code`" in refused.stderr) == (1, True)
        yourturn(home, "mute", "shop")
        assert "still muted as part of code" in yourturn(home, "unmute", "shop").stdout
        assert mutes(home) == (False, {"code": False})


def test_the_report_that_a_notice_names_does_cure_it(home, configure):
    configure("[[rules]]\nprovider = 'make'\npreview = false")
    with Running(home) as monitor:
        cure = until(lambda: re.search("one `yourturn (.*?)`", monitor.stderr))
        yourturn(home, *cure[1].split())
        until(lambda: "The settings are good again" in monitor.stderr, monitor.report)


def test_no_prompt_is_left_on_disk_once_previews_are_off(home, claude, configure):
    (agent := claude(title="")).prompt("A secret prompt")
    agent.finish("A secret answer")
    with Running(home):
        until(lambda: "secret prompt" in paths(home).snapshot.read_text())
        configure(alerts="preview = false")
        until(lambda: "secret" not in paths(home).snapshot.read_text())
        assert listed(home) == [("shop", False)]


def test_blocked_and_unread_are_counted_apart_and_each_can_be_cleared(home, claude):
    finish(claude("history")).transcript.touch()
    with Running(home) as monitor:
        for count, name in enumerate(("blog", "docs"), 1):
            finish(claude(name))
            monitor.wait_for("pending", count)
        (shop := claude("shop")).prompt()
        shop.ask_approval()
        monitor.wait_for("pending", 3)
        assert [name for name, _ in listed(home)] == ["shop", "blog", "docs", "history"]
        assert (bar(home), json.loads(bar(home, "waybar"))["text"]) == ("3 waiting", "◆ shop ● 2")
        yourturn(home, "ack", "--all")
        assert not any(unread for _, unread in listed(home))
        assert bar(home) == "1 waiting"  # The dialog is still open.


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("quiet_hours = ['00:00-12:00', '12:00-00:00']", "hold new alerts back"),
        ("[[rules]]\nenabled = false", "are off"),
        ("enabled = false", "are off"),
    ],
)
def test_a_setting_that_holds_every_alert_is_told_of(home, configure, setting, said):
    configure(setting)
    with Running(home):
        assert bar(home) == "muted"
        for command in ("status", "doctor", "unmute"):
            assert yourturn(home, command).stdout.count(said) == 1, command


def test_a_mute_of_a_project_that_is_not_listed_says_so(home, claude):
    finish(claude("shop"))
    with Running(home):
        assert "check its name" in yourturn(home, "mute", "--project", "shpo").stdout
        assert "check its name" not in yourturn(home, "mute", "--project", "shop").stdout


def test_a_wrong_setting_does_not_keep_a_bar_from_saying_that_no_monitor_runs(home, configure):
    configure("[[rules]]\nprojet = 'shop'")
    assert bar(home) == "no monitor"


def test_a_project_named_like_the_home_folder_is_muted_alone(home, claude):
    at_home, others = claude(), [claude(name) for name in (home.name, "shop")]
    at_home.project = str(home)
    at_home.register("idle", cwd=at_home.project)
    with Running(home) as monitor:
        assert yourturn(home, "unmute").stdout == "Nothing was muted.\n"
        for agent in (at_home, *others):
            monitor.wait_for("pending", session=finish(agent).id)

        def muted():
            found = json.loads(yourturn(home, "status", "--json").stdout)
            names = [each["project"] for each in found["muted_projects"]]
            return names, [row["project"] for row in found["sessions"] if row["muted"]]

        yourturn(home, "mute", home.name)
        assert muted() == ([home.name], [others[0].project])
        assert yourturn(home, "unmute", others[0].project).stdout == f"Unmuted {home.name}.\n"
        assert yourturn(home, "mute", "~").stdout.startswith("Muted ~ itself until")
        assert muted() == ([f"{home}/."], [str(home)])
        assert "your turn (muted)" in yourturn(home, "status").stdout
        yourturn(home, "unmute", "~")
        assert muted() == ([], [])


@pytest.mark.programs
def test_a_worktree_is_covered_by_its_shown_name_and_by_its_main_checkout(home, claude, configure):
    require(git="git")
    git = ["git", "-C", home / "code/shop", "-c", "user.name=test", "-c", "user.email=t@localhost"]
    (home / "code/shop").mkdir(parents=True)
    for step in (
        ["init"],
        ["commit", "--allow-empty", "-m", "All"],
        ["worktree", "add", "../rounding"],
    ):
        subprocess.run([*git, *step], env=environment(home), check=True, capture_output=True)
    agent = claude("rounding")
    with Running(home) as monitor:
        monitor.wait_for("delivered", session=finish(agent).id)
        for count, name in enumerate(("shop/rounding", "local:shop", "~/code/shop"), 1):
            assert yourturn(home, "mute", name).stdout == f"Muted {name} until `yourturn unmute`.\n"
            monitor.wait_for("withdrawn", count, reason="muted")
            assert yourturn(home, "unmute", "shop").stdout == f"Unmuted {name}.\n"
            monitor.wait_for("delivered", count + 1)
        configure("[[rules]]\nproject = '~/code/shop'\nenabled = false")
        monitor.wait_for("withdrawn", reason="silenced")


def test_status_shows_which_rows_have_been_read(home, claude):
    with Running(home) as monitor:
        for name in ("shop", "blog"):
            finish(claude(name))
        until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 2)
        yourturn(home, "ack", "shop")
        rows = [
            line for line in yourturn(home, "status").stdout.splitlines() if "your turn" in line
        ]
    assert [row.split("  ")[0] for row in rows] == ["● your turn", "○ your turn (read)"]


@pytest.mark.programs
def test_status_and_the_bar_say_that_do_not_disturb_holds_an_alert(home, claude, desktop):
    require(dunstctl="dunst")
    subprocess.run(
        ["dunstctl", "set-paused", "true"], env=environment(home, **desktop.env), check=True
    )
    with Running(home, **desktop.env) as monitor:
        finish(claude())
        monitor.wait_for("held", reason="do_not_disturb")
        assert "Do-not-disturb is on" in yourturn(home, "status").stdout
        assert bar(home) == "1 waiting, muted"


@pytest.mark.parametrize("how", ["TZ", "/etc/localtime"])
def test_quiet_hours_follow_a_change_of_time_zone(home, claude, configure, in_namespace, how):
    def set_zone(name):
        """A zone's file that holds only its rule, which is the same all year."""
        header = b"TZif2" + bytes(31) + struct.pack(">2i", 1, 4)
        part = (
            header
            + struct.pack(">ibb", {"UTC": 0, "FAR": 6 * 3600}[name], 0, 0)
            + b"%b\0" % name.encode()
        )
        zone.write_bytes(part * 2 + b"\n\n")

    zone, hour = home / "zone", time.gmtime().tm_hour
    set_zone("UTC")
    configure(alerts=f"quiet_hours = '{(hour - 1) % 24}:00-{(hour + 2) % 24}:00'")
    if how != "TZ":
        in_namespace(f"mount --bind {zone} /etc/localtime")
    with Running(home, **({"TZ": f":{zone}"} if how == "TZ" else {})) as monitor:
        finish(claude())
        monitor.wait_for("held", reason="quiet_hours")
        set_zone("FAR")
        monitor.wait_for("delivered")
