"""Codex's approvals, which leave nothing in a rollout, as its local daemon reports them."""

from yourturn.sources.codex_daemon.source import CodexApprovals

__all__ = ["CodexApprovals"]
