"""Classifies a failed request, for agents that record only its message.

The patterns follow the agents' own rules for retrying, but give only a forecast. Later records
decide: a turn that goes on withdraws the error, and a turn that stays silent raises it.
"""

import re

# Each pattern mentions the prompt or the context, because a size alone could be any limit.
_OVERFLOW = re.compile(
    r"(?i)context.?(length|window|size)|(prompt|input)( is)? too long|too many tokens"
    r"|(input|prompt) length|(input|prompt) token.{0,60} exceed|length of the messages"
    r"|request_too_large|exceeded model token limit"
)
# An account error or a rate limit may mention tokens too, but is not about the prompt's size.
_NOT_FOR_SIZE = re.compile(r"(?i)^\D{0,30}\b(40[1-4]|429)\b|rate.?limit")
_TRANSIENT = re.compile(
    r"(?i)overloaded|rate.?limit|too many requests|\b(429|50[0234]|52[049])\b|retry delay"
    r"|(service|provider).{0,16}unavailable"
    r"|(server|internal|network|provider.?returned).?error|fetch failed|timed?.?out|terminated"
    r"|(connection|socket).?(error|refused|lost|closed|reset|hang)|other side closed|ended without"
    r"|upstream.?connect|reset before|not get a response|\bE(CONN\w+|NOTFOUND|PIPE|AI_AGAIN)\b"
)
_LIMIT = (
    r"(?i)(usage|hourly|daily|weekly|monthly|spending) (\w+ )?limit|insufficient.quota"
    r"|quota (is |has been )?(reached|exhausted)|exceeded your (current )?quota|out of credits"
    r"|exhausted your \w+"
)


def is_limit(message: str) -> bool:
    """Whether an allowance is used up. A limit on requests per minute does not count."""
    return bool(re.search(_LIMIT, message))


def is_overflow(message: str) -> bool:
    """Whether the prompt was too large. Agents respond by compacting it and trying once more."""
    return bool(_OVERFLOW.search(message)) and not _NOT_FOR_SIZE.search(message)


def is_transient(message: str) -> bool:
    """Whether the failure is of a kind that agents retry."""
    return bool(_TRANSIENT.search(message))
