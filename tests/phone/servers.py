"""Servers on loopback: the real ntfy, and a scripted one for what that will not do on demand."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import missing
from tests.support.waiting import until

PROGRAM = Path(__file__).parents[2] / ".agents" / "ntfy" / "bin" / "ntfy"
TOPIC = "very-secret-topic"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Ntfy:
    """Options are those of `ntfy serve`. Its cache outlasts a restart."""

    def __init__(self, folder, **options):
        if not PROGRAM.exists():
            missing("needs the ntfy server: bash .ci/ntfy")
        self._folder, self._process, self.port = folder, None, free_port()
        self.server, self.token = f"http://127.0.0.1:{self.port}", ""
        self.url = f"{self.server}/{TOPIC}"
        options = {
            "listen_http": f"127.0.0.1:{self.port}",
            "cache_file": str(folder / "cache.db"),
            "auth_file": str(folder / "auth.db"),
            "visitor_request_limit_burst": 100_000,
            **options,
        }
        folder.mkdir()
        settings = {name.replace("_", "-"): value for name, value in options.items()}
        (folder / "server.yml").write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = self._run("serve", stdout=subprocess.DEVNULL)

        def listens():
            assert self._process.poll() is None, "ntfy ended"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        until(listens, "ntfy listening")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def grant(self, access="read-write"):
        """Makes a user with that access to the topic, and returns their token."""
        for words in (
            ["user", "add", "me"],
            ["access", "me", TOPIC, access],
            ["token", "add", "me"],
        ):
            said = self._run(*words, stdout=subprocess.PIPE).communicate()[0]
        self.token = re.search(r"tk_\w+", said)[0]
        return self.token

    def request(self, method, path, body=None, headers=None):
        headers = headers or ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def events(self, topic=TOPIC):
        """All that a subscriber has been sent."""

        def poll():
            # ntfy seems to refuse a good token while it handles a bad one from the same address.
            reply = self.request("GET", f"/{topic}/json?poll=1")
            return reply if reply[0] != 403 else None

        status, body = until(poll, "ntfy accept the token")
        assert status == 200, body
        return [json.loads(line) for line in body.splitlines()]

    def kinds(self, topic=TOPIC):
        return [event["event"] for event in self.events(topic)]

    def phone(self, topic=TOPIC):
        """What an app that honours updates and deletions now shows."""
        latest = {event["sequence_id"]: event for event in self.events(topic)}
        return [event for event in latest.values() if event["event"] == "message"]

    def _run(self, command, *words, stdout):
        return subprocess.Popen(
            [PROGRAM, command, "--config", self._folder / "server.yml", *words],
            env={"HOME": str(self._folder), "NTFY_PASSWORD": "throwaway"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            text=True,
        )


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    at: float


class Scripted:
    """`answer(request)` gives (status, body) and perhaps headers, or None to hang up.

    Like a proxy that passes only the topic, it does not tell of the daily limit.
    """

    def __init__(self, answer):
        self.answer, self.requests, self.over = answer, [], threading.Event()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                if self.path == "/v1/account":
                    return self.send_error(404)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, dict(self.headers), body, time.time())
                outer.requests.append(request)
                if reply := outer.answer(request):
                    status, body, headers = (*reply, {})[:3]
                    with contextlib.suppress(OSError):
                        self.send_response(status)
                        for name, value in {"Content-Length": len(body), **headers}.items():
                            self.send_header(name, str(value))
                        self.end_headers()
                        self.wfile.write(body)
                return None

            do_GET = do_POST = do_DELETE = serve  # noqa: N815 - the names that http.server calls.

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/{TOPIC}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.over.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def methods(self):
        return [request.method for request in self.requests]


def relay(ntfy, request):
    return ntfy.request(request.method, request.path, request.body, request.headers)


def old_ntfy(request):
    """Before 2.16 there were no sequence ids, and no route for deleting."""
    if request.method == "DELETE":
        return 404, b'{"code":40401,"http":404,"error":"page not found"}'
    if json.loads(request.body)["priority"] > 5:
        return 400, b'{"code":40007,"http":400,"error":"invalid priority parameter"}'
    return 200, b'{"id":"abc","event":"message"}'
