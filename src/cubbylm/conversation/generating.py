"""Carry on from a draft, token after token."""

import codecs
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import direct
from cubbylm.compiled.powers import FIRST_POWER, raise_all
from cubbylm.conversation.suggesting import STOPS, Vetting, known_words
from cubbylm.errors import in_parts, whole_number
from cubbylm.parts import Parts
from cubbylm.reader.generation import NONE, next_token
from cubbylm.reader.state import Cursor
from cubbylm.reader.steps import pushed
from cubbylm.results import Token
from cubbylm.text.drafts import Draft
from cubbylm.text.vocabulary import MARKS

_SAMPLED_WORDS = 64
_DEGREES = 1000  # parts of a temperature of 1
_next_token = direct(next_token)


class Sampler(NamedTuple):
    """Draws in proportion to the votes raised to `exponent`, or with no dice takes the best."""

    dice: random.Random | None = None
    exponent: int = FIRST_POWER

    @classmethod
    def of(cls, seed: int | None, temperature: float) -> "Sampler":
        degrees = in_parts("temperature", temperature, 2, _DEGREES)
        if seed is None:
            return cls()
        dice = random.Random(whole_number("seed", seed, -(2**64), 2**64))
        return cls(dice, (FIRST_POWER * _DEGREES + degrees // 2) // degrees) if degrees else cls()

    def draw(self) -> int:
        return self.dice.getrandbits(62) if self.dice else NONE

    def choose(self, descending: list[int]) -> int:
        """A place in the list of votes."""
        if not self.dice:
            return 0
        votes = np.array(descending, np.int64)
        raise_all(votes, self.exponent)
        return int(np.searchsorted(votes.cumsum(), self.draw() % int(votes.sum()), "right"))


GREEDY = Sampler()


def finish_word(
    parts: Parts, settled: Cursor, draft: Draft, sampler: Sampler, allows: Vetting
) -> tuple[str, int] | None:
    """The rest of the draft's last word, or the next word after a space; and its chance.

    Going on from the draft's own tokens would split that word where the typing happened to stop.
    """
    if not (draft.text and draft.loose) or draft.text.endswith(STOPS):
        return None
    words = known_words(parts, settled, draft, "", _SAMPLED_WORDS if sampler.dice else 1, allows)
    if not words:
        return None
    (word, _), chance = list(words.items())[sampler.choose(list(words.values()))]
    return word[len(draft.typed) :], chance


def tokens_after(
    parts: Parts,
    settled: Cursor,
    draft: Draft,
    lead: str,
    sampler: Sampler = GREEDY,
    rivals: int = 0,
) -> Iterator[Token]:
    """The tokens that spell `lead`, then the model's own, up to and with a closing mark."""
    reader, spellings, cells = parts.reader, parts.vocabulary.tokens, parts.cells()
    unsettled = draft.bridge + draft.loose
    forced = parts.vocabulary.encode_text(unsettled + lead) if draft.text or lead else []
    typed, known = len(unsettled.encode()), 0  # bytes that the draft already shows; whole tokens
    while known < len(forced) and len(spellings[forced[known]]) <= typed:
        typed -= len(spellings[forced[known]])
        known += 1
    cursor = pushed(reader, settled.copy(), forced[:known])

    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    best = np.empty(max(rivals, 1), np.int32)
    for written, planned in enumerate(itertools.chain(forced[known:], itertools.repeat(NONE))):
        token = _next_token(
            reader, cursor, cells, planned, sampler.draw(), sampler.exponent, written, best
        )
        letters = (
            spellings[token][typed:] if forced else spellings[token].removeprefix(b" " * typed)
        )
        ranked = [token, *(rival for rival in best[:rivals].tolist() if rival >= 0)]
        votes = [int(cursor.votes[reader.board.seats[each]]) for each in ranked]
        others = list(zip(ranked[1:], votes[1:], strict=True))
        yield Token(token, decoder.decode(letters), votes[0], int(cursor.step["total"]), others)
        if token < MARKS:
            return
        typed = 0
