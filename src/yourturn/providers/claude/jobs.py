"""Claude Code's `jobs/<id>/state.json`: a background session, from before it has a transcript.

A job that is `blocked` before it has a registry entry, as on a project's MCP server, needs an
approval. Its process is not known, so that card expires like a finished turn's.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from yourturn.model import Need
from yourturn.providers import records as read
from yourturn.providers.claude.attach import job_id
from yourturn.providers.contract import Contents, Evidence, SideFile
from yourturn.providers.records import Record
from yourturn.terms import NeedKind
from yourturn.text import plain

_NO_PROMPT = "send a prompt to start"


class Job(NamedTuple):
    id: str
    project: str
    prompt: str
    name: str
    created_at: float
    dialog: Need | None  # A dialog that holds the session up before it has a registry entry.


def _parse(contents: Contents, previous: Mapping[str, Job] | None) -> Mapping[str, Job]:
    record = read.document(contents.text)
    if not (session := read.string(record, "sessionId")):
        return {}
    dialog = _dialog(record, contents.written_at)
    earlier = previous[session].dialog if previous and session in previous else None
    if dialog and earlier and dialog.preview == earlier.preview:
        dialog = earlier  # Every rewrite has a new date, but a rename must not make a new dialog.
    job = Job(
        id=job_id(record, "daemonShort"),
        project=read.string(record, "cwd"),
        prompt=plain(read.string(record, "intent")),
        name=plain(read.string(record, "name")),
        created_at=read.timestamp(record, "createdAt") if "createdAt" in record else 0.0,
        dialog=dialog,
    )
    return {session: job}


def _dialog(record: Record, written_at: float) -> Need | None:
    """Returns the dialog that holds the job up at its start, if there is one.

    In 2.1.358 the state is also `blocked` after an answer that asks something, which the transcript
    already shows. A `tempo` of `blocked` says nothing, since every moved conversation has it.
    """
    needs = read.optional(read.string, record, "needs")
    if read.string(record, "state") != "blocked" or not needs or _NO_PROMPT in needs:
        return None
    has_run = record.get("linkScanPath") or record.get("needsAsk")
    if has_run and read.optional(read.part, record, "mcpApprovalBlock").get("needs") != needs:
        return None
    at = read.timestamp(record, "updatedAt") if "updatedAt" in record else written_at
    return Need(NeedKind.APPROVAL, "start", at, str(at), plain(needs), dialog=True)


JOBS = SideFile("{root}/jobs/*/state.json", _parse, watched=True, introduces=True)


def job_of(evidence: Evidence[Any]) -> Job | None:
    own = (each[evidence.id] for each in evidence.side_file_values(JOBS) if evidence.id in each)
    return max(own, key=lambda job: job.created_at, default=None)
