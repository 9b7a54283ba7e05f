"""What holds alike for nine agents, beyond their tapes' windows: rows, opt-ins and bad files."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.tapes import faults
from tests.support.writing import append, iso
from yourturn.providers import PROVIDERS
from yourturn.scan.lines import MAX_LINE_BYTES
from yourturn.scan.profile import Root

SHOP = "/home/dev/code/shop"
RUN = ["cline", "grok", "kilo", "kimi", "omp", "vibe"]
IN_FILES = [f"{name}/everyday" for name in ("antigravity", "cursor", *RUN) if name != "kilo"]
IN_FILES += ["kiro/cli-2", "kiro/cli-3"]


@pytest.mark.parametrize("name", RUN)
def test_a_row_has_the_words_the_command_the_options_and_the_times(player, name):
    tape = player(f"{name}/everyday")
    began = next(s["t"] for s in tape.steps if s.get("note") == "prompt: Run the tests")
    [running] = tape.until(began + 6).sessions
    assert (running.state, running.activity.preview) == ("working", "sleep 6")

    number = sum(w["from"] < began for w in tape.header["expect"])
    done = tape.during("finished", number)
    assert (done.need.preview, done.project, done.activity) == ("All tests pass.", SHOP, None)
    assert done.title in ("Say hello", "Shop checkout work")
    assert done.need.took == pytest.approx(done.need.at - tape.header["epoch"] - began, abs=1)
    assert done.liveness == ("alive" if name in ("grok", "vibe") else "unknown")
    if name != "omp":
        assert tape.during("approval").need.preview.endswith(" build && sleep 6")
    asked = tape.during("question").need
    assert (asked.preview, asked.options) == ("Which database?", ("SQLite", "Postgres"))
    failure = tape.during("error").need
    assert (failure.preview.endswith("Mock request rejected"), failure.is_limit) == (True, False)


@pytest.mark.parametrize(
    ("name", "title", "said"),
    [
        ("cursor/everyday", "Say hello", "All tests pass."),
        ("antigravity/everyday", "Greeting the shop", "The audit found two broken links."),
        ("kiro/cli-2", "Say hello", "Twelve crates."),
        ("kiro/cli-3", "Shop checkout work", "The build folder is gone."),
    ],
)
def test_a_reported_agent_has_a_project_a_title_and_a_preview(player, name, title, said):
    done = player(name).during("finished", -1)
    assert (done.project, done.title, done.need.preview) == (SHOP, title, said)


@pytest.mark.parametrize(
    "name",
    [
        *(f"{name}/rough" for name in RUN if name != "kilo"),
        "cursor/everyday",
        "antigravity/everyday",
    ],
)
def test_a_subagent_is_listed_under_its_parent_and_alerts_if_asked_for(player, name):
    tape = player(name, subagents=True).until()
    main = tape.header["expect"][0]["session"]
    children = {s.id for s in tape.sessions if (s.parent, s.project) == (main, SHOP)}
    alerted = {event["session"] for event in tape.world.named("delivered", "folded")}
    assert children
    assert alerted - {main} == children


@pytest.mark.parametrize("name", [name for name in RUN if name != "kilo"])
def test_a_headless_run_alerts_if_asked_for(player, name):
    tape = player(f"{name}/rough", headless=True).until()
    [run] = [session for session in tape.sessions if session.driver == "program"]
    assert tape.world.named("delivered")[-1]["session"] == run.id
    assert run.need.preview in ("There are twelve orders.", "Three changes since Monday.")


@pytest.mark.parametrize("name", ["cline/everyday", "grok/rough", "vibe/rough", "kiro/cli-2"])
def test_a_file_that_is_rewritten_in_place_may_be_found_empty_or_cut_short(player, name):
    def in_stages(step):
        if step["op"] != "write" or step["path"].endswith(".jsonl"):
            return [step]
        return [step | {"text": ""}, step | {"text": step["text"][:-9]}, step]

    tape = player(name)
    tape.tamper = in_stages
    assert faults(tape.header, tape.until().world.events) == []


@pytest.mark.parametrize("name", IN_FILES)
def test_rewritten_unknown_and_oversized_files_raise_nothing_and_stop_nothing(player, name):
    tape = player(name)
    tape.during("finished")
    world, files = tape.world, {path: path.read_bytes() for path in tape.paths if path.exists()}
    novel = {"type": "novel", "kind": "novel", "status": "novel", "time": 1}
    novel |= dict.fromkeys(("ts", "timestamp", "created_at"), "2027-01-01T00:00:00Z")

    def replace_all(change):
        for path, data in files.items():
            path.unlink()
            path.write_bytes(change(path, data))
            os.utime(path, (world.now, world.now))
            world.hint(path)
        world.wait(3)

    def with_line(line):
        return lambda path, data: data + line + b"\n" if path.suffix == ".jsonl" else line

    replace_all(lambda path, data: data)
    assert len(world.shown) == 1
    replace_all(with_line(json.dumps(novel).encode()))
    assert world.skipped
    replace_all(with_line(b'{"a": "%s"}' % (b"x" * MAX_LINE_BYTES)))
    replace_all(lambda path, data: data[: len(data) // 2])
    replace_all(lambda path, data: data)
    assert world.alerts == ["finished"]

    tape.epoch += 15  # The time that all this took.
    tape.during("finished", 1)
    assert world.alerts[-1] == "finished"
    assert len(world.alerts) > 1


SECRETS = {
    "antigravity": ["../oauth_creds.json", "settings.json", "mcp_config.json"],
    "cline": ["data/settings/providers.json", "data/secrets.json", "data/locks/hub/a.json"],
    "cursor": ["cli-config.json", "mcp.json", "projects/home-dev-code-shop/mcp-auth.json"],
    "grok": ["auth.json", "config.toml"],
    "kilo": ["auth.json"],
    "kimi": ["config.toml", "credentials/kimi-code.json"],
    "kiro": ["settings/mcp.json", "sessions/token.json"],
    "omp": ["agent.db", "models.yml", "config.yml"],
    "vibe": [".env", "config.toml"],
}
_opened = []  # An audit hook cannot be removed, so it records only while this holds a set.
sys.addaudithook(
    lambda event, args: (
        _opened and event in ("open", "sqlite3.connect") and _opened[0].add(str(args[0]))
    )
)


@pytest.mark.parametrize("name", [*IN_FILES, "kilo/everyday"])
def test_keys_and_settings_are_never_opened(player, home, name):
    agent = name.partition("/")[0]
    secrets = [os.path.normpath(home / PROVIDERS[agent].root / path) for path in SECRETS[agent]]
    for path in secrets:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write('{"key": "not-a-key"}')
    _opened.append(opened := set())
    try:
        tape = player(name)
        for path in secrets:
            tape.world.hint(path)
        session = tape.during("finished")
    finally:
        _opened.clear()
    assert any(os.path.basename(session.transcript) in path for path in opened)
    assert not [path for path in opened if any(secret in path for secret in secrets)]


@pytest.mark.parametrize(("writer", "other"), [("omp", "pi"), ("pi", "omp")])
def test_pi_and_oh_my_pi_tell_their_files_apart_in_one_folder(player, home, writer, other):
    tape = player(f"{writer}/everyday")
    tape.tamper = lambda step: [
        step | {"path": step["path"].replace(f".{writer}/", "both/", 1)} if "path" in step else step
    ]
    tape.world.roots = [Root(name, str(home / "both/agent")) for name in (writer, other)]
    tape.world.start()
    tape.during("finished")
    assert [session.provider for session in tape.sessions] == [writer]


@pytest.mark.parametrize("name", ["grok", "kimi"])
def test_a_subagents_approval_alerts_under_its_parent_until_it_is_given(player, name):
    tape = player(f"{name}/rough").until(40)
    [child] = [s for s in tape.sessions if s.parent and s.state == "working"]
    world, path = tape.world, Path(child.transcript.replace("updates", "events"))
    fields, (request, answer) = {
        "grok": (
            {"ts": iso(world.now), "tool_name": "web_fetch"},
            ("permission_requested", "permission_resolved"),
        ),
        "kimi": (
            {"time": world.now * 1000, "id": "a", "kind": "approval"},
            ("interaction.request", "interaction.resolved"),
        ),
    }[name]
    append(world, path, fields | {"type": request})
    assert [(m.session.id, m.need.kind) for m in world.shown] == [(child.parent, "approval")]
    append(world, path, fields | {"type": answer}, wait=0)
    assert world.shown == []


@pytest.mark.parametrize("name", RUN)
def test_a_used_up_quota_reads_as_a_limit(player, name):
    tape = player(f"{name}/everyday")
    quota = json.dumps(tape.steps).replace("Mock request rejected", "You exceeded your quota")
    tape.steps = json.loads(quota)
    assert tape.during("error").need.is_limit


@pytest.mark.parametrize("name", ["grok", "vibe"])
def test_an_exit_while_the_monitor_is_down_takes_the_card_away(player, name):
    tape = player(f"{name}/everyday")
    tape.during("error")
    tape.world.stop()
    for step in tape.steps:
        tape.actor.act(step, tape.world.now)
    tape.world.now += 60
    tape.world.start()
    assert (tape.world.shown, [row["state"] for row in tape.world.rows]) == ([], ["idle"])
