"""Joins the parts. `core` is told the time; `loop` owns the clock and does the waiting."""
