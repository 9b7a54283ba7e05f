"""Why approvals that a terminal's title would show are not seen."""

from yourturn.model import Session
from yourturn.terms import Client, Driver, Liveness

_TERMINALS = (
    "tmux, kitty, WezTerm, GNOME Terminal, xterm, Terminal.app, iTerm2 and the Windows console"
)


def why_unread(session: Session, turned_off_by: str) -> str:
    """Says why the session's title is not read, if a different terminal might help."""
    is_in_terminal = session.client is Client.TERMINAL and session.driver is Driver.PERSON
    has_process = session.liveness is not Liveness.ENDED and (session.process or session.candidates)
    if session.is_title_read or not (is_in_terminal and has_process):
        return ""
    if not session.process and len(session.candidates) > 1:
        return (
            "It is not known which of several processes is its own, or its terminal gives no title "
            f"that can be read; {_TERMINALS} do."
        )
    return (
        f"Its terminal gives no title that can be read; {_TERMINALS} do. The title also says "
        f"nothing if {turned_off_by} for the agent."
    )
