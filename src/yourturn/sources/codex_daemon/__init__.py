"""Learns of Codex's approvals from its local daemon, since its transcripts do not record them.

The daemon's interface is experimental. This describes Codex 0.177.3 on Linux.

The monitor speaks JSON-RPC over a WebSocket on `app-server-control/app-server-control.sock`, in
each watched Codex folder, if the socket belongs to the user. The listener never starts the daemon
or answers a request. Its calls are:

- `initialize` and `initialized`, after which the daemon sends `thread/status/changed` for every
  thread. The flag `waitingOnApproval` is the evidence.
- `thread/loaded/list` and `thread/read`, once a connection, for dialogs that are already open.
- `thread/unsubscribe`, because the daemon subscribes every client to each new subagent, and a
  subscriber would keep it loaded. With the monitor connected, a thread and its subagent still
  unload 60 s after `/quit`, and the daemon still exits at once on SIGTERM.

Each approval gets a card, also within one turn, and a subagent's appears under the session that the
person sees. An automatic reviewer's decision gets none. A card goes as soon as the person answers,
even if the command runs on, or when the daemon dies. It stays if the terminal is killed, since the
daemon keeps the turn waiting. A dialog that was open before the monitor started or reconnected
makes no sound. The card shows the command, or a patch's files, if the rollout has one open call
that spells them out. It shows none for a script that calls several tools or computes its command.

The daemon says that a thread waits, but not for which request. So approvals that one thread asks
for at the same moment share a card, which goes with the last. If one script's approval is answered
and its next opens while the monitor is down, they count as one too. `codex-dialogs.json` in the
state folder holds the ids and times of the open dialogs. After a gap, a thread that still waits
keeps its lease unless the rollout shows that the call has ended.

There are no pings and no timers while the daemon is quiet or absent. A change in the socket's
folder, or in a rollout, prompts a look for a new daemon. A broken connection is tried again three
times, over 1.3 s. Meanwhile a blocked session is `unknown`: its card stays, and no new alert is
raised. After that the card goes, and the same daemon is left alone for at least a minute. A daemon
has 5 s to answer, of which start-up waits for 1 s. A message over 8 MiB breaks the connection.
"""
