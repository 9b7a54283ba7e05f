"""`yourturn start`."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from yourturn.answers import trust
from yourturn.autostart import bundle, launch_like_this
from yourturn.errors import UserError
from yourturn.paths import Paths
from yourturn.sinks.terminal import Detached
from yourturn.state import instance, release, snapshot, takeover
from yourturn.state.snapshot import Published
from yourturn.system import desktops, programs, wsl
from yourturn.text import plain

_TIMEOUT = 60.0  # Seconds to wait for a monitor that another process is starting.


def start(arguments: Namespace) -> None:
    trust.mark_if_started_by_agent()
    paths = Paths.of_user()
    is_running, monitor = _running(paths)
    reason = takeover.reason(monitor) if monitor else ""
    if is_running and not reason:
        print("A monitor is already running.")
        if monitor and desktops.has_ended(monitor.desktop):
            print("Its desktop has ended. Run this again on the desktop that you use.")
    elif (failure := _launch(paths)) is None:
        if reason:
            print(f"Took over from a monitor that {reason}.")
        print("The monitor is watching your agents in the background. `yourturn stop` ends it.")
    elif _has_usable_monitor(*_running(paths)):  # Another `start` was quicker.
        print("A monitor is already running.")
    else:
        raise UserError(f"the monitor could not start: {failure}")
    if recipe := wsl.recipe(os.environ):
        print(f"{wsl.CAUSE} {recipe}")


def _has_usable_monitor(is_running: bool, monitor: Published | None) -> bool:
    return is_running and not (monitor and takeover.reason(monitor))


def _running(paths: Paths) -> tuple[bool, Published | None]:
    """Whether a monitor runs, and what it has published. Waits for one that starts or stops."""
    deadline = time.monotonic() + _TIMEOUT
    while instance.seems_running(paths):
        published = snapshot.read(paths.snapshot)
        if published and published.is_suspended:
            raise UserError("the monitor is suspended. `fg` in its terminal resumes it.")
        is_ready = published and (published.snapshot or published.release != release.current())
        if is_ready or time.monotonic() > deadline:
            return True, published
        time.sleep(0.05)
    return False, None


def _launch(paths: Paths) -> str | None:
    """Starts a monitor. Returns None once it is ready, or else the reason why it failed."""
    launch = launch_like_this(os.environ)
    environ = {**os.environ, **launch.variables, "PYTHONIOENCODING": "utf-8"}
    # Over SSH there is no terminal app whose permissions the monitor would inherit.
    if sys.platform == "darwin" and desktops.current():
        from yourturn.autostart import launchd

        try:
            sys.stderr.write(launchd.start(Path.home(), launch.python, environ, Detached.READY))
        except bundle.BundleError as error:
            if _has_usable_monitor(*_running(paths)):
                return str(error)
            if failure := _detach(launch.python, environ):
                return failure
            print(
                f"yourturn: launchd started no monitor ({plain(str(error))}). This one has the "
                "terminal's permissions instead, and from macOS 27 on may end when that quits.",
                file=sys.stderr,
            )
        return None
    return _detach(launch.python, environ)


def _detach(python: str, environ: Mapping[str, str]) -> str | None:
    child, said = (
        programs.detach([python, "-P", "-m", "yourturn", "run", "--detached"], environ),
        "",
    )
    assert child.stdout
    for line in child.stdout:
        if line.strip() == Detached.READY:
            sys.stderr.write(said)
            return None
        said += line
    return said.strip().removeprefix("yourturn: ") or f"its exit code was {child.wait()}."
