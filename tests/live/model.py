"""A model API on loopback that says what the test tells it to, when the test tells it to."""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until


@dataclass(frozen=True)
class Response:
    body: str
    status: int = 200
    headers: dict = field(default_factory=dict)


def plain(value, status=200, headers=None):
    headers = {"content-type": "application/json", **(headers or {})}
    return Response(json.dumps(value), status, headers)


def stream(events):
    """Server-sent events, each named by its `type`."""
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(body, headers={"content-type": "text/event-stream"})


class Model:
    """A request waits until it has an answer, so an agent works for as long as a test needs.

    A subclass speaks one vendor's protocol.
    """

    def __init__(self):
        self._answers = {}
        self._inputs, self._latest = [], ""
        self._changed = threading.Condition()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answer("", plain({}, 503))  # Releases every request that still waits.
        self._server.shutdown()
        self._server.server_close()

    def answer(self, cue, response):
        """Answers every request, waiting or yet to come, whose newest input contains `cue`."""
        with self._changed:
            self._answers[cue] = response
            self._changed.notify_all()

    def mention(self, pattern):
        """What fits the pattern in the latest request of the conversation, prompts and all."""
        return re.search(pattern, self._latest)[0]

    def has_seen(self, cue):
        return any(cue in text for text in self._inputs)

    def wait_for(self, cue):
        until(
            lambda: self.has_seen(cue),
            lambda: f"a request with {cue!r} among {[text[-200:] for text in self._inputs]}",
        )

    def respond(self, path, request):
        if response := self.housekeeping(path, request):
            return response
        text = json.dumps(self.newest_input(request), ensure_ascii=False)
        self._latest = json.dumps(request)
        self._inputs.append(text)
        with self._changed:
            return self._changed.wait_for(
                lambda: next((r for cue, r in self._answers.items() if cue in text), None)
            )

    def housekeeping(self, path, request):
        """The response to a request that is no part of the conversation, or None."""
        raise NotImplementedError

    def newest_input(self, request):
        """What the request holds after the model's own last words."""
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        response = self.server.model.respond(self.path.partition("?")[0], request)
        with contextlib.suppress(ConnectionError):  # The agent may have gone meanwhile.
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body.encode())

    def log_message(self, *_):
        pass
