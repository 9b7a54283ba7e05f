"""Messages in the shapes that Codex 0.177.3's daemon sends."""

IDLE = {"type": "idle"}
WORKING = {"type": "active", "activeFlags": []}
WAITING = {"type": "active", "activeFlags": ["waitingOnApproval"]}
NO_SUCH_CALL = {"code": -32600, "message": "Invalid request: unknown variant `thread/x`"}
NOT_LOADED = {"code": -32600, "message": "thread not loaded"}


def changed(thread, status, **fields):
    params = {"threadId": thread, "status": status}
    return {"method": "thread/status/changed", "params": params, **fields}


def approval_request(thread):
    params = {"threadId": thread, "command": "/bin/bash -lc ./deploy.sh"}
    return {"method": "item/commandExecution/requestApproval", "id": 5, "params": params}
