"""Who wrote a message, and when. A memory keeps these; training needs only roles."""

import contextlib
import re
from datetime import UTC, datetime
from typing import Self

_MILLISECONDS = 10**11  # as seconds, that would be past the year 5000
_UNIX_TIME = re.compile(r"\d{9,13}(?:\.\d+)?")


class Byline(str):
    """A speaker's name that also holds a time, so that it passes wherever a speaker does."""

    at: datetime | None

    def __new__(cls, name: str, at: datetime | None) -> Self:
        byline = super().__new__(cls, name or "user")
        byline.at = at
        return byline


def time_of(stamp: object) -> datetime | None:
    """Of ISO 8601, or of Unix seconds or milliseconds. Any other form could be misread."""
    text = str(stamp).strip()
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if not _UNIX_TIME.fullmatch(text):
            return datetime.fromisoformat(text)
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number > _MILLISECONDS else number, UTC)
    return None
