"""Answering an agent's dialog from the island. docs/answering.md says what is guaranteed.

A verdict has only one path: from the island's pipe to `Answers.click`, and from there down the
same connection on which its request came. No command, file or other sink leads there.
"""
