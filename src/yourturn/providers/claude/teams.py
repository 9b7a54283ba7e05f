"""Claude Code's `teams/<name>/config.json`: who leads a team, and which teammates are at work.

A lead's status is `busy` for as long as a teammate has a pane. The lead alerts when its own turn
has ended and no teammate is active. A teammate counts as a subagent unless the person types in its
pane, and its dialogs open in the lead's pane.
"""

from collections.abc import Mapping
from typing import NamedTuple

from yourturn.providers import records as read
from yourturn.providers.claude.background import LEAD
from yourturn.providers.contract import Contents, SideFile
from yourturn.providers.records import Record


class Team(NamedTuple):
    """Sessions that work for another, each perhaps in a process of its own."""

    name: str
    lead: str
    lead_pid: int
    # Whether each member is active, or None if the file does not say.
    at_work: Mapping[str, bool | None]
    has_panes: bool
    at: float  # When the file was written.
    changed_at: float  # When `busy_members` last changed.

    @property
    def busy_members(self) -> set[str]:
        return {name for name, at_work in self.at_work.items() if at_work is not False}


def _parse(contents: Contents, previous: Team | None) -> Team:
    record = read.document(contents.text)
    members = [each for each in read.parts(record, "members") if each.get("name") != LEAD]
    team = Team(
        name=read.string(record, "name"),
        lead=read.string(record, "leadSessionId"),
        lead_pid=int(read.number(read.part(record, "leadProcess"), "pid")),
        at_work={
            read.string(each, "name"): read.flag(each, "isActive") if "isActive" in each else None
            for each in members
        },
        has_panes=any(map(_has_pane, members)),
        at=contents.written_at,
        changed_at=contents.written_at,
    )
    is_same = previous and previous.busy_members == team.busy_members
    return team._replace(changed_at=previous.changed_at) if previous and is_same else team


def _has_pane(member: Record) -> bool:
    backend = read.string(member, "backendType")
    return backend != "in-process" if backend else "isActive" in member


TEAMS = SideFile("{root}/teams/*/config.json", _parse, watched=True)
