"""Joins the parts. `tick` is one round of looking and deciding, and `loop` does the waiting."""
