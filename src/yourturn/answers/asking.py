"""What every agent's channel gives for one request. Another agent needs only such a channel."""

from collections.abc import Callable
from typing import NamedTuple

from yourturn.offers import AgentRequest, Verdict
from yourturn.terms import SessionRef


class OpenRequest(NamedTuple):
    ref: SessionRef
    request: AgentRequest
    send: Callable[[Verdict], None]  # It can reach this request and no other.
    release: Callable[[], None] = lambda: None  # There will be no verdict.
    lease: str = ""  # Its dialog's, if the channel knows which that is.
    runners: frozenset[int] | None = None  # One of these pids must be the session's own.
