"""What can go wrong for a user. Each message is one line that names the cause."""

import numbers
import operator
import re

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


class CubbyError(ValueError):
    """Input that CubbyLM refuses."""


class NotTextError(CubbyError):
    """A file that holds something other than text."""


class ModelFileError(CubbyError):
    """A file that is not a whole model of a version that this release reads."""


class MemoryFileError(CubbyError):
    """A memory file that cannot be read or written."""


class ProfileFileError(CubbyError):
    """A profile's file that cannot be read or written."""


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, or refuse it. Kernels check no bounds, so callers must."""
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise CubbyError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        raise CubbyError(f"{name} must be from {least:,} to {most:,}, not {number:,}")
    return number


def in_parts(name: str, value: object, most: int, parts: int) -> int:
    """A number from 0 to `most`, as whole `parts` of 1. Past this point there are no floats."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise CubbyError(f"{name} must be a number, not {value!r}")
    if not 0 <= float(value) <= most:
        raise CubbyError(f"{name} must be from 0 to {most}, not {value!r}")
    return round(float(value) * parts)


def in_bytes(size: int | str) -> int:
    """From a number of bytes, or a size such as "5MB" or "1.5 GiB"."""
    match = _SIZE.fullmatch(str(size))
    if not match:
        raise CubbyError(f"a size is written like 5MB or 2GB, not {size!r}")
    power = " kmgt".index((match[2] or " ").lower())
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)
