"""The notification that says why a monitor refused to start. The next monitor removes it."""

import contextlib
import shutil

from yourturn.notices import Notices
from yourturn.paths import Paths
from yourturn.sinks.desktop.notifications import NotificationSink
from yourturn.state.ledger import Ledger
from yourturn.system import files


async def show(paths: Paths, message: str, *, stays: bool) -> None:
    """Shows the message in place of any earlier one. A separate ledger stores its id."""
    with contextlib.suppress(OSError):
        files.make_private(paths.state)
        files.make_private(paths.refusal)
    with contextlib.closing(Ledger(paths.refusal / "ledger.sqlite", Notices())) as ledger:
        sink = NotificationSink(ledger, Notices(), lambda request: None)
        if message:
            (sink.show_persistent if stays else sink.note)(message)
        await sink.close(leaving_messages=True)


async def withdraw(paths: Paths) -> None:
    if paths.refusal.exists():
        await show(paths, "", stays=True)
        shutil.rmtree(paths.refusal, ignore_errors=True)
