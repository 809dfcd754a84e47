"""`Drafter`: propose tokens for an LLM to check, so that it answers sooner."""

import os
import threading
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError, in_bytes, in_parts, whole_number
from cubbylm.format.answers import read_answers, write_answers
from cubbylm.model import Model, flat_ids
from cubbylm.pointer.history import BYTES_FOR_A_TOKEN, MOST_HISTORY, tokens_in
from cubbylm.step import cursor, proposing
from cubbylm.step.chances import CERTAIN
from cubbylm.step.proposing import MOST_PROPOSED, Proposal
from cubbylm.tokens.borrowed import fingerprint, tokenizer_from
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.training.blank import blank_engine

CONFIDENCE = 0.1
_FEWEST_TOKENS = 1 << 12


class Drafter:
    """It learns from each finished answer. Threads can share one, but tenants must not."""

    def __init__(
        self,
        model: Model | None = None,
        *,
        tokenizer: object = None,
        memory: int | str = "32MB",
        history: str | os.PathLike[str] | None = None,
    ) -> None:
        """With no model, it starts from nothing.

        `tokenizer` is the LLM's, to be checked against the model's. `memory` bounds the history of
        answers, and `history` is a file that `save` wrote.
        """
        if not isinstance(model, Model | None):
            raise CubbyError(f"model must be a cubbylm.Model, not {type(model).__name__}")
        if model and model.borrowed is None:
            raise CubbyError("this model has a vocabulary of its own; train one with --tokenizer")
        self.model, self._engine = model, model.engine if model else blank_engine()
        self._fingerprint = model.notes.get("tokenizer_fingerprint", "") if model else ""
        if tokenizer is not None:
            self._agree(fingerprint(tokenizer_from(tokenizer).get_vocab()), "the LLM")
        least = _FEWEST_TOKENS * BYTES_FOR_A_TOKEN
        tokens = whole_number("memory", in_bytes(memory), least, 2**62) // BYTES_FOR_A_TOKEN
        self._answers = proposing.answers_for(
            self._engine, min(1 << tokens.bit_length() - 1, MOST_HISTORY)
        )
        self._lock = threading.RLock()  # a host's stream finishes when collected, at any time
        if history is None:
            proposing.add_answers(self._engine, self._answers, self._engine.borrowed.answers)
        else:
            llm_ids, its_fingerprint = read_answers(Path(history))
            self._agree(its_fingerprint, str(history))
            if len(llm_ids) and llm_ids.max() >= len(self._engine.borrowed.own_ids):
                raise CubbyError(f"{history} has ids that the model's tokenizer lacks")
            self._learn(llm_ids)

    def start(self, prompt_ids: ArrayLike) -> "Request":
        """A request with this prompt, in the LLM's ids."""
        return Request(self, prompt_ids)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the answers that it holds, for the file's owner alone."""
        with self._lock:
            llm_ids = self._answers.llm_ids[tokens := tokens_in(self._answers.history)]
        write_answers(Path(path), llm_ids[(llm_ids >= 0) | (tokens == BOUNDARY)], self._fingerprint)

    def _agree(self, other: str, holder: str) -> None:
        if self._fingerprint and other and other != self._fingerprint:
            ours = self.model.notes.get("tokenizer") if self.model else "this drafter's"
            raise CubbyError(f"{holder} has another tokenizer than {ours}")
        self._fingerprint = self._fingerprint or other

    def _learn(self, llm_ids: Array) -> None:
        """-1 closes each answer."""
        tokens = np.where(llm_ids < 0, BOUNDARY, self._engine.borrowed.own_ids[llm_ids])
        with self._lock:
            self._answers.llm_ids[tokens] = llm_ids
            proposing.add_answers(self._engine, self._answers, tokens)


class Request:
    """One answer in the making, for one thread at a time. One that is dropped leaves nothing."""

    def __init__(self, drafter: Drafter, prompt_ids: ArrayLike) -> None:
        self._drafter, self._engine, self._answers = drafter, drafter._engine, drafter._answers
        self._cursor: cursor.Cursor | None = cursor.start(self._engine)
        if not proposing.read_prompt(
            self._engine, self._answers, self._cursor, _as_ids(prompt_ids)
        ):
            raise self._foreign_ids()
        self._proposal, self._count = Proposal(), 0
        self._proposed = self._proposal.ids.data
        self._accepted: list[Array] = []

    def propose(self, most: int = 8, confidence: float = CONFIDENCE) -> list[int]:
        """The likeliest next ids, as far as all are right with a probability of `confidence`."""
        most, least = (
            whole_number("most", most, 0, MOST_PROPOSED),
            in_parts("confidence", confidence, 1, CERTAIN),
        )
        self._count = proposing.propose(
            self._engine, self._answers, self._open(), most, least, self._proposal
        )
        return self._proposed[: self._count].tolist()

    def probabilities(self) -> list[float]:
        """For each id of the last proposal: that it is right, with all before it."""
        return (self._proposal.chances[: self._count] / CERTAIN).tolist()

    def accept(self, ids: ArrayLike) -> None:
        """What the LLM really wrote next, whether or not it was proposed."""
        written = _as_ids(ids)
        if not proposing.read_answer(self._engine, self._answers, self._open(), written):
            raise self._foreign_ids()
        self._accepted.append(written)

    def finish(self) -> None:
        """The answer is whole, and joins the drafter's history."""
        if sum(map(len, self._accepted)):
            self._drafter._learn(np.concatenate([*self._accepted, [-1]]))
        self._cursor, self._accepted = None, []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """An answer that an error cut short is not learned."""
        if error:
            self._accepted.clear()
        self.finish()

    def _open(self) -> cursor.Cursor:
        if self._cursor is None:
            raise CubbyError("this request has finished; start another")
        return self._cursor

    def _foreign_ids(self) -> CubbyError:
        count = len(self._engine.borrowed.own_ids)
        return CubbyError(f"ids must be from 0 to {count - 1:,}; is this another LLM's tokenizer?")


def _as_ids(ids: ArrayLike) -> Array:
    return flat_ids(ids).astype(np.int64)
