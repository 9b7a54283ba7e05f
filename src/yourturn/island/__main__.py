"""Runs the island window. The monitor starts it, and ends it by closing its standard input."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from yourturn.island import drawing, native, protocol
from yourturn.island.presenter import Presenter
from yourturn.island.protocol import PageContent, Ready, Received, Scene

_READER_TIMEOUT = 2.0  # Seconds. The reader does not end while standard input stays open.


class Pipes(QObject):
    """Reads scenes from standard input, and writes requests to standard output."""

    received = Signal(object)
    closed = Signal()

    def listen(self) -> threading.Thread:
        # A thread does the reading, because Qt cannot wait on an anonymous pipe on Windows.
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        return reader

    def send(self, request: protocol.Request) -> None:
        line = protocol.encode(request)
        try:
            while line:
                line = line[os.write(sys.stdout.fileno(), line) :]
        except OSError:
            self.closed.emit()

    def _read(self) -> None:
        try:
            # This avoids `sys.stdin` itself, whose lock the interpreter needs in order to exit.
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                for line in lines:
                    try:
                        self.received.emit(protocol.decode_update(line))
                    except ValueError as error:
                        print(f"yourturn island: {error}", file=sys.stderr)
        finally:
            self.closed.emit()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m yourturn.island", description=__doc__)
    parser.add_argument("--place", type=Path, required=True, help="where to remember its place")
    arguments = parser.parse_args()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The monitor handles Ctrl-C.
    variables = native.environment(sys.platform, os.environ)
    if variables.get("QT_QPA_PLATFORM") == "xcb" and not os.environ.get("DISPLAY"):
        print("yourturn island: needs X11 or XWayland, and DISPLAY is not set", file=sys.stderr)
        return 1
    os.environ.update(variables)

    application = QApplication(["yourturn"])
    application.setQuitOnLastWindowClosed(False)
    pipes = Pipes()
    presenter = Presenter(pipes.send, arguments.place)

    def receive(update: Scene | PageContent) -> None:
        if isinstance(update, PageContent):
            presenter.fill_page(update)
        else:
            presenter.receive(update)
            pipes.send(Received())

    pipes.received.connect(receive, Qt.ConnectionType.QueuedConnection)
    pipes.closed.connect(application.quit, Qt.ConnectionType.QueuedConnection)
    drawing.warm_up(presenter.window.devicePixelRatioF())
    pipes.send(Ready())
    reader = pipes.listen()
    code = application.exec()
    # The process would crash if Python exited while the reader was still emitting `closed`.
    reader.join(_READER_TIMEOUT)
    return code


if __name__ == "__main__":
    sys.exit(main())
