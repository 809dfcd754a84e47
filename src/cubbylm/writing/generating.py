"""Carry on from a draft, token after token."""

import codecs
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.powers import FIRST_POWER, raise_all
from cubbylm.errors import in_parts, whole_number
from cubbylm.results import Token
from cubbylm.step.cursor import fork, pushed
from cubbylm.step.generation import NONE, next_token
from cubbylm.tokens.spelling import MARKS
from cubbylm.writing.records import LONGEST_LISTED
from cubbylm.writing.typist import Typist

_SAMPLED_WORDS = 64
_DEGREES = 1000  # parts of a temperature of 1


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


def finish_word(typist: Typist, draft: str, role: str, sampler: Sampler) -> str:
    """The rest of the draft's last word, or the next word after a space.

    Going on from the draft's own tokens would split that word where the typing happened to stop.
    """
    count = _SAMPLED_WORDS if sampler.dice else 1
    words, covers, chances = typist.words(draft, role, count, is_finishing=True)
    if not words:
        return ""
    chosen = sampler.choose(list(chances[: len(words)]))
    return words[chosen][covers[chosen] :]


def tokens_after(
    typist: Typist, draft: str, role: str, lead: str, sampler: Sampler = GREEDY, rivals: int = 0
) -> Iterator[Token]:
    """The tokens that spell `lead`, then the model's own, up to and with a closing mark."""
    engine, vocabulary, spellings = typist.engine, typist.vocabulary, typist.vocabulary.tokens
    cursor, loose = typist.cursor_in(draft, role)
    usual = vocabulary.encode_marked(loose.encode(), engine.spelling.apostrophe)
    typed = b"".join(spellings[token] for token in usual)
    forced = vocabulary.encode_marked(typed + lead.encode()).tolist() if draft or lead else []
    shown, known = len(typed), 0  # bytes that the draft already shows; whole tokens
    while known < len(forced) and len(spellings[forced[known]]) <= shown:
        shown -= len(spellings[forced[known]])
        known += 1
    cursor = pushed(engine, fork(engine, cursor), forced[:known])  # now, as the typist moves on

    def tokens(shown: int, _: object) -> Iterator[Token]:
        """It holds on to the history that the cursor points at."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        best, tallied, seats = (
            np.empty(max(rivals, 1), np.int64),
            cursor.step.votes,
            engine.board.seats,
        )
        for written, planned in enumerate(itertools.chain(forced[known:], itertools.repeat(NONE))):
            token, votes, total = next_token(
                engine, cursor, planned, sampler.draw(), sampler.exponent, written, best
            )
            letters = (
                spellings[token][shown:] if forced else spellings[token].removeprefix(b" " * shown)
            )
            others = [
                (each, int(tallied[seats[each]])) for each in best[:rivals].tolist() if each >= 0
            ]
            yield Token(token, decoder.decode(letters), votes, total, others)
            if token < MARKS:
                return
            shown = 0

    return tokens(shown, typist.learned)


def unblocked(typist: Typist, draft: str, tokens: Iterable[Token]) -> Iterator[Token]:
    """Hold back each word until it is whole, and stop before one that is blocked."""
    word: list[Token] = []
    for token in itertools.chain(tokens, [None]):
        if token is None or (token.text and not token.text[0].isalnum()):
            text = "".join(each.text for each in word)
            if typist.is_blocked(draft, text):
                return
            yield from word
            draft, word = draft[-2 * LONGEST_LISTED :] + text, []
        word += [token] if token else []
