"""Finds the parent of a subagent whose only link to it is the text of its task."""

from __future__ import annotations

from yourturn.providers.contract import TaskFingerprints


class Delegations:
    """Matches the tasks that sessions gave to the prompts that other sessions received.

    Each call matches at most one session, so a person who types the same words is not taken for a
    subagent. The parent and the subagent may be read in either order.
    """

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}  # Each subagent's parent.
        self._tasks: dict[str, TaskFingerprints] = {}
        self._parents: set[str] = set()

    def note(self, session: str, tasks: TaskFingerprints, parent: str | None) -> set[str]:
        """Records a session's tasks, and returns the sessions whose parent changed.

        `parent` is the parent that the session's path names, if any.
        """
        old, self._tasks[session] = self._tasks.get(session), tasks
        if tasks == old:
            return set()
        before = dict(self.parents)
        if tasks.given:
            self._parents.add(session)
        if parent:
            self.parents[session] = parent
        elif not old or old.received != tasks.received:
            self.parents.pop(session, None)
            for parent in sorted(self._parents):
                self._adopt(parent, session)
        if tasks.given and (not old or old.given != tasks.given):
            for other in reversed(self._tasks):  # The newest session is the likeliest match.
                self._adopt(session, other)
        return {child for child, _ in before.items() ^ self.parents.items()}

    def forget(self, session: str) -> None:
        if self._tasks.pop(session, None):
            self._parents.discard(session)
            self.parents = {c: p for c, p in self.parents.items() if session not in (c, p)}

    def _adopt(self, parent: str, child: str) -> None:
        given, received = self._tasks[parent].given, self._tasks[child].received
        if child in self.parents or not received or not set(received).issubset(given):
            return
        ancestor: str | None = parent
        for _ in self._tasks:
            if ancestor == child:
                return
            ancestor = self.parents.get(ancestor or "")
        siblings = (self._tasks[c] for c, p in self.parents.items() if p == parent)
        if sum(each.received[:1] == received[:1] for each in siblings) < given.count(received[0]):
            self.parents[child] = parent
