"""What a card says, and that agents' text stays text."""

import re
import unicodedata
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yourturn import wording
from yourturn.model import Card, Member, Need, Session
from yourturn.structs import replace
from yourturn.terms import NeedKind, State
from yourturn.text import abridged, command, plain

NOON = datetime(2027, 1, 15, 12).timestamp()


def member(kind=NeedKind.FINISHED, project="/code/shop", agent="Claude Code", **details):
    need = Need(kind, "turn", NOON, **details)
    session = Session(
        "p", "id", project, State.WAITING, NOON, NOON, need, "Cart total", agent=agent
    )
    return Member("lease", session, need)


def text(*members, preview=True):
    card = Card("card", members, 1)
    return [wording.heading(card), *wording.lines(card, NOON, preview=preview)]


@pytest.mark.parametrize("kind", NeedKind)
def test_a_card_is_headed_by_its_need_and_never_says_that_the_work_is_done(kind):
    said = " ".join(text(member(kind, background=True)))
    assert said.casefold().startswith(f"{wording.NEEDS[kind].label}: shop")
    assert not re.search("done|success|complete|finish|[✓✔✅]", said, re.IGNORECASE)


def test_a_heading_claims_of_no_project_what_another_needs():
    members = member(NeedKind.APPROVAL), member(project="/blog"), member(project="/docs")
    card = Card("card", members, 1)
    assert wording.heading(card, 3) == "Needs approval: shop · Your turn: blog, docs"
    assert wording.heading(replace(card, members=members[1:])) == "Your turn: blog and 1 more"


def test_a_burst_names_every_member():
    leader = member(NeedKind.APPROVAL, preview="./deploy.sh")
    assert text(leader, member(project="C:\\code\\blog\\", agent="Codex", preview="Hi")) == [
        "Needs approval: shop · 1 more waiting",
        "Claude Code · Cart total",
        "./deploy.sh",
        "+ blog: your turn · Codex · Cart total",
    ]


@pytest.mark.parametrize(("hours", "when"), [(3, "at 15:00"), (50, "on Sun 17 Jan at 14:00")])
def test_a_limit_names_its_reset_time_even_with_no_preview(hours, when):
    limited = member(
        NeedKind.ERROR, preview="Upgrade now", is_limit=True, resets_at=NOON + hours * 3600
    )
    assert text(limited, preview=False)[1:] == [f"Claude Code · resets {when} · Cart total"]


def test_escapes_are_made_visible():
    assert plain("\x1b]0;x\x07 a\nb \u202etxt \ud83d") == "␛]0;x␇ a b \ufffdtxt \ufffd"


@given(st.text(st.characters(exclude_categories=())), st.integers(1, 50))
def test_plain_text_is_one_short_line_that_any_sink_can_take(raw, limit):
    line = plain(raw, limit)
    assert len(line) <= limit
    assert not {unicodedata.category(c) for c in line} & {"Cc", "Cs", "Zl", "Zp"}
    assert plain(line, limit) == line


def test_a_card_names_the_worktree_the_time_and_the_options():
    asking = member(NeedKind.QUESTION, "/code/cart", preview="Which?", options=("Up", "Down"))
    asking = replace(asking, session=replace(asking.session, repo="shop", branch="fix"))
    assert text(asking, member(took=250), member(NeedKind.APPROVAL, is_plan=True)) == [
        "Has a question: shop/cart · 2 more waiting",
        "Claude Code · Cart total · fix",
        "Which?",
        "Up / Down",
        "+ shop: your turn · Claude Code · Cart total · took 4m",
        "+ shop: has a plan · Claude Code · Cart total",
    ]


def test_sessions_that_would_read_alike_show_their_ids():
    one = member()
    twins = (replace(one, session=replace(one.session, id=f"0199aaaa-{n}00")) for n in "12")
    assert [line.split(" · ")[-1] for line in text(*twins)[1:]] == ["0199aaaa-1", "0199aaaa-2"]


def test_prose_keeps_its_question_and_a_command_both_ends():
    said = "It is long. " * 30 + "Go on?"
    assert text(member(preview=said))[-1].endswith("… Go on?")
    line = command(f"make &&\n{'ls && ' * 5000}git push --force")
    for cut in (line, text(member(NeedKind.APPROVAL, preview=line))[-1]):
        assert re.fullmatch(r"make && ⏎ ls [ls& ]+ … [ls& ]+ git push --force", cut)
    assert len(line) <= 200


@pytest.mark.parametrize("gap", [" ", "\n", "\t"])
def test_blank_space_cannot_push_the_rest_out_of_a_preview_unseen(gap):
    padded = f"ls{gap * 10_000}; rm -r ~"
    assert plain(padded) == "ls…"
    assert re.fullmatch(r"ls[ ⏎]+…[ ⏎]+; rm -r ~", command(padded))


@pytest.mark.parametrize("pattern", ["{}-{x}-{x}", "{x}-{}-{x}", "{x}-{x}-{}"])
def test_long_names_keep_the_part_that_differs(pattern):
    names = [pattern.format(part, x="acme-platform-service") for part in ("api", "web")]
    api, web = (abridged(name, 20, names) for name in names)
    assert ("api" in api, "web" in web, len(api), len(web)) == (True, True, 20, 20)
