"""Turns agents' files into sessions.

File events only say where to look. File sizes and records are the evidence of what changed.
"""
