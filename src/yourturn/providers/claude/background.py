"""What a Claude Code session has left running, from its start to its report or its stop.

Background work begins with a tool result that is `async_launched` (by `agentId` or `taskId`) or
`teammate_spawned`, or that has `resumedAgentId` or a teammate's `routing`. It outlives prompts. It
ends with its notification, with `TaskStop`, when its output is fetched (reported), or with its
process. A shell or a monitor is not awaited, and is only mentioned on the card.

A turn that a monitor's event begins replaces the card in silence. The turn after the monitor's
stream has ended alerts. So does a turn in which the monitor expired or was stopped, unless the
model started another.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from yourturn.providers import records as read
from yourturn.providers.records import Record
from yourturn.structs import replace

LEAD = "team-lead"
_TASK = re.compile(r"<(?:task|agent|shell)-id>([^<]+)</")
_IDLE = re.compile(
    r'<teammate-message teammate_id="([^"]+)"[^<>]*>\s*'
    r'\{\s*"type":\s*"(?:idle_notification|shutdown_approved)"'
)
# Some versions name a resumed agent only in the path of its output (reported).
_RESUMED = re.compile(r"resumed .{0,30}in the background.*[/\\](\w+)\.output")
_NOTIFICATION = "<task-notification>"
# 2.1.358 writes "expired".
_EXPIRED = re.compile(r"<event>\s*\[Monitor (?:expired|timed out|stopped)")
_COUNTS = ("pendingBackgroundAgentCount", "pendingWorkflowCount")
_MAX_MESSAGE_LENGTH = 1000  # Characters.
_OVER = ("completed", "failed", "killed", "stopped")


class Task(NamedTuple):
    """An agent, a workflow or a teammate, whose report will wake the session."""

    id: str  # A teammate goes by its name.
    at: float
    teammate: bool = False


class Background(Struct, frozen=True):
    tasks: tuple[Task, ...] = ()
    shells: frozenset[str] = frozenset()  # Commands and monitors, which may never end.
    # A monitor stays here until the model has been told of its end.
    monitors: frozenset[str] = frozenset()
    queued: frozenset[str] = frozenset()  # Tasks whose report is queued but not yet delivered.
    # When `turn_duration` last counted pending tasks, or 0 if it has since counted none.
    counted_at: float = 0.0
    has_team: bool = False  # True if the session has started a teammate.
    has_panes: bool = False  # True if a teammate runs in a process of its own.

    def starting(self, task: Task) -> Background:
        return replace(self, tasks=(*self.without({task.id}).tasks, task))

    def without(self, ids: Collection[str]) -> Background:
        tasks = tuple(task for task in self.tasks if task.id not in ids)
        return replace(
            self,
            tasks=tasks,
            shells=self.shells.difference(ids),
            monitors=self.monitors.difference(ids),
        )

    def after_call(self, outcome: Record, at: float) -> Background:
        """Applies a tool's result. Any tool may use these field names, so odd types are ignored."""

        def named(record: Record, *names: str) -> str:
            return next((v for name in names if isinstance(v := record.get(name), str) and v), "")

        status, task = named(outcome, "status"), read.optional(read.part, outcome, "task")
        if status == "teammate_spawned":
            name = named(outcome, "name", "teammate_id", "agentId").partition("@")[0]
            panes = self.has_panes or outcome.get("is_splitpane") is not False
            return replace(
                self.starting(Task(name, at, teammate=True)), has_team=True, has_panes=panes
            )
        if status in ("async_launched", "remote_launched"):
            return self.starting(Task(named(outcome, "agentId", "taskId"), at))
        in_words = _RESUMED.search(named(outcome, "message")[:_MAX_MESSAGE_LENGTH])
        if resumed := named(outcome, "resumedAgentId") or (in_words and in_words[1]):
            return self.starting(Task(resumed, at))
        to = named(read.optional(read.part, outcome, "routing"), "target").lstrip("@")
        if to not in ("", "*", "team", LEAD):
            return self.starting(Task(to, at, teammate=True))
        if "timeoutMs" in outcome and (monitor := named(outcome, "taskId")):
            return replace(self, shells=self.shells | {monitor}, monitors=self.monitors | {monitor})
        if shell := named(outcome, "backgroundTaskId"):
            return replace(self, shells=self.shells | {shell})
        if named(task, "status") in _OVER:  # Its output was fetched, so no report will come.
            return self.without({named(task, "task_id")})
        if status in _OVER:
            return self.without({named(outcome, "agentId", "taskId", "task_id")})
        return self.without({named(outcome, "task_id", "shell_id").partition("@")[0]} - {""})

    def after_queuing(self, text: str) -> Background:
        over = _reported(text)
        awaited = {task.id for task in self.tasks if task.id in over}
        return replace(self.without(over), queued=self.queued | awaited, monitors=self.monitors)

    def after_delivery(self, text: str) -> Background:
        """Applies a delivered report.

        If it was queued, it has ended its task already, and that agent may since have been resumed.
        """
        over, known = (
            _reported(text),
            replace(self, monitors=self.monitors | monitors_with_events(text)),
        )
        return replace(known.without(over - self.queued), queued=self.queued - over)

    def after_closing(self, record: Record, at: float) -> Background:
        """Applies the counts of pending tasks in a `turn_duration` record.

        Not every version writes them, so a missing count ends only the tasks that were counted
        before.
        """
        if any(read.number(record, name) for name in _COUNTS):
            return replace(self, counted_at=at)
        over = {task.id for task in self.tasks if not task.teammate and task.at <= self.counted_at}
        return replace(self.without(over), counted_at=0.0)


def monitors_with_events(text: str) -> set[str]:
    """Returns the ids of the monitors that have an event in the notification."""
    notes = text.split(_NOTIFICATION)
    return {name for note in notes if _is_event(note) for name in _TASK.findall(note)}


def is_progress(text: str) -> bool:
    """Whether the notification has only events of monitors, and reports the end of nothing."""
    notes = text.split(_NOTIFICATION)
    return all(map(_is_event, notes[1:] or notes))


def has_monitors_end(text: str, monitors: Collection[str]) -> bool:
    return not is_progress(text) and not _reported(text).isdisjoint(monitors)


def _is_event(note: str) -> bool:
    """Whether a note is a monitor's event, and not its last line, which comes with a status.

    What a monitor prints may hold any tag, so only the text outside the event is searched.
    """
    before, tag, rest = note.partition("<event>")
    return bool(tag) and "<status>" not in before + rest.rpartition("</event>")[2]


def _reported(text: str) -> set[str]:
    ends = (n for n in text.split(_NOTIFICATION) if not _is_event(n) or _EXPIRED.search(n))
    return {name for note in ends for name in (*_TASK.findall(note), *_IDLE.findall(note))}
