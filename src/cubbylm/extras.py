"""Optional dependencies."""

import importlib.util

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
        raise CubbyError(
            f'this needs the {extra} extra; in the checkout, run: pip install ".[{extra}]"'
        )
