"""A small language model that trains on your own text in seconds and serves on integers alone."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubbylm.conversation.replying import Reply
    from cubbylm.drafter import Drafter, Request
    from cubbylm.errors import CubbyError, MemoryFileError, ModelFileError, ProfileFileError
    from cubbylm.model import Model, load
    from cubbylm.profile import Profile
    from cubbylm.recall.facts import Fact, Forgotten, Hit
    from cubbylm.recall.memory import Memory
    from cubbylm.results import Admitted, Ghost, Letters, Score, Suggestion, Token
    from cubbylm.session import Session
    from cubbylm.training.pipeline import train

__version__ = "0.2.0"
__all__ = [
    "Admitted", "CubbyError", "Drafter", "Fact", "Forgotten", "Ghost", "Hit", "Letters", "Memory",
    "MemoryFileError", "Model", "ModelFileError", "Profile", "ProfileFileError", "Reply", "Request",
    "Score", "Session", "Suggestion", "Token", "load", "train",
]  # fmt: skip

# Each name is imported on first use, so that `import cubbylm` does not load the compiler.
_HOMES = {
    "conversation.replying": ("Reply",),
    "drafter": ("Drafter", "Request"),
    "errors": ("CubbyError", "MemoryFileError", "ModelFileError", "ProfileFileError"),
    "profile": ("Profile",),
    "recall.facts": ("Fact", "Forgotten", "Hit"),
    "recall.memory": ("Memory",),
    "model": ("Model", "load"),
    "results": ("Admitted", "Ghost", "Letters", "Score", "Suggestion", "Token"),
    "session": ("Session",),
    "training.pipeline": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"cubbylm.{module}"), name)
    raise AttributeError(f"module 'cubbylm' has no attribute {name!r}")
