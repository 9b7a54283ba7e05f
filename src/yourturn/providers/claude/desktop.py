"""Claude Desktop's catalog of sessions, with the titles and the ids by which it knows them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from yourturn.providers.contract import Contents, Evidence, SideFile
from yourturn.providers.records import document, flag, number, string
from yourturn.terms import Client
from yourturn.text import plain

_FOLDERS = (
    "Library/Application Support",
    ".config",
    "AppData/Roaming",
    "AppData/Local/Packages/Claude_*/LocalCache/Roaming",
)


class DesktopRecord(NamedTuple):
    title: str
    archived: bool
    at: float
    app_id: str


def _parse(
    contents: Contents, previous: Mapping[str, DesktopRecord] | None
) -> Mapping[str, DesktopRecord]:
    record = document(contents.text)
    parsed = DesktopRecord(
        title=plain(string(record, "title")),
        archived=flag(record, "isArchived"),
        at=number(record, "lastActivityAt"),
        app_id=string(record, "sessionId"),
    )
    return {string(record, "cliSessionId"): parsed}


CATALOGS = tuple(
    SideFile(
        f"~/{folder}/Claude/claude-code-sessions/*/*/local_*.json",
        _parse,
        wanted=lambda session: session.client is Client.DESKTOP or bool(session.app_id),
    )
    for folder in _FOLDERS
)


def record_for(evidence: Evidence[Any]) -> DesktopRecord | None:
    """Returns the session's newest record, and prefers one that is not archived."""
    records = (each for catalog in CATALOGS for each in evidence.side_file_values(catalog))
    own = (each[evidence.id] for each in records if evidence.id in each)
    return max(own, key=lambda each: (not each.archived, each.at), default=None)
