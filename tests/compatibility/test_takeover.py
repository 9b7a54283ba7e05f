"""After an upgrade, the new monitor carries on from what the release left."""

import json
import time

import pytest

from tests.support.running import Running, yourturn
from tests.support.waiting import until

pytestmark = pytest.mark.parametrize("ending", ["kill", "stop"])


@pytest.fixture
def start(home, desktop, stack, configure):
    configure(alerts="burst_window = 0")
    # With no player on the path, every sound is asked of dunst, where it can be counted.
    return lambda **version: stack.enter_context(Running(home, **desktop.env, **version, PATH=home))


@pytest.fixture
def run(home):
    def run(*arguments, **version):
        done = yourturn(home, *arguments, **version)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def leave(home, release, desktop, claude, codex, run):
    """Has the release show four cards and snooze one. Returns agents and leases, by project."""

    def leave(monitor, snooze="1h"):
        agents = {"shop": claude("shop"), "blog": codex("blog"), "wiki": claude("wiki")}
        for agent in agents.values():
            agent.prompt()
        job = ["--provider=make", "--session=job", "--state=error", f"--project={home / 'site'}"]
        needs = {
            "shop": agents["shop"].ask_approval,
            "blog": agents["blog"].finish,
            "site": lambda: run("report", *job, **release),
            "wiki": agents["wiki"].finish,
        }
        leases = {}
        for project, arise in needs.items():
            arise()
            leases[project] = monitor.wait_for("delivered", len(leases) + 1)["lease"]
            showing(desktop, *leases)
        run("snooze", "wiki", snooze, **release)
        showing(desktop, "shop", "blog", "site")
        assert sounds(desktop) == 4
        return agents, leases

    return leave


def showing(desktop, *projects):
    """Waits until there is one notification for each project, and no other."""

    def shown():
        return sorted(each.summary.rpartition(" ")[2] for each in desktop.notifications())

    until(lambda: shown() == sorted(projects), lambda: f"{projects}, but {shown()}")
    until(lambda: desktop.displayed() == len(projects), "dunst agree")


def sounds(desktop):
    return sum("sound-name" in notification.hints for notification in desktop.sent)


def leases_of(monitor, *events):
    return {each["lease"] for event in events for each in monitor.named(event)}


def test_cards_a_snooze_and_a_report_are_taken_over_in_silence(
    ending, release, desktop, start, leave, run, claude
):
    agents, leases = leave(old := start(**release))
    ids = {each.id for each in desktop.notifications()}
    getattr(old, ending)()
    showing(desktop, *(["shop", "blog", "site"] if ending == "kill" else []))

    new = start()
    rows = json.loads(run("status", "--json"))["sessions"]
    assert {row["lease"] for row in rows} == set(leases.values())
    # Whatever the takeover would wrongly show comes before this later turn.
    (later := claude("later")).prompt()
    later.finish()
    lease = new.wait_for("delivered", session=later.id)["lease"]
    showing(desktop, "shop", "blog", "site", "later")
    assert leases_of(new, "restored") == {leases[name] for name in ("shop", "blog", "site")}
    assert (leases_of(new, "delivered", "folded"), sounds(desktop)) == ({lease}, 5)
    if ending == "kill":
        assert ids < {each.id for each in desktop.notifications()}
    assert len({each.id for each in desktop.sent}) == (5 if ending == "kill" else 8)

    agents["shop"].approve()
    agents["blog"].prompt()
    run("report", "--provider=make", "--session=job", "--state=closed")
    showing(desktop, "later")
    until(lambda: leases_of(new, "withdrawn") == leases_of(new, "restored"), new.report)


def test_a_snooze_ends_at_its_time(ending, release, start, leave, desktop):
    _, leases = leave(old := start(**release), snooze="8s")
    due = old.wait_for("withdrawn", reason="snoozed")["time"] + 8
    getattr(old, ending)()
    assert time.time() < due, "the machine is too slow for this test"
    back = start().wait_for("delivered")
    assert (back["lease"], back["time"] >= due - 0.01) == (leases["wiki"], True)
    showing(desktop, *leases)


def test_a_mute_holds_until_it_is_lifted(ending, release, desktop, start, leave, run, claude):
    _, leases = leave(old := start(**release))
    run("mute", **release)
    showing(desktop)
    getattr(old, ending)()
    sent = len(desktop.sent)

    new = start()
    assert json.loads(run("status", "--json"))["muted"]
    (later := claude("later")).prompt()
    later.finish()
    lease = new.wait_for("held", session=later.id, reason="muted")["lease"]
    on_cards = ("delivered", "folded", "restored")
    assert (leases_of(new, *on_cards), desktop.sent[sent:]) == (set(), [])

    run("unmute")
    wanted = {lease, *leases.values()} - {leases["wiki"]}
    until(lambda: leases_of(new, *on_cards) == wanted, new.report)


def test_the_history_and_the_settings_open_whole(
    ending, release, is_first, start, leave, run, configure, claude
):
    text = "[folders]\nclaude = ['~/work']\n[open]\nterminal = 'xterm'\n"
    if not is_first:
        text += "[[rules]]\nproject = ['code/scratch', '~/tmp/*']\nenabled = false\n"
        text += "[[rules]]\nprovider = 'make'\nsound = true\n"
    configure(text, alerts="burst_window = 0")
    agents, leases = leave(old := start(**release))
    agents["blog"].prompt()
    old.wait_for("withdrawn", lease=leases["blog"])
    if not is_first:
        run("mute", "1h", "--project", "shop", **release)
        run("mute", "--project", "/elsewhere", **release)
    getattr(old, ending)()
    needs = json.loads(run("history", "--json"))["needs"]
    assert [need["outcome"] for need in needs] == [None, "answered", None, "snoozed"]

    new = start()
    assert new.stderr == ""
    claude("kept", root="work").ask_approval()
    new.wait_for("delivered")
    if not is_first:
        claude("scratch").ask_approval()
        new.wait_for("held", reason="silenced")
        status = json.loads(run("status", "--json"))
        mutes = {each["project"]: each["until"] for each in status["muted_projects"]}
        assert mutes == {"shop": pytest.approx(time.time() + 3600, abs=300), "/elsewhere": None}
        assert [row["lease"] for row in status["sessions"] if row["muted"]] == [leases["shop"]]
