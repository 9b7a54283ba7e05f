"""The running monitor. `tick` is one round of observing and deciding, and `loop` waits."""
