"""Answering an agent's dialog from the island. docs/answering.md says what is guaranteed.

A verdict has one way to travel: from the island's pipe to `Answers.click`, and from there down the
very connection on which its request came. No command, file or other sink leads there.
"""
