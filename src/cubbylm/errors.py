"""What can go wrong for a user. Each message is one line that names the cause."""

import operator


class CubbyError(ValueError):
    """Input that CubbyLM refuses."""


class NotTextError(CubbyError):
    """A file that holds something other than text."""


class ModelFileError(CubbyError):
    """A file that is not a whole model of a version that this release reads."""


class MemoryFileError(CubbyError):
    """A memory file that cannot be read or written."""


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, or refuse it. Kernels check no bounds, so callers must."""
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise CubbyError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        raise CubbyError(f"{name} must be from {least:,} to {most:,}, not {number:,}")
    return number
