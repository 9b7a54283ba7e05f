"""The request that an agent's channel hands to the service. A new agent needs only a channel."""

from collections.abc import Callable
from typing import NamedTuple

from yourturn.offers import AgentRequest, Verdict
from yourturn.terms import SessionRef


class OpenRequest(NamedTuple):
    ref: SessionRef
    request: AgentRequest
    send: Callable[[Verdict], None]  # Sends a verdict for this request and no other.
    release: Callable[[], None] = lambda: None  # Tells the agent that no verdict will come.
    lease: str = ""  # The lease of the request's dialog, if the channel knows it.
    runners: frozenset[int] | None = None  # The session's process must have one of these pids.
