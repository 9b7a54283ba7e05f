"""Waiting for a condition, never for a time."""

import time


def until(condition, what="the condition", timeout=30):
    """Returns the first true value of `condition()`. `what` may be a function, for the failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"never saw {what() if callable(what) else what}")
        time.sleep(0.02)
    return value
