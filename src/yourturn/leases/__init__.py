"""Decides which needs may interrupt, and for how long. Pure: no files, clocks or threads."""
