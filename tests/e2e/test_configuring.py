"""`config`, scripts, and what a wrong setting does to the monitor."""

import asyncio
import json
import subprocess
import sys

import pytest

from tests.support.running import Running, environment, paths, yourturn
from tests.support.waiting import until
from yourturn.monitor.actions import Actions
from yourturn.notices import Notices
from yourturn.settings import template
from yourturn.state import ledger, snapshot

APPEND = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"


def python(code, *arguments):
    return json.dumps([sys.executable, "-c", code, *map(str, arguments)])


def notices(home, topic):
    current = snapshot.read(paths(home).snapshot).snapshot.notices
    return "\n".join(notice.cause for notice in current if notice.topic == topic)


def decided(home, event):
    return [e["project"] for e in ledger.read_journal(paths(home).ledger) if e["event"] == event]


def test_config_writes_every_key_once_and_checks_what_was_edited(home, tmp_path):
    (path := paths(home).settings).unlink()
    assert yourturn(home, "config", "--path").stdout == f"{path}\n"
    assert not path.exists()
    (editor := tmp_path / "my editor.py").write_text(
        "import sys; open(sys.argv[2], 'a').write(sys.argv[1] + '\\n')"
    )
    command = f'"{sys.executable}" "{editor}"'
    assert yourturn(home, "config", EDITOR=f'{command} "# mine"').returncode == 0
    wrong = yourturn(home, "config", EDITOR="unused", VISUAL=f"{command} [alert]")
    assert (wrong.returncode, "Did you mean alerts?" in wrong.stderr) == (1, True)
    assert path.read_text() == f"{template.text()}# mine\n[alert]\n"
    missing = yourturn(home, "config", EDITOR="no-such-editor")
    assert (missing.returncode, f"cannot open {path}" in missing.stderr) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it stands in for xdg-open")
def test_the_menus_edit_settings_writes_the_same_file(home, tmp_path, monkeypatch):
    async def click():
        results = asyncio.Queue()
        Actions(paths(home), Notices(), results.put_nowait).edit_settings()
        return await results.get()

    (opener := tmp_path / "xdg-open").write_text("#!/bin/sh\n")
    opener.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    paths(home).settings.unlink()
    assert asyncio.run(click()).message == ""
    assert paths(home).settings.read_text() == template.text()


def test_a_script_hears_its_events_in_order_whatever_the_others_do(
    home, tmp_path, configure, claude
):
    received, odd = tmp_path / "heard", "$(touch owned); `x`"
    configure(f"""
        [[scripts]]
        run = {python("import time; time.sleep(600)")}
        [[scripts]]
        on = "delivered"
        run = {python("raise SystemExit(3)", "tk_secret")}
        [[scripts]]
        on = ["delivered", "withdrawn"]
        run = {python(APPEND, received)}
        [[scripts]]
        run = ["no-such-lamp"]
    """)
    with Running(home) as monitor:
        (agent := claude(odd)).ask_approval()
        monitor.wait_for("delivered")
        agent.approve()
        wanted = [monitor.wait_for(name).copy() for name in ("delivered", "withdrawn")]
        until(lambda: received.exists() and received.read_text().count("\n") == 2)
        until(lambda: all(f"entry {n}" in notices(home, "script") for n in (2, 4)))
        assert "[[scripts]] entry 4 (no-such-lamp) could not be started" in monitor.stderr
        assert "failed with exit code 3." in notices(home, "script")
        configure()
        until(lambda: not notices(home, "script"))
    for event in wanted:
        del event["seen"]
    assert list(map(json.loads, received.read_text().splitlines())) == wanted
    assert "tk_secret" not in paths(home).log.read_text()


WRONG = """
[[rules]]
project = "shop"
enabled = false
neeed = "finished"
[[rules]]
project = "scratch"
enabled = false
"""


def test_start_leaves_out_only_what_is_wrong_and_shows_it_until_it_is_mended(
    home, stack, configure, desktop, claude
):
    configure(WRONG, alerts="sounds = false")
    stack.callback(yourturn, home, "stop")
    started = yourturn(home, "start", **desktop.env)
    assert (started.returncode, "Did you mean sound?" in started.stderr) == (0, True)
    (shown,) = until(desktop.notifications)
    assert ("[alerts] sounds is not a setting" in shown.body, shown.timeout) == (True, 0)
    scratch, shop = claude("scratch"), claude("shop")
    scratch.ask_approval()
    shop.ask_approval()
    assert until(lambda: decided(home, "delivered")) == [shop.project]
    assert yourturn(home, "explain", "scratch").stdout.count("Rule:") == 1
    configure(WRONG)
    until(lambda: "[[rules]] entry 1: neeed" in notices(home, "settings"))
    until(lambda: any("entry 1" in n.body for n in desktop.notifications()), desktop.notifications)
    assert desktop.displayed() == 2
    configure()
    until(lambda: not notices(home, "settings"))
    shop.approve()
    scratch.approve()
    until(lambda: desktop.displayed() == 0)


def test_at_login_a_file_that_is_not_toml_gives_the_defaults(home, stack, claude):
    paths(home).settings.write_text("[alerts]\nenabled = False\nsurface = 'notifications'")
    released_entry = [sys.executable, "-P", "-m", "yourturn", "run", "--json"]
    login = subprocess.Popen(released_entry, env=environment(home), stdout=subprocess.PIPE)
    stack.enter_context(login)
    stack.callback(login.kill)
    assert json.loads(login.stdout.readline())["event"] == "ready"
    assert "The defaults apply" in until(lambda: notices(home, "settings"))
    claude().ask_approval()
    assert "delivered" in (json.loads(line)["event"] for line in login.stdout)


@pytest.mark.parametrize("arguments", [[], ["run", "--json"]])
def test_run_refuses_on_the_desktop_too(home, configure, desktop, arguments):
    configure(alerts="sounds = false")
    result = yourturn(home, *arguments, **desktop.env)
    assert (result.returncode, result.stdout, "Did you mean sound?" in result.stderr) == (
        1,
        "",
        True,
    )
    (shown,) = until(desktop.notifications)
    assert shown.body.startswith("It did not start")
    assert ("[alerts] sounds" in shown.body, desktop.displayed()) == (True, 1)


def test_a_refusal_is_on_the_desktop_once_and_only_until_a_monitor_runs(home, configure, desktop):
    configure(alerts="sounds = false")
    for _ in range(2):
        yourturn(home, "run", **desktop.env)
    until(lambda: len(desktop.sent) == 2)
    assert desktop.displayed() == 1
    configure(alerts="sound = false")
    with Running(home, **desktop.env):
        until(lambda: desktop.displayed() == 0, "the refusal go")


def test_a_lamp_is_told_when_no_card_is_left_also_by_a_stop(home, tmp_path, configure, claude):
    received = tmp_path / "heard"
    configure(f"[[scripts]]\non = ['delivered', 'withdrawn']\nrun = {python(APPEND, received)}")
    with Running(home) as monitor:
        claude().ask_approval()
        monitor.wait_for("delivered")
    events = list(map(json.loads, received.read_text().splitlines()))
    assert [(event.get("reason"), event["cards"]) for event in events] == [
        (None, 1),
        ("stopped", 0),
    ]
    assert monitor.named("withdrawn", reason="stopped", cards=0)
