"""Fetches a whole need from a host, through a feed of its own that ends once it has answered."""

import asyncio
import json

import msgspec

from yourturn.model import Need, Session, WholeNeed
from yourturn.settings import Host
from yourturn.sources.hosts import link
from yourturn.sources.hosts.link_errors import LinkError
from yourturn.sources.hosts.reader import Batch
from yourturn.sources.hosts.wire import Name

_TIMEOUT = 20.0  # Seconds.


def read(host: Host, session: Session) -> WholeNeed | str:
    """Blocks, and returns the whole need or the reason why it is not available."""
    name = Name(session.provider, session.id)
    try:
        batch, _ = asyncio.run(link.once(host, _TIMEOUT, show=name))
    except LinkError as error:
        return f"{host.name} could not be asked for the rest: {error.cause}."
    if not (session.need and _has_need(batch, name, session.need)):
        return f"It no longer waits with this on {host.name}."
    if not batch.shown:
        return f"The yourturn on {host.name} is too old to send the rest. Upgrade it there."
    try:
        return msgspec.convert(json.loads(batch.shown), WholeNeed)
    except (ValueError, RecursionError):
        return f"What {host.name} sent for the rest is not valid."


def _has_need(batch: Batch, name: Name, need: Need) -> bool:
    theirs = dated.listed.need if (dated := batch.changes.get(name)) else None
    ours = need.kind, need.turn, need.request
    return theirs is not None and (theirs.kind, theirs.turn, theirs.request) == ours
