"""Optional dependencies."""

import importlib.util
from typing import Any

from cubbylm.errors import CubbyError

_MODULES = {
    "demo": ["chitchat_dataset"],
    "lab": ["matplotlib"],
    "llm": ["tokenizers"],
    "mcp": ["mcp"],
    "serve": ["fastapi", "uvicorn"],
}


def require(extra: str) -> None:
    if not all(map(importlib.util.find_spec, _MODULES[extra])):
        raise _missing(extra, "this")


def imported(module: str, extra: str, purpose: str) -> Any:
    """One module of an extra, for a `purpose` that needs none of its others."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise _missing(extra, purpose) from None


def _missing(extra: str, purpose: str) -> CubbyError:
    return CubbyError(
        f'{purpose} needs the {extra} extra; in the checkout, run: pip install ".[{extra}]"'
    )
