"""Explains why a link failed, and what to do. A host's own output is only ever quoted."""

import re
import sys

from yourturn.settings import Host
from yourturn.sources.hosts import wire
from yourturn.system.privacy import LOCAL_NETWORK
from yourturn.terms import Notice, Severity, Topic
from yourturn.text import plain

# Seconds before the next try.
_FIRST_PAUSE = 1.0
_MAX_PAUSE = 30.0
_MAX_PERMANENT_PAUSE = 300.0  # This is long, since servers ban clients that keep being refused.

_SSH_FAILED = 255
_NOT_FOUND = 127
_UPGRADE = "Install the same release on both machines."
# Each row has a pattern in the output of ssh or a shell, the cause and the cure. The first match
# wins.
_PERMANENT = (
    (
        r"HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY",
        "its host key has changed",
        "Find out why before you trust it; {login} names the old key.",
    ),
    (
        r"Host key verification failed",
        "its host key is not known",
        "Run {login} once, and check the fingerprint before you accept it.",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "it refused the login, and yourturn never asks for a password",
        "Make {login} work with no prompt: `ssh-copy-id` installs a key and `ssh-add` unlocks it.",
    ),
    (r"invalid choice: .?feed", "its yourturn is too old to have a feed", _UPGRADE),
    (
        r"input device is not a TTY",
        "its command wants a terminal",
        "Take `-t` out of its `command`, and keep `-i`.",
    ),
)
_MISSING = r"yourturn\W*(command )?not found|yourturn\W+(No such file|executable file not found)"


class LinkError(Exception):
    def __init__(
        self, cause: str, cure: str, *, is_permanent: bool = False, timed_out: bool = False
    ) -> None:
        super().__init__(cause)
        self.cause, self.cure = cause, cure
        self.is_permanent = is_permanent  # True if only a person can fix it.
        self.timed_out = timed_out  # True if the host did not answer in time.

    def notice(self, host: Host) -> Notice:
        severity = Severity.ERROR if self.is_permanent or self.timed_out else Severity.WARNING
        cause = f"Cannot follow {host.name}: {self.cause}."
        return Notice(Topic.HOST, severity, cause, self.cure, host.name)

    def pause(self, failures: int) -> float:
        """Returns the seconds to wait after this many failures in a row."""
        growth, longest = (4, _MAX_PERMANENT_PAUSE) if self.is_permanent else (2, _MAX_PAUSE)
        return min(longest, _FIRST_PAUSE * float(growth ** min(failures - 1, 10)))


OLDER = (
    "That is older than the release here. Until it is upgraded, a click may open a new terminal, "
    "and what you are looking at there may alert too."
)
LOST = LinkError("the link was lost", "Its sessions are unknown until it is back.")
SILENT = LinkError("it has stopped answering", LOST.cure, timed_out=True)


def invalid(what: str) -> LinkError:
    return LinkError(f"its feed is not valid ({plain(what, 120)})", _UPGRADE, is_permanent=True)


def other_format(hello: wire.Hello) -> LinkError:
    cause = (
        f"its yourturn {plain(hello.version, 20)} has feed format {hello.format}, "
        f"and this one reads {wire.FORMAT}"
    )
    older = "here" if hello.format > wire.FORMAT else "there"
    return LinkError(cause, f"Upgrade yourturn {older}.", is_permanent=True)


def no_feed(banner: str) -> LinkError:
    cure = "Check that `yourturn feed` runs there, and that the login waits for nothing first."
    cause = f'it printed "{banner}" but no feed' if banner else "no feed began"
    return LinkError(cause, cure, timed_out=True)


def skipped(banner: str) -> str:
    return (
        f'Its login prints "{banner}" before the feed, which is passed over. To be rid of it, '
        "have the shell's start-up files print only when the shell is interactive."
    )


def not_started(program: str, why: str) -> LinkError:
    cure = "Install it, or correct the host's entry in the settings."
    if program == "ssh":
        cure = "Install OpenSSH's client."
    return LinkError(f"{plain(program)} cannot be run here ({why})", cure, is_permanent=True)


def ended(host: Host, code: int | None, errors: str, *, greeted: bool, banner: str) -> LinkError:
    """Explains a command that ended before its link was up. `errors` is its standard error."""
    login = f"`ssh {host.ssh}`" if host.ssh else "its `command`"
    for pattern, cause, cure in _PERMANENT:
        if re.search(pattern, errors):
            return LinkError(cause, cure.format(login=login), is_permanent=True)
    if code == _NOT_FOUND or re.search(_MISSING, errors):
        cure = (
            "Install it there, or link it into ~/.local/bin: ssh does not get a terminal's PATH."
            if host.ssh
            else "Install it there, or give its whole path in `command`."
        )
        return LinkError("yourturn was not found there", cure, is_permanent=True)
    last = plain(errors.strip().rpartition("\n")[2]).rstrip(".")
    if host.ssh and code == _SSH_FAILED:
        cure = f"Check the address, and that {login} works."
        if sys.platform == "darwin" and "No route to host" in last:
            cure = f"{cure} {LOCAL_NETWORK}"
        return LinkError(f"it cannot be reached ({last or 'ssh gave no reason'})", cure)
    if greeted and code == 0:
        cure = "Its input must stay open: `docker exec` and `kubectl exec` need `-i`."
        return LinkError("its feed ended at once", cure, is_permanent=True)
    if not (code or greeted):
        return no_feed(banner)
    cure = "Run `yourturn feed` there to see why." if host.ssh else "Check its `command`."
    return LinkError(f"its feed failed ({last or f'exit code {code}'})", cure)
