"""What a failed request means, where the agent records only its message.

What the agent will do next is only a forecast, by the rules that the agents themselves apply. What
follows decides: a turn that goes on withdraws the error, and one that stays silent raises it.
"""

import re

# Each names the prompt or the context, not just a size.
_OVERFLOW = re.compile(
    r"(?i)context.?(length|window|size)|(prompt|input)( is)? too long|too many tokens"
    r"|(input|prompt) length|(input|prompt) token.{0,60} exceed|length of the messages"
    r"|request_too_large|exceeded model token limit"
)
# A refusal of the account, or for its pace, may count tokens too.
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
    """Whether an allowance is used up. Too many requests in a minute are something else."""
    return bool(re.search(_LIMIT, message))


def is_overflow(message: str) -> bool:
    """Whether it is about the prompt's size, which agents mend by compacting it once."""
    return bool(_OVERFLOW.search(message)) and not _NOT_FOR_SIZE.search(message)


def is_transient(message: str) -> bool:
    """Whether it is of the kind that agents send again."""
    return bool(_TRANSIENT.search(message))
