"""`yourturn doctor` says what is watched, unseen or broken, and the cure."""

import json
import socket
import sys
import time

import pytest

from tests.support import screen as screens
from tests.support.fake_agents import OpenCode, iso
from tests.support.gemini import Gemini
from tests.support.programs import require
from tests.support.running import COMMAND, Running, environment, yourturn
from tests.support.waiting import until
from yourturn.model import Process, Session
from yourturn.sources.codex_daemon.diagnosis import diagnose
from yourturn.structs import replace
from yourturn.terms import State


def doctor(home, **env):
    result = yourturn(home, "doctor", "--json", **env)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    assert all(f["cure"] for f in report["findings"] if f["level"] == "problem")
    # A real agent that another test has sealed off meanwhile looks like one in a container.
    return report | {"findings": [f for f in report["findings"] if "pid" not in f.get("facts", {})]}


def about(report, topic):
    return [finding for finding in report["findings"] if finding["topic"] == topic]


def test_it_names_folders_versions_strange_records_and_what_cannot_be_seen(home, claude, codex):
    agent = claude()
    agent.prompt("A secret")
    agent.append({"type": "hologram"}, agent.record("user", message=7))
    codex().prompt()
    (home / ".gemini").mkdir()
    report = doctor(home)
    assert about(report, "claude")[0]["facts"] == {
        "path": str(home / ".claude" / "projects"),
        "sessions": 1,
        "versions": ["2.1.358"],
        "skipped": {"unknown record 'hologram'": 1, "message is of an unexpected type": 1},
    }
    assert "not visible" in about(report, "codex")[1]["message"]
    assert len(about(report, "gemini")) == 1, "it has no session that anything could be said of"
    (absent,) = about(report, "agents")
    assert absent["message"].startswith("No folder for Antigravity (not run), Cline CLI, ")
    assert not about(report, "pi")
    assert about(report, "watching")[0]["message"] == "File events, with no polling."
    assert "secret" not in json.dumps(report)


def unseen(home, topic):
    return [f["message"] for f in about(doctor(home), topic) if f["message"].startswith("In ")]


def test_ordinary_records_draw_no_warning_and_a_new_codex_event_does(home, claude, codex):
    agent, thread = claude(), codex()
    agent.prompt()
    agent.append(*({"type": kind} for kind in ("pr-link", "worktree-state", "bridge-session")))
    thread.prompt()
    thread.append(thread.event("hologram"))
    report = doctor(home)
    assert [finding["level"] for finding in about(report, "claude")] == ["ok"]
    assert "unknown record 'event_msg hologram' (1)" in about(report, "codex")[1]["message"]


def test_only_a_live_session_with_no_status_hides_its_approvals(home, claude):
    terminal, app = claude(), claude(entrypoint="claude-desktop")
    for agent in (terminal, app):
        agent.prompt()
    app.register(None)
    assert unseen(home, "claude") == ["In 1 session, approvals will not alert."]
    output = [yourturn(home, "explain", agent.id).stdout for agent in (terminal, app)]
    assert ["approvals will not alert. Only" in page for page in output] == [False, True]
    app.finish()
    app.exit()
    assert unseen(home, "claude") == []


@pytest.mark.parametrize(
    ("version", "registry", "cure"),
    [
        ("2.1.104", True, "Upgrade to 2.1.119"),
        ("2.1.358", True, "the app that runs it"),
        ("2.1.358", False, "watch that as a host"),
    ],
)
def test_the_cure_for_hidden_approvals_fits_their_cause(home, claude, version, registry, cure):
    agent = claude(registry=registry)
    agent.prompt()
    agent.register(None, version=version)
    assert cure in yourturn(home, "explain", agent.id).stdout


def test_a_dialog_of_an_unknown_kind_is_named_and_a_menu_is_not(home, claude):
    for reason in ("hologram", "dialog open"):
        claude().register("waiting", reason)
    assert unseen(home, "claude") == ["In 1 session, a card cannot say what its dialog is for."]


@pytest.mark.parametrize(("state", "notes"), [("approval", 0), ("finished", 1)])
def test_only_a_hook_that_reports_approvals_covers_them(home, claude, state, notes):
    claude(registry=False).prompt()
    hook = {"command": f"yourturn report --provider claude --session x --state {state}"}
    (home / ".claude/settings.json").write_text(json.dumps({"hooks": {"On": [{"hooks": [hook]}]}}))
    assert len(unseen(home, "claude")) == notes


def test_explain_says_that_a_codex_thread_is_outside_the_daemon(home, codex):
    thread = codex()
    thread.prompt()
    assert "runs without its daemon" in yourturn(home, "explain", thread.id).stdout


def test_a_codex_thread_that_never_asks_hides_no_approval(home, codex):
    for policy in ("never", "on-request"):
        thread = codex(originator="Codex Desktop")
        thread.prompt()
        thread.append(thread.record("turn_context", {"approval_policy": policy}))
    assert unseen(home, "codex") == ["In 1 session, approvals will not alert."]


@pytest.mark.parametrize("hook", ["in the settings", "heard from"])
def test_what_cannot_be_seen_follows_the_version_and_the_hooks(home, hook):
    chat = home / ".gemini/tmp/shop/chats/session-1.jsonl"
    chat.parent.mkdir(parents=True)
    prompt = {"type": "user", "timestamp": iso(time.time()), "content": "Fix the cart"}
    chat.write_text(f"{json.dumps({'sessionId': 'g1'})}\n{json.dumps(prompt)}\n")
    assert unseen(home, "gemini") == ["In 1 session, approvals will not alert."]

    report = ["report", "--provider", "gemini", "--session", "g1", "--state", "approval"]
    if hook == "heard from":
        yourturn(home, *report)
    else:
        hooks = {"Notification": [{"hooks": [{"command": " ".join(["yourturn", *report])}]}]}
        (home / ".gemini/settings.json").write_text(json.dumps({"hooks": hooks}))
    chat.write_text(chat.read_text().replace("\n", '\n{"$set": {"messages": []}}\n', 1))
    assert unseen(home, "gemini") == ["In 1 session, questions will not alert."]


def test_with_no_desktop_that_is_the_problem_and_nothing_is_left_behind(home):
    report = doctor(home)
    assert [f["topic"] for f in report["findings"] if f["level"] == "problem"] == ["notifications"]
    assert [path.name for path in home.iterdir()] == [".config"]


def test_it_names_rules_and_scripts_that_can_do_nothing(home, configure):
    configure("""
        [[rules]]
        provider = ["Claude", "co*", "claud"]
        sound = false
        [[rules]]
        host = ["local", "biuld"]
        sound = false
        [[rules]]
        provider = "make"
        sound = false
        [[scripts]]
        run = ["no-such-lamp"]
    """)
    found = about(doctor(home), "settings")
    assert [f["level"] for f in found] == ["problem", "problem", "note", "problem"]
    assert [f["message"].rpartition(".toml: ")[2].partition(" If the name")[0] for f in found] == [
        '[[rules]] entry 1: no provider is called "claud". Did you mean claude?',
        '[[rules]] entry 2: no host is called "biuld". There are: local.',
        '[[rules]] entry 3: no provider is called "make", and none has been reported by that name.',
        "[[scripts]] entry 1 (no-such-lamp) cannot be started: it is not on the PATH.",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the island needs no X display")
def test_with_no_display_it_does_not_ask_for_the_island_to_be_installed(home, configure):
    configure(surface="auto")
    (island,) = about(doctor(home), "island")
    assert ("no X display" in island["message"], island["cure"]) == (True, "")


def test_a_wrong_setting_is_a_finding_and_not_the_end(home, configure):
    configure(alerts="sound = 3")
    result = yourturn(home, "doctor")
    assert "▲ settings" in result.stdout
    assert ("sound cannot be 3" in result.stdout, "watching" in result.stdout) == (True, True)


def test_it_says_that_a_running_monitor_does_not_go_by_broken_settings(home, configure):
    def said():
        return " ".join(finding["message"] for finding in about(doctor(home), "monitor"))

    with Running(home) as monitor:
        configure(alerts="sound = 3")
        until(lambda: "last good settings" in monitor.stderr, monitor.report)
        until(lambda: "settings that were good" in said(), said)


def test_on_a_desktop_it_is_healthy_and_raises_nothing(home, desktop, configure):
    configure(surface="auto")
    with Running(home, **desktop.env):
        report = doctor(home, **desktop.env)
    levels = [about(report, topic)[0]["level"] for topic in ("monitor", "island", "notifications")]
    assert (report["ok"], levels, desktop.sent) == (True, ["ok"] * 3, [])


def test_it_says_how_near_a_return_gets_in_this_terminal(home, desktop, tmux):
    require(**screens.PROGRAMS)
    wait = [sys.executable, "-c", "import os, sys; input(); os.execv(sys.argv[1], sys.argv[1:])"]
    terminal = tmux.open([*wait, *COMMAND, "doctor"], home, **desktop.env)
    with screens.Screen(environment(home, **desktop.env)) as screen:
        screen.xterm("tmux", "-S", tmux.socket, "attach", "-t", terminal.pane)
        until(lambda: tmux.run("list-clients"))
        terminal.press("Enter")
        terminal.wait_for(r"its pane \(tmux\s+in\s+xterm\)\.")


def test_a_phone_or_a_host_that_cannot_be_reached_has_its_cure(home, configure):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/secret-topic"
        hosts = {"here": [*COMMAND, "feed"], "lost": ["no-such-program"]}
        entries = [f"[[hosts]]\nname = '{n}'\ncommand = {json.dumps(c)}" for n, c in hosts.items()]
        configure("\n".join([f"[phone]\nurl = '{url}'", *entries]))
        report = doctor(home)
    levels = [finding["level"] for finding in about(report, "phone") + about(report, "hosts")]
    assert levels == ["problem", "ok", "problem"]
    assert "secret-topic" not in json.dumps(report)


def problems(report, topic):
    return [f"{f['message']} {f['cure']}" for f in about(report, topic) if f["level"] == "problem"]


def test_an_agent_that_is_too_old_is_a_problem_with_no_monitor(home):
    path = home / ".vibe/logs/session/session_20270115_080000_ab12cd34/messages.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text('{"role": "user", "content": "A secret"}\n')
    (finding,) = about(doctor(home), "vibe")
    assert (finding["level"], finding["cure"]) == ("problem", "Upgrade Mistral Vibe.")
    assert "too old" in finding["message"]


def test_tables_that_only_a_monitor_saw_written_are_one_problem(home):
    with OpenCode(home) as agent, Running(home) as monitor:
        agent.database.execute("CREATE TABLE chat (x)")

        def is_reported():
            agent.database.execute("INSERT INTO chat VALUES (1)")
            return "tables that are not understood: chat" in monitor.stderr

        until(is_reported, monitor.report)
        report = until(lambda: problems(found := doctor(home), "opencode") and found)
    assert (len(problems(report, "opencode")), problems(report, "monitor")) == (1, [])


def test_a_provider_that_fails_to_load_stops_no_other(home, tmp_path, claude, configure):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules['yourturn.providers.vibe'] = None"
    )
    configure('[folders]\nvibe = ["~/vibe"]\n[[rules]]\nprovider = "vibe"\npreview = false')
    report = doctor(home, PYTHONPATH=tmp_path)
    assert "vibe failed to load" in problems(report, "vibe")[0]
    assert [finding["level"] for finding in about(report, "settings")] == ["ok"]
    with Running(home, PYTHONPATH=tmp_path) as monitor:
        (agent := claude()).prompt()
        agent.finish()
        monitor.wait_for("delivered")
        until(lambda: "vibe failed to load" in monitor.stderr)


def test_a_session_with_no_known_process_is_not_sent_to_another_terminal(home):
    (gemini := Gemini(home, time.time)).prompt()
    page = yourturn(home, "explain", gemini.id).stdout
    assert ("approvals will not alert." in page, "title" in page) == (True, False)


def test_codex_needs_no_daemon_where_its_title_serves():
    session = Session("codex", "one", "/shop", State.WORKING, 0, 0, process=Process(7))
    visible, why = diagnose(None, [session])
    assert (visible, "tmux" in why, "tui.terminal_title" in why) == (False, True, True)
    served = diagnose(None, [replace(session, is_title_read=True)])
    assert served == (True, "Codex approvals are visible in its terminal's title.")
