"""Learns of Codex's approvals from its local daemon, since its transcripts do not record them."""
