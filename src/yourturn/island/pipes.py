"""Standard input and output: scenes in, requests out."""

from __future__ import annotations

import os
import sys
import threading

from PySide6.QtCore import QObject, Signal

from yourturn.island import protocol


class Pipes(QObject):
    received = Signal(object)
    closed = Signal()

    def listen(self) -> None:
        # A thread, because Qt cannot wait on an anonymous pipe on Windows.
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, request: protocol.Request) -> None:
        line = protocol.encode(request)
        try:
            while line:
                line = line[os.write(sys.stdout.fileno(), line) :]
        except OSError:
            self.closed.emit()

    def _read(self) -> None:
        try:
            # Not `sys.stdin` itself, whose lock the interpreter needs in order to exit.
            with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
                for line in lines:
                    try:
                        self.received.emit(protocol.decode_scene(line))
                    except ValueError as error:
                        print(f"yourturn island: {error}", file=sys.stderr)
        finally:
            self.closed.emit()
