"""The lease engine, which holds every rule about alerts. It uses no files, clocks or threads.

A lease is one need of one session, and the record of what has been done about it. It begins when
the tracker reports the need and ends when the report does. `engine.step` takes the `Memory`, an
observation and the person's inputs, and returns a new memory, the cards and pushes that should
exist, the events that led there, and the time at which to step again.

The aim is that a need interrupts once. Only a snooze, or the end of a mute that took its card down,
lets it interrupt again on the desktop.

A *burst* is several needs that come due within `burst_window`, and so share a card. A *copy* is a
need that a fork or a resume has repeated in another session. A session is *opted in* if the
settings allow alerts for its kind, as they do not by default for subagents and headless runs.

Phases
------

Each lease is in one phase. `transitions.TRANSITIONS` lists every legal move, and `_Step.move` is
the only code that makes one.

    new ──▶ PENDING ───── delay, burst, fresh read ─────▶ SHOWN ──▶ and a push: see `pushes`
     │        ▲  └─▶ HELD (muted, quiet, in view) ◀─ mute ─┤
     │        └───── SNOOZED ◀───────────────── snooze ────┤
     └─ history ─▶ QUIET ◀── acknowledged, seen, expired ──┘

PENDING  The lease waits for its delay, for the rest of its burst, for a check of the focus (at most
         `PROBE_TIMEOUT`) and for a fresh read of its session. Only this phase leads to SHOWN.
SHOWN    The lease is on a card.
HELD     The lease is due, but alerts are off or muted, its pane is in view, or quiet hours or
         do-not-disturb apply. It returns to PENDING, with no new delay, when none of those holds.
         An expired dialog is also held while its host cannot say whether it is still open.
SNOOZED  The person put the lease off until `due`. A snooze is allowed in every phase.
QUIET    The need goes on, but is not shown. Only a snooze leaves this phase, except that the next
         turn of an agent's timer can start the lease afresh (`_Step.renew`).

Ending is not a phase. An ended lease moves to `Memory.ended` with its phase, so a need that
vanishes and returns goes on where it was. There are three exceptions. A SHOWN lease ends as QUIET.
If only its files have gone, it ends as HELD, so that its card returns with them. A PENDING lease
that has never interrupted starts afresh.

A lease's state besides its phase
---------------------------------

arose            The need's date in the agent's record. It orders leases and identifies copies.
fresh_from       A lease may interrupt or be pushed for `fresh_for` after this time, and then it
                 expires. It starts as `arose`, or as now if that is earlier. It moves to the end of
                 a snooze, to the end of a postponement, and to the next turn of an agent's timer.
                 For a usage limit's reset, which may come during sleep, it starts when it is seen.
due              The end of the delay or of the snooze. The end of a hold sets it to now, and a
                 restart begins a PENDING lease's delay again.
card             The name of the lease's card. It is set in SHOWN and in no other phase.
push             The name of the lease's push. It is set when a shown lease is pushed, and outlasts
                 a mute and expiry. It is cleared when the need is over, when the lease is
                 acknowledged, snoozed or seen, and when the settings no longer allow the session or
                 its pushes. A lease whose files have gone keeps it, and so is not pushed twice.
has_interrupted  If true, the lease can be shown only silently. It is set whenever the lease is put
                 on a card, and when a postponement ends after the lease has gone stale. It is
                 cleared by a snooze, and by a mute that takes the card down.
viewed_since     When the pane of a due lease came into view, with the person active. It is cleared
                 when that stops. After `SEEN_AFTER` the lease becomes QUIET and read. It is set
                 only for a need that looking can settle (`Need.ends_when_seen`).
kept_until       A card does not expire before this time. It becomes infinite when the person is
                 away from a SHOWN lease, and `KEEP_AFTER_RETURN` from now once that is over.
postponed        True while a mute, quiet hours or do-not-disturb holds the lease, which cannot
                 expire meanwhile. Any other move clears it.
was_missed       True if the lease expired, or if its turn or reset was awaited and came while no
                 monitor ran. It keeps a QUIET lease unread. Any other move clears it.
marked_unread    True if the person marked a read lease unread. Looking at the pane does not clear
                 it, but any move does.
variant          Whether the need is a plan, a crash, a limit or a reset. No rule reads it.
ended            When the need ended. It is cleared if the need returns.

The loss of a session's files does not clear `postponed`, `was_missed` or `marked_unread`.

A lease is *unread* unless it is QUIET, not missed and not marked. It is *active* if it is unread or
on a push. Time, settings and presence are applied only to active leases.

Cards and pushes
----------------

A card or a push has no phase and no list of members. Its members are the leases that name it, and
it is deleted when no live lease does. Its own state is a `DeliveryHistory`.

arrived          When it was made. Leases that come due within `burst_window` of a card's arrival
                 join that card. The card is pushed `after` seconds from its arrival, or at once if
                 the person is away, and later members join that push.
interruptions    How often it has interrupted. A card interrupts when it is made and when its first
                 blocking need joins, if that lease is fresh and has not interrupted. A restart sets
                 a card's count to zero. A push counts its first ring and each reminder, and a first
                 blocking need replaces it with a new push.
latest           The time of the last interruption. A push's next reminder is counted from it, and
                 a push that is still undelivered `fresh_for` later may no longer ring.

The memory
----------

live             Each session's one lease. A different need ends it and begins another.
ended            Ended leases, for needs that return and for recognising copies. One is forgotten
                 after `remember_for` if it is stale, or when there are over `MAX_REMEMBERED`.
active           The sessions whose live lease is active. It is an index, which `_Step.put` keeps.
unconfirmed      After a restart, every live lease's session. One leaves when its host has been read
                 in full, or sooner if it shows the same need or has moved on. Until then only the
                 person's commands change its lease, and the sinks leave its card as it is.
turns            The turns that were seen running. An entry goes when its turn is seen to end, or
                 after `remember_for` if its session has gone. It tells a turn that ended while no
                 monitor ran, which is missed, from one that is merely history.
resets           When each usage limit is due to reset. At that time the session's need is replaced
                 with a new one (`resets.as_of`). An entry goes then, or with its need.
muted_until,     When the mute of everything, and that of each project, ends. `Mute` sets them. A
muted_projects   `Mute` of no duration ends its project's mute, or every mute if it names none.
providers        The providers seen so far, for checking the names in rules. It only grows.
time             The wall clock at the last step.
adjustment       The last observation's measure of how far the wall clock has been set. When that
                 changes, `timers` moves the engine's own times. It leaves `arose` and `resets`,
                 which are the agents' dates.
shift            The sum of those moves, with which `history` puts events on one clock.

The ledger stores all of this but `active`, `unconfirmed` and `adjustment`.

Which rule wins
---------------

A step runs its stages in a fixed order, and each sees only what the one before has left:

1. The evidence ends and begins leases. A reply at the deadline therefore cancels the alert.
2. The person's commands apply, in the order given.
3. Time, settings and presence apply.
4. Needs that were already blocking when watching began are shown silently, with no delay.
5. Due leases are shown, once their sessions have been read again.
6. Cards are pushed and reminders are sent, also only after a fresh read.

For a new lease (`_Step.begin`), the first of these that fits decides:

1. Its kind of session is not opted in: QUIET. A session with an open dialog is always opted in.
2. The need is a copy of another session's, or is new and from too short a turn: QUIET.
3. The need is new and has not expired: PENDING, with a delay.
4. The need blocks a live agent and has not expired: PENDING, for stage 4.
5. The need is history or has expired: QUIET.

For an active lease (`_Step.apply_time_and_settings`), likewise:

1. Its session is no longer opted in, or it has been seen: QUIET.
2. It has expired: QUIET and missed, or HELD if it is a dialog whose host is out of reach. A lease
   does not expire while it is postponed, kept for a person who was away, or a live agent's dialog.
3. It is SHOWN: only a mute or turning alerts off takes the card down. Quiet hours and
   do-not-disturb leave the card up, but stop pushes and reminders.
4. It is due: it is held for the first reason that applies, of alerts being off, a mute, its pane
   being in view, quiet hours and do-not-disturb. With no such reason it is PENDING again.

Among the leases that come due together, a blocking need leads a finished one, and a newer need
leads an older one.
"""
