"""Let a `Drafter` draft for an LLM in the library that runs it."""

import sys

from cubbylm.drafter import Drafter
from cubbylm.errors import CubbyError

__all__ = ["attach"]


def attach(llm: object, drafter: Drafter, *, tokenizer: object = None) -> None:
    """From now on `llm` checks the drafter's proposals, and its answers join the history.

    `llm` is a model of `transformers`, or a `llama_cpp.Llama`. A drafter for another tokenizer is
    refused. Give `tokenizer` only for a model of `transformers` that was loaded from a place
    without one.
    """
    if not isinstance(drafter, Drafter):
        raise CubbyError(f"drafter must be a cubbylm.Drafter, not {type(drafter).__name__}")
    if _is_a(llm, "transformers", "GenerationMixin"):
        from cubbylm.hosts.transformers import DraftedModel

        DraftedModel.take_over(llm, drafter, tokenizer)
    elif _is_a(llm, "llama_cpp", "Llama"):
        from cubbylm.hosts.llama_cpp import DraftedLlama

        DraftedLlama.take_over(llm, drafter)
    else:
        raise CubbyError(
            "llm must be a model of transformers that can generate, or a llama_cpp.Llama, "
            f"not {type(llm).__name__}"
        )


def _is_a(llm: object, library: str, name: str) -> bool:
    """Without importing a library that the caller does not use."""
    return library in sys.modules and isinstance(llm, getattr(sys.modules[library], name))
