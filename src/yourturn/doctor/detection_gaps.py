"""Lists the needs that a session's files cannot show, and that no installed hook reports."""

import contextlib
import os
import re
from collections.abc import Collection

from yourturn.model import DetectionGap, Session
from yourturn.providers import PROVIDERS
from yourturn.sources.registry import SIDE_CHANNELS
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import Liveness
from yourturn.wording.titles import why_unread

_HOOK = re.compile(
    rb'^(?!\s*//).*"command"\s*:\s*".*yourturn.*\breport\b.*\bapproval\b', re.MULTILINE
)


def of_session(session: Session, reporting: Collection[str]) -> list[DetectionGap]:
    """`reporting` names the agents whose hooks have been heard from."""
    return [
        _with_title(gap, session)
        for gap in session.detection_gaps
        if not (gap.hook and (session.provider in reporting or _is_set(session, gap.hook)))
    ]


def with_side_channel(session: Session, reporting: Collection[str]) -> list[DetectionGap]:
    """Also asks the agent's side channel, since files do not show if it covers the session."""
    channel, found = SIDE_CHANNELS.get(session.provider), of_session(session, reporting)
    if found or not channel or session.liveness is not Liveness.ALIVE:
        return found
    visible, why = channel.diagnose(session.profile, [session])
    return [] if visible else [DetectionGap("approval", why)]


def _with_title(gap: DetectionGap, session: Session) -> DetectionGap:
    """Puts advice on the terminal's title first, since a title needs no setting up."""
    provider = PROVIDERS.get(session.provider)
    titles = provider.titles if provider and gap.is_in_title else None
    if not (why := titles and why_unread(session, titles.turned_off_by)):
        return gap
    return replace(gap, cure=" ".join(filter(None, (why, gap.cure))))


def _is_set(session: Session, settings: str) -> bool:
    project = "" if session.is_project_foreign else session.project
    in_project = os.path.join(project, PROVIDERS[session.provider].root)
    for folder in filter(os.path.isabs, (session.profile, in_project)):
        with contextlib.suppress(OSError, ValueError):
            if _HOOK.search(files.read(os.path.join(folder, settings), 2**20)):
                return True
    return False
