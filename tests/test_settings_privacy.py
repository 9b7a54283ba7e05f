"""Settings that cannot be understood forbid whatever they might have forbidden, and no more."""

import sys

import pytest

from tests.support.timeline import Timeline
from yourturn import settings
from yourturn.errors import UserError
from yourturn.model import Session
from yourturn.notices import Notices
from yourturn.settings.fallback import load_with_fallback
from yourturn.settings.reload import MISSING_FILE_DELAY, SettingsFile
from yourturn.terms import State

PHONE = "[phone]\nurl = 'https://ntfy.example/topic'\ndetails = true\nafter = 0\n"
CLIENT = "[[rules]]\nproject = 'client'\n"
BOTH, PREVIEW, PUSH, NEITHER = (True, True), (True, False), (False, True), (False, False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def allowed(found):
    """Whether there is a preview and a push, for the client's session and for another."""
    sessions = (Session("claude", "id", f"/code/{p}", State.IDLE, 0, 0) for p in ("client", "shop"))
    rules = list(map(found.policy.rules_for, sessions))
    assert all(each.enabled for each in rules)
    return [(each.preview, bool(each.phone and found.policy.push_policy)) for each in rules]


@pytest.mark.parametrize(
    ("wrong", "client", "other"),
    [
        (CLIENT + "phone = false\nsound = 'ding.wav'", PREVIEW, BOTH),
        (CLIENT + "phone = false\nprovider = 'claude-code'", PREVIEW, BOTH),
        (CLIENT + "phone = false\nprovider = 'Anthropic'", PREVIEW, BOTH),
        (CLIENT + "phone = false\nhost = 'nowhere'\nprovider = 'nobody'", PREVIEW, BOTH),
        (CLIENT + "phone = 'no'", PREVIEW, BOTH),
        (CLIENT + "previw = false", PUSH, BOTH),
        (CLIENT + "private = true", NEITHER, BOTH),
        (CLIENT + "enabled = false\nneed = 'done'", NEITHER, BOTH),
        (CLIENT + "sound = 'ding.wav'", BOTH, BOTH),
        (CLIENT + "preview = true\nsounds = false", BOTH, BOTH),
        *(
            (f"[[rules]]\nphone = false\nproject = '{name}'", PREVIEW, PREVIEW)
            for name in (
                "./client",
                "../client",
                ".",
                "$HOME/client",
                "~nobody-at-all/x",
                "bx:client",
            )
        ),
        ("[[rules]]\nprojekt = 'client'\npreview = false", PUSH, PUSH),
        (
            "[[rules]]\nproject = '.'\nphone = false\n[[rules]]\nproject = 'shop'\nphone = true",
            PREVIEW,
            BOTH,
        ),
        ("[[rule]]\nproject = 'client'\nphone = false", PREVIEW, PREVIEW),
        ("[rules]\nproject = 'client'\npreview = false", PUSH, PUSH),
        ("[alerts]\npreview = 'false'", PUSH, PUSH),
        ("[alerts]\nquiet_hours = 'nights'", PREVIEW, PREVIEW),
        ("[alerts]\nsounds = false", BOTH, BOTH),
        ("[island]\npreview = false", PUSH, PUSH),
        ("[island]\nshow_preview = false", PUSH, PUSH),
        ("[island]\nhide-titles = true", PUSH, PUSH),
        ("[island]\nprivacy = true", NEITHER, NEITHER),
        ("[island]\ncolour = 'red'", BOTH, BOTH),
        ("[alerts]\npreview = False", NEITHER, NEITHER),
    ],
)
def test_a_mistake_forbids_what_it_might_have_meant_to(path, wrong, client, other):
    path.write_text(PHONE)
    running = SettingsFile(path, notices := Notices(), set())
    path.write_text(PHONE + wrong)
    with pytest.raises(UserError):
        settings.load(path)
    assert allowed(load_with_fallback(path, set()).settings) == [client, other]
    running.reload(0)
    running.reload(1)
    assert allowed(running.settings) == [client, other]
    (notice,) = notices.current
    assert notice.cause.startswith(("Previews ", "Pushes ")) is ((client, other) != (BOTH, BOTH))


def test_a_key_above_every_table_counts_too(path):
    path.write_text("preview = false\n" + PHONE)
    assert allowed(load_with_fallback(path).settings) == [PUSH, PUSH]


def test_a_right_rule_in_a_wrong_file_forbids_at_once(path):
    path.write_text(PHONE)
    running = SettingsFile(path, Notices())
    path.write_text(PHONE.replace("true", "false") + CLIENT + "phone = false\n[island]\npeak = 1")
    running.reload(0)
    running.reload(1)
    assert (allowed(running.settings), running.settings.phone.details) == ([PREVIEW, BOTH], False)


def test_a_provider_that_was_never_seen_is_a_mistake_until_it_is_reported(path):
    path.write_text(PHONE + "[[rules]]\nprovider = 'make'\nphone = false")
    running = SettingsFile(path, notices := Notices(), {"claude"})
    (notice,) = notices.current
    assert notice.cause.startswith("Pushes are held back for every agent until")
    assert "one `yourturn report --provider make " in notice.cause
    assert allowed(running.settings) == [PREVIEW, PREVIEW]
    running.have_seen({"claude", "Make"}, 5)
    assert running.reload(5)
    assert (allowed(running.settings), notices.current) == ([BOTH, BOTH], ())
    assert running.settings == settings.load(path)


@pytest.mark.parametrize("leave", ["unlink", "empty"])
def test_a_file_that_is_away_for_a_few_seconds_changes_nothing(path, leave):
    path.write_text(text := PHONE + CLIENT + "preview = false")
    running = SettingsFile(path, Notices())
    away = path.unlink if leave == "unlink" else lambda: path.write_text("")
    away()
    assert not any(map(running.reload, (0, 1.5, MISSING_FILE_DELAY - 1)))
    path.write_text(text)
    assert not any(map(running.reload, (MISSING_FILE_DELAY - 0.5, 100)))
    away()
    assert [running.reload(200), running.reload(200 + MISSING_FILE_DELAY)] == [False, True]
    assert running.settings == settings.Settings()


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_link_to_a_file_that_is_not_there_is_not_taken_for_the_defaults(path):
    path.symlink_to(path.with_name("unmounted"))
    found = load_with_fallback(path)
    assert (allowed(found.settings), "leads nowhere" in found.message) == ([NEITHER] * 2, True)


def test_a_mistake_holds_pushes_back_and_neither_deletes_nor_repeats_one(path):
    def follow(text):
        path.write_text(text)
        t.policy = load_with_fallback(path).settings.policy
        t.step()

    t = Timeline()
    follow(good := PHONE + "reminders = 1\n")
    t.block("early")
    t.at(10)
    follow(good + "[[rules]]\nproject = './client'\nphone = false")
    t.block("late")
    (push,) = t.at(700).outcome.pushes
    assert (push.private, push.may_ring, len(t.cards)) == (True, False, 2)
    assert t.when("pushed", "reminded") == [(2, "early")]
    follow(good)
    assert t.when("pushed") == [(2, "early"), (700, "late")]
    assert not any(push.private for push in t.outcome.pushes)


HOST = "[[hosts]]\nname = 'build'\nssh = 'build'\n"


@pytest.mark.parametrize(
    ("hosts", "name", "is_wrong"),
    [
        (HOST, "client on biuld", True),
        (HOST, "/srv/client ON biuld", True),
        (HOST, "client on Build", False),
        (HOST, "client on local", False),
        (HOST, "notes on rust/", False),
        (HOST, "~/notes on rust/", False),
        (HOST, "{folder}/notes on rust", False),
        ("", "notes on rust", False),
    ],
)
def test_where_there_are_hosts_the_word_after_on_must_be_one(path, hosts, name, is_wrong):
    path.with_name("notes on rust").mkdir()
    name = name.format(folder=path.parent)
    path.write_text(f"{PHONE}{hosts}[[rules]]\nproject = '{name}'\npreview = false")
    found = load_with_fallback(path)
    assert ('no host is called "biuld"' in found.message, found.is_whole) == (
        is_wrong,
        not is_wrong,
    )
    assert allowed(found.settings)[1] == (PUSH if is_wrong else BOTH)


def test_a_rule_that_forbids_nothing_waits_for_its_provider_in_silence(path):
    path.write_text(PHONE + "[[rules]]\nprovider = 'make'\nsound = false")
    running = SettingsFile(path, notices := Notices(), {"claude"})
    assert (running.settings, notices.current) == (settings.load(path), ())


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("oops", "Previews and pushes are held back for every agent until"),
        (CLIENT + "previw = false", "Previews are held back for the sessions that a wrong rule"),
    ],
)
def test_what_is_held_back_is_said_before_the_mistake(path, wrong, said):
    path.write_text(wrong)
    assert load_with_fallback(path).message.startswith(said)


def after_a_while(running, now):
    running.reload(now)
    running.reload(now + MISSING_FILE_DELAY)


@pytest.mark.parametrize(
    ("text", "is_announced"),
    [
        ("[alerts]\npreview = false", True),
        (CLIENT + "enabled = false", True),
        (CLIENT + "phone = false", True),
        ("[alerts]\npreview = False", True),
        (CLIENT + "sound = false", False),
    ],
)
def test_a_file_that_stays_away_is_told_of_and_announced_if_it_restricted(path, text, is_announced):
    path.write_text(text)
    messages, clock = [], [0]
    running = SettingsFile(path, notices := Notices(messages.append, clock=lambda: clock[0]))
    path.unlink()
    after_a_while(running, 0)
    notices.update()
    assert ("the defaults apply" in messages[-1], bool(notices.announced)) == (True, is_announced)
    assert not any("good again" in each for each in messages)
    clock[0] = 86_400  # It was deleted on purpose.
    notices.update()
    assert (running.settings, notices.current) == (settings.Settings(), ())


def test_a_file_that_comes_back_wrong_falls_back_on_the_last_good_file(path):
    path.write_text(text := CLIENT + "enabled = false\n")
    running = SettingsFile(path, notices := Notices())
    good = running.settings
    path.unlink()
    after_a_while(running, 0)
    path.write_text(text + "oops")
    after_a_while(running, 100)
    (notice,) = notices.current
    assert (running.settings.rules, "last good settings" in notice.cause) == (good.rules, True)
