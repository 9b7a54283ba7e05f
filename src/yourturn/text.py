"""Makes text from agents and users safe to show anywhere."""

import re

# Controls can drive a terminal, direction overrides can disguise a command, and lone surrogates
# cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTROL_PICTURES = 0x2400


def plain(text: str, limit: int = 200) -> str:
    """Returns one line of at most `limit` characters, with what is unsafe made visible."""
    line = " ".join(text.lstrip()[: 8 * limit].split())
    if len(line) > limit:
        line = line[: limit - 1].rstrip() + "…"
    return visible(line)


def visible(text: str) -> str:
    """Keeps every space, for text that will be copied."""
    return _UNSAFE.sub(_picture, text)


def command(text: str) -> str:
    """Like `plain`, but two commands on two lines must not read as one."""
    return plain(re.sub(r"[ \t]*[\r\n]\s*", " ⏎ ", text.strip()[:2000]))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else "\ufffd"
