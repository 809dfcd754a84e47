"""What the hosts' adapters share."""

import itertools
import time
from collections.abc import Iterable, Mapping
from typing import Any

from cubbylm.drafter import Drafter
from cubbylm.errors import CubbyError
from cubbylm.hosts.pacing import LENGTHS, Pacer
from cubbylm.tokens.borrowed import fingerprint

_CONFIDENCE = 0.03  # below this, no host checks a token cheaply enough
_SAME_SHARE = 0.99  # of the ids: converters respell a few, and owners add their own


class Drafted:
    """Mixed into the class of one LLM, so that it overrides the host's own methods."""

    _drafter: Drafter
    _pacer: Pacer
    _id_count: int

    @classmethod
    def _mix_into(cls, llm: Any, drafter: Drafter, ids: Mapping[str, int]) -> None:
        """`ids` is the LLM's vocabulary."""
        id_count = _shared_id_count(drafter, ids)
        if not isinstance(llm, cls):
            host = type(llm)  # its name stays, as hosts look models up by it
            names = {"__module__": host.__module__, "__qualname__": host.__qualname__}
            llm.__class__ = type(host.__name__, (cls, host), names)
        llm._drafter, llm._pacer, llm._id_count = drafter, Pacer(), id_count

    def _start_answer(self, prompt_ids: Iterable[int]) -> "Answer":
        return Answer(self._drafter, self._pacer, self._id_count, prompt_ids)


def _shared_id_count(drafter: Drafter, ids: Mapping[str, int]) -> int:
    """The ids below it are known to both. Refuses a drafter for another tokenizer."""
    count = min(1 + max(ids.values()), len(drafter._engine.borrowed.own_ids))
    borrowed = drafter.model.borrowed if drafter.model else None
    if borrowed is None:
        drafter._agree(fingerprint(ids), "the LLM")
        return count
    ours = borrowed.tokenizer.get_vocab()
    if len(ours.items() & ids.items()) < _SAME_SHARE * len(ours):
        raise CubbyError("the LLM has another tokenizer than the drafter's model was trained with")
    return count


class Answer:
    """A request whose proposals are paced. It skips ids that are no tokens, such as an image's."""

    def __init__(
        self, drafter: Drafter, pacer: Pacer, id_count: int, prompt_ids: Iterable[int]
    ) -> None:
        self._pacer, self._id_count = pacer, id_count
        self._request = drafter.start(list(filter(self._is_token, prompt_ids)))
        self._written: list[int] = []  # since the last proposal
        self._probabilities: list[float] = []
        self._began = self._seconds = 0.0

    def propose(self, most: int) -> list[int]:
        """Opens a step of the host's."""
        if self._seconds:
            self._pacer.record(self._probabilities, len(self._written) - 1, self._seconds)
        self._began, self._seconds = time.perf_counter(), 0.0
        self._accept()
        ids = self._request.propose(min(max(most, 0), LENGTHS[-1]), _CONFIDENCE)
        ids = list(itertools.takewhile(self._is_token, ids))
        probabilities = self._request.probabilities()[: len(ids)]
        self._probabilities = probabilities[: self._pacer.best_length(probabilities)]
        return ids[: len(self._probabilities)]

    def checked(self) -> None:
        """Closes the step, before a slow reader of the stream can add to its time."""
        self._seconds = time.perf_counter() - self._began

    def write(self, token: int) -> None:
        self._written.append(token)

    def finish(self) -> None:
        self._accept()
        self._request.finish()

    def _accept(self) -> None:
        self._request.accept(list(filter(self._is_token, self._written)))
        self._written.clear()

    def _is_token(self, llm_id: int) -> bool:
        return 0 <= llm_id < self._id_count
