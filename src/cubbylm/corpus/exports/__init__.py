"""What messengers and mail programs export, with no timestamp, name or placeholder in the text."""

import contextlib
from collections.abc import Iterator

from cubbylm.errors import CubbyError


@contextlib.contextmanager
def expecting(what: str) -> Iterator[None]:
    """Refuse what opens like an export, and goes on in another shape."""
    try:
        yield
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CubbyError(f"{what} is damaged: {cause}") from None
