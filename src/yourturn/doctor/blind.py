"""What cannot be seen of the sessions that are there, once the hooks in place are allowed for."""

import contextlib
import os
import re
from collections.abc import Collection

from yourturn.model import Blind, Session
from yourturn.providers import PROVIDERS
from yourturn.sources.registry import SIDE_CHANNELS
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import Liveness
from yourturn.wording.titles import why_unread

_HOOK = re.compile(
    rb'^(?!\s*//).*"command"\s*:\s*".*yourturn.*\breport\b.*\bapproval\b', re.MULTILINE
)


def spots(session: Session, reporting: Collection[str]) -> list[Blind]:
    """`reporting` names the agents whose hooks have been heard from."""
    return [
        _with_title(blind, session)
        for blind in session.blind
        if not (blind.hook and (session.provider in reporting or _is_set(session, blind.hook)))
    ]


def of_one(session: Session, reporting: Collection[str]) -> list[Blind]:
    """Also asks the agent's side channel, as its files do not say whether that has the session."""
    channel, found = SIDE_CHANNELS.get(session.provider), spots(session, reporting)
    if found or not channel or session.liveness is not Liveness.ALIVE:
        return found
    visible, why = channel.diagnose(session.profile, [session])
    return [] if visible else [Blind("approval", why)]


def _with_title(blind: Blind, session: Session) -> Blind:
    """A title needs no setting up, so it comes before the provider's own cure."""
    provider = PROVIDERS.get(session.provider)
    titles = provider.titles if provider and blind.is_in_title else None
    if not (why := titles and why_unread(session, titles.turned_off_by)):
        return blind
    return replace(blind, cure=" ".join(filter(None, (why, blind.cure))))


def _is_set(session: Session, settings: str) -> bool:
    project = "" if session.is_project_foreign else session.project
    in_project = os.path.join(project, PROVIDERS[session.provider].root)
    for folder in filter(os.path.isabs, (session.profile, in_project)):
        with contextlib.suppress(OSError, ValueError):
            if _HOOK.search(files.read(os.path.join(folder, settings), 2**20)):
                return True
    return False
