"""What holds for every provider."""

import json
import os

import pytest

from tests.support.tapes import TAPES, load
from tests.support.world import scanner
from yourturn.providers import PROVIDERS
from yourturn.providers.contract import Evidence
from yourturn.providers.records import NotUnderstoodError
from yourturn.scan.scanner import find_roots
from yourturn.terms import Instant


def test_every_provider_has_tapes():
    assert {tape.parent.name for tape in TAPES} == PROVIDERS.keys()


@pytest.mark.parametrize(
    ("provider", "variables", "found"),
    [
        ("cline", {"CLINE_DIR": "a"}, "a/data/sessions"),
        ("cline", {"CLINE_DATA_DIR": "a"}, "a/sessions"),
        ("cline", {"CLINE_SESSION_DATA_DIR": "a"}, "a"),
        ("cursor", {"CURSOR_DATA_DIR": "a"}, "a/projects"),
        ("grok", {"GROK_HOME": "a"}, "a/sessions"),
        ("kilo", {"XDG_DATA_HOME": "a"}, "a/kilo/kilo.db"),
        ("kilo", {"KILO_DB": "a/b.db"}, "a/b.db"),
        ("kimi", {"KIMI_CODE_HOME": "a"}, "a/sessions"),
        ("kiro", {"KIRO_HOME": "a"}, "a/sessions"),
        ("omp", {"PI_CODING_AGENT_DIR": "a"}, "a/sessions"),
        ("omp", {"PI_CONFIG_DIR": "a"}, "a/agent/sessions"),
        ("omp", {"XDG_DATA_HOME": "a"}, "a/omp/sessions"),
        ("vibe", {"VIBE_HOME": "a"}, "a/logs/session/unified"),
        ("copilot", {"COPILOT_HOME": "a"}, "a/session-state"),
        ("gemini", {"GEMINI_CLI_HOME": "a"}, "a/.gemini/tmp"),
        ("opencode", {"XDG_DATA_HOME": "a"}, "a/opencode/opencode.db"),
        ("opencode", {"OPENCODE_DB": "a/b.db"}, "a/b.db"),
        ("pi", {"PI_CODING_AGENT_DIR": "a"}, "a/sessions"),
        ("pi", {"PI_CODING_AGENT_SESSION_DIR": "a"}, "a"),
        ("qwen", {"QWEN_HOME": "a"}, "a/projects"),
        ("qwen", {"QWEN_RUNTIME_DIR": "a"}, "a/projects"),
    ],
)
def test_a_variable_adds_its_place_to_the_usual_one(tmp_path, provider, variables, found):
    environ = {name: str(tmp_path / value) for name, value in variables.items()}
    profiles = scanner().set_roots(find_roots(environ, {}), Instant(0))
    usual, moved = (p.storage.path for p in profiles if p.provider.name == provider)
    assert (usual.startswith(os.path.expanduser("~")), moved) == (True, str(tmp_path / found))
    assert variables.keys() <= set(PROVIDERS[provider].variables)


def test_two_databases_in_one_folder_are_both_watched():
    (found := scanner()).set_roots(find_roots({"OPENCODE_DB": "beta.db"}, {}), Instant(0))
    names = {name for watch in found.watches if watch.lags for name in watch.suffix}
    assert {"opencode.db-wal", "beta.db-wal"} <= names


@pytest.mark.parametrize("name", [name for name in PROVIDERS if PROVIDERS[name].root_variable])
def test_the_variable_for_a_root_leads_back_to_it(tmp_path, name):
    root = str(tmp_path / os.path.basename(PROVIDERS[name].root))
    assert (name, root, "") in find_roots(dict(PROVIDERS[name].variable_for(root)), {})


@pytest.mark.parametrize("name", PROVIDERS)
def test_an_id_that_looks_like_an_option_is_not_resumed_as_one(name):
    *_, before, last = PROVIDERS[name].return_methods.resume("--yolo")
    assert last.endswith("=--yolo") or before == ("--session" if name == "pi" else "--")


@pytest.mark.parametrize(
    ("name", "record"),
    [
        *[(name, {"type": "novel"}) for name in ("claude", "codex", "copilot", "gemini", "pi")],
        ("claude", {"type": "system", "subtype": "novel"}),
        ("codex", {"type": "event_msg", "payload": {"type": "novel"}}),
        ("codex", {"type": "response_item", "payload": {"type": "novel"}}),
        ("copilot", {"type": "session.novel"}),
        ("copilot", {"type": "session.novel", "agentId": "a1"}),
        ("pi", {"type": "message", "message": {"role": "novel"}}),
        ("qwen", {"type": "novel"}),
        ("qwen", {"type": "system", "subtype": "novel"}),
    ],
)
def test_an_unknown_record_is_named_at_every_level(name, record):
    provider = PROVIDERS[name]
    with pytest.raises(NotUnderstoodError, match=r"unknown record '.*novel'"):
        provider.fold(provider.begin("id", None), record | {"timestamp": "2027-01-15T08:00:00Z"})


@pytest.mark.parametrize(
    ("name", "record"),
    [
        *[("claude", {"type": kind}) for kind in ("pr-link", "worktree-state", "bridge-session")],
        *[("claude", {"type": kind}) for kind in ("agent-setting", "agent-color", "frame-link")],
        ("claude", {"type": "system", "subtype": "bridge_status"}),
        ("codex", {"type": "event_msg", "payload": {"type": "patch_apply_end"}}),
        ("codex", {"type": "response_item", "payload": {"type": "ghost_snapshot"}}),
        ("copilot", {"type": "model.turn_started"}),
        ("copilot", {"type": "session.mode_changed"}),
        ("qwen", {"type": "system", "subtype": "file_history_snapshot"}),
    ],
)
def test_bookkeeping_is_known_and_is_no_activity(name, record):
    provider = PROVIDERS[name]
    digest = provider.fold(provider.begin("id", None), record | {"timestamp": "2027-01-15T08:00Z"})
    assert not digest.active_at


def with_one_field_changed(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        others = [other for other in (None, 7, "x", [1], {"a": 1}) if type(other) is not type(item)]
        nested = with_one_field_changed(item) if isinstance(item, dict | list) else ()
        for other in (*others, *nested):
            copy = value.copy()
            copy[key] = other
            yield copy


@pytest.mark.parametrize("name", ["copilot", "gemini", "pi", "qwen"])
def test_a_field_of_another_type_is_refused_or_harmless_and_never_a_crash(name):
    provider, refused = PROVIDERS[name], 0
    for tape in (tape for tape in TAPES if tape.parent.name == name):
        texts = [s["text"] for s in load(tape)[1] if s.get("path", "").endswith(".jsonl")]
        digest = provider.begin("id", None)
        for record in map(json.loads, filter(None, "".join(texts).split("\n"))):
            for changed in with_one_field_changed(record):
                try:
                    provider.finalize(Evidence("id", provider.fold(digest, changed)))
                except NotUnderstoodError:
                    refused += 1
            digest = provider.fold(digest, record)
    assert refused
