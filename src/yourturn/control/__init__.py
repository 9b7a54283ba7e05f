"""How other commands reach the monitor: a lock, a snapshot and an inbox, all plain files."""
