"""The island's process, fed scenes as the monitor would feed it."""

import importlib.util
import subprocess
import sys
import threading

from tests.support.programs import missing
from tests.support.running import environment
from tests.support.waiting import until
from yourturn.island import protocol

TIMEOUT = 30  # seconds


def require_qt():
    if not importlib.util.find_spec("PySide6"):
        missing("needs Qt: pip install PySide6-Essentials")


def command(home, *options):
    return [sys.executable, "-m", "yourturn.island", "--place", str(home / "place.json"), *options]


class Child:
    def __init__(self, home, *options, **env):
        self.requests, self.received = [], 0
        self._log = home / "island.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command(home, *options),
                env=environment(home, **env),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        try:
            self.wait_for(protocol.Ready())
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, failure, *_):
        code = self.stop()
        assert failure or (code == 0 and "Traceback" not in self.stderr), f"{code}: {self.stderr}"

    @property
    def stderr(self):
        return self._log.read_text(errors="replace")

    def show(self, scene):
        self.write(protocol.encode(scene))

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def wait_for(self, request, count=1):
        until(
            lambda: self.requests.count(request) >= count,
            lambda: f"{request} (number {count}) in {self.requests}\n{self.stderr}",
        )

    def stop(self):
        """Closes its standard input, and returns its exit code."""
        self.process.stdin.close()
        try:
            return self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self._reader.join(TIMEOUT)

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                if (request := protocol.decode_request(line)) == protocol.Received():
                    self.received += 1
                else:
                    self.requests.append(request)
