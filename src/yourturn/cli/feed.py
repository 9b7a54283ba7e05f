"""`yourturn feed`, and the hidden modes that another machine's `open` runs through ssh."""

import asyncio
import os
import sys
from argparse import Namespace

from yourturn.cli.sessions import SessionReader
from yourturn.errors import UserError
from yourturn.jump import host_side
from yourturn.jump.plan import Targets
from yourturn.jump.system import System
from yourturn.paths import Paths
from yourturn.sources.hosts.serve import serve
from yourturn.state import release
from yourturn.terms import LOCAL, SessionRef


def feed(arguments: Namespace) -> None:
    paths = Paths.of_user()
    if not (name := arguments.attach or arguments.resume):
        asyncio.run(serve(paths, release.current(), sys.stdin.fileno(), sys.stdout.buffer))
        return
    # Scan the files, since a monitor's list may be a moment old.
    sessions = SessionReader(paths).tracker.scan_once()
    if not (session := sessions.get(SessionRef(LOCAL, *name))):
        raise UserError("its host no longer has that session")
    target = Targets(sessions).of(session)
    step = (host_side.attach if arguments.attach else host_side.resume)(target, System())
    if not arguments.check:
        try:
            os.execvpe(step.argv[0], step.argv, os.environ | dict(step.env))
        except OSError as error:
            raise UserError(f"{step.argv[0]} could not be run: {error.strerror}") from None
