"""The dashboard: the live list of sessions and the whole need, in a terminal, on Textual."""
