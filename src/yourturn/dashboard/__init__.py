"""The dashboard: a terminal interface, on Textual, to the sessions and each need's full text."""
