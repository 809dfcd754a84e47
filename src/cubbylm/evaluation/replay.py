"""Replay recorded answers, to see how many tokens an LLM would write in each of its steps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from cubbylm.corpus.documents import Parsed
from cubbylm.drafter import CONFIDENCE, Drafter
from cubbylm.errors import CubbyError
from cubbylm.model import Model
from cubbylm.tokens.borrowed import BorrowedVocabulary

MOST = 8  # proposed tokens
Exchange = tuple[list[int], list[int]]
"""A prompt and its answer, in the LLM's ids."""


class Proposer(Protocol):
    def propose(self, most: int, confidence: float) -> Sequence[int]: ...
    def accept(self, ids: list[int]) -> None: ...
    def finish(self) -> None: ...


class Replayed(NamedTuple):
    tokens: int
    steps: int
    proposed: int


def exchanges(vocabulary: BorrowedVocabulary, chats: Iterable[Parsed]) -> Iterator[Exchange]:
    """Each assistant's message is an answer, and all before it is its prompt. Prose has none."""
    for chat in chats:
        prompt: list[int] = []
        encoded = vocabulary.llm_ids_of([text for _, text in chat.messages])
        for (role, _), ids in zip(chat.messages, encoded, strict=True):
            if ids and (role == "assistant" or not chat.is_chat):
                yield prompt, ids
            prompt = prompt + ids


def steps_of(
    request: Proposer, answer: list[int], confidence: float
) -> Iterator[tuple[list[int], int]]:
    """Each step's ids, and how many were proposed. It keeps their right beginning, and one more."""
    at = 0
    while at < len(answer):
        proposal, end = request.propose(MOST, confidence), at + 1
        for token in proposal:
            if end == len(answer) or token != answer[end - 1]:
                break
            end += 1
        request.accept(answer[at:end])
        yield answer[at:end], len(proposal)
        at = end
    request.finish()


def replay(
    start: Callable[[list[int]], Proposer], log: Iterable[Exchange], confidence: float = 0
) -> Replayed:
    tokens = steps = proposed = 0
    for prompt, answer in log:
        for ids, count in steps_of(start(prompt), answer, confidence):
            tokens, steps, proposed = tokens + len(ids), steps + 1, proposed + count
    return Replayed(tokens, steps, proposed)


class PromptLookup:
    """The usual cheap drafter: what followed the latest of the longest matches, up to five ids."""

    def __init__(self, prompt: list[int]) -> None:
        self._ids: list[int] = []
        self._latest: dict[tuple[int, ...], int] = {}
        self.accept(prompt)

    def _endings(self) -> list[tuple[int, ...]]:
        return [tuple(self._ids[-length:]) for length in range(5, 0, -1)]

    def propose(self, most: int, confidence: float) -> list[int]:  # noqa: ARG002
        start = next(filter(None, map(self._latest.get, self._endings())), len(self._ids))
        return (self._ids[start : start + most] * most)[:most]

    def accept(self, ids: list[int]) -> None:
        for token in ids:
            self._latest.update(dict.fromkeys(self._endings(), len(self._ids)))
            self._ids.append(token)

    def finish(self) -> None:
        """It keeps nothing."""


def drafting_figures(model: Model, chats: Sequence[Parsed]) -> dict[str, float]:
    assert model.borrowed is not None
    log = list(exchanges(model.borrowed, chats))
    if not log:
        raise CubbyError("there is no assistant's message to replay")
    ours, sparing = (replay(Drafter(model).start, log, each) for each in (0, CONFIDENCE))
    lookup = replay(PromptLookup, log)
    return {
        "answers": len(log),
        "tokens": ours.tokens,
        "tokens_a_step": ours.tokens / ours.steps,
        "prompt_lookup_tokens_a_step": lookup.tokens / lookup.steps,
        "confident_tokens_a_step": sparing.tokens / sparing.steps,
        "confident_proposed_a_step": sparing.proposed / sparing.steps,
        "bits_per_byte": sum(model.score(each, copy=True).bits for each in chats)
        / sum(each.size for each in chats),
    }
