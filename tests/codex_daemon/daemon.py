"""A scripted daemon on a unix socket, behind a link as the real one is."""

import asyncio
import contextlib
import json
import os
import tempfile
import threading

from websockets.asyncio.server import unix_serve
from websockets.exceptions import ConnectionClosed

from tests.codex_daemon.messages import changed
from tests.support.waiting import until

PASSIVE = {"initialize", "initialized", "thread/loaded/list", "thread/read", "thread/unsubscribe"}


class Daemon:
    """Leaving the context checks that it was sent nothing but passive calls."""

    def __init__(self, root):
        self.link = root / "app-server-control" / "app-server-control.sock"
        self.threads = {}
        self.replies = {}  # By method, in place of the usual ones.
        self.received = []
        self.connections = 0
        self.answering = threading.Event()
        self.answering.set()
        self._clients, self._server = set(), None

    def __enter__(self):
        # A socket's path holds about 100 bytes, which a test's folder may exceed.
        self._folder = tempfile.TemporaryDirectory(prefix="daemon-", dir="/tmp")
        self._socket = os.path.join(self._folder.name, "socket")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.kill()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()
        assert [message for message in self.received if message.get("method") not in PASSIVE] == []

    def start(self):
        async def serve():
            return await unix_serve(self._serve, self._socket, ping_interval=None)

        self._server = self._run(serve())
        if not self.link.is_symlink():
            self.link.parent.mkdir(parents=True, exist_ok=True)
            self.link.symlink_to(self._socket)

    def kill(self):
        """Leaves the link behind."""

        async def end(server):
            server.server.close()
            await self._abort()
            server.close()
            await server.wait_closed()

        if server := self._server:
            self._server, self.threads = None, {}
            self._run(end(server))

    def hang_up(self):
        self._run(self._abort())

    def set(self, thread, status):
        self.threads[thread] = status
        self.send(changed(thread, status))

    def send(self, message):
        async def send():
            for client in list(self._clients):
                with contextlib.suppress(ConnectionClosed):
                    await client.send(json.dumps(message))

        self._run(send())

    def calls(self, method):
        return [message for message in self.received if message.get("method") == method]

    def wait_for(self, method, count=1):
        until(lambda: len(self.calls(method)) >= count, lambda: f"{method} in {self.received}")

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _abort(self):
        for client in self._clients:
            client.transport.abort()

    async def _serve(self, client):
        self.connections += 1
        self._clients.add(client)
        with contextlib.suppress(ConnectionClosed):
            async for text in client:
                self.received.append(message := json.loads(text))
                await asyncio.to_thread(self.answering.wait)
                if "id" in message:
                    await client.send(json.dumps({"id": message["id"], **self._reply(message)}))
        self._clients.discard(client)

    def _reply(self, call):
        match call.get("method"):
            case method if method in self.replies:
                return self.replies[method]
            case "thread/loaded/list":
                return {"result": {"data": list(self.threads), "nextCursor": None}}
            case "thread/read":
                return {"result": {"thread": {"status": self.threads[call["params"]["threadId"]]}}}
        return {"result": {}}
