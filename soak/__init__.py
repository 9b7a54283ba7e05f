"""The real monitor under load and faults, judged against known answers."""
