"""`yourturn run`."""

import asyncio
import os
import sys
from argparse import Namespace

from yourturn import settings
from yourturn.answers import trust
from yourturn.autostart import is_login
from yourturn.errors import UserError
from yourturn.monitor import loop, upgrade
from yourturn.paths import Paths
from yourturn.sinks.desktop import refusal
from yourturn.sinks.terminal import Detached, JsonLines, Log, Output
from yourturn.state import instance, takeover
from yourturn.text import plain


def run(arguments: Namespace) -> None:
    trust.mark_if_started_by_agent()
    paths, is_unattended = Paths.of_user(), arguments.detached or is_login(sys.orig_argv)
    since = upgrade.handed_over_at()
    try:
        if not (is_unattended or since):
            settings.load(paths.settings)
        if arguments.detached:
            _require_reachable(paths)
    # Nobody may be reading the output, so the error is shown on the desktop too.
    except UserError as error:
        if not instance.seems_running(paths):
            message = f"It did not start, so nothing alerts. {plain(str(error), 600)}"
            asyncio.run(
                refusal.show(paths, message, stays=not (sys.stderr and sys.stderr.isatty()))
            )
        raise
    if is_unattended and not since:
        if takeover.leaves_live_desktop(paths):
            os.environ.setdefault(trust.MARK, trust.BY_TAKEOVER)
        since = takeover.stop_old_monitor(paths)
    installation = upgrade.Installation()
    asyncio.run(loop.run(paths, _output(arguments), since=since, installation=installation))
    if installation.replaced_at:
        upgrade.hand_over(installation.replaced_at)


def _require_reachable(paths: Paths) -> None:
    """Requires a usable state folder, without which `start` and `stop` cannot find a monitor."""
    try:
        instance.prepare(paths)
    except OSError as error:
        raise UserError(
            f"{paths.state} cannot be used ({error.strerror}), so `yourturn stop` could not end a "
            "monitor in the background. Mend that, or use `yourturn run`, which does without it."
        ) from None


def _output(arguments: Namespace) -> Output:
    if arguments.detached:
        return Detached()
    if arguments.json:
        return JsonLines()
    if not (sys.stdout and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        return Log()
    from yourturn.sinks.terminal.live import LiveTable

    return LiveTable()
