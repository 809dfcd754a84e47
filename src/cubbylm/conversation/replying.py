"""Answer a message, and claim nothing that is not known."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cubbylm.recall.english import intents
from cubbylm.recall.facts import Fact
from cubbylm.recall.memory import Memory
from cubbylm.results import Token
from cubbylm.step.chances import CERTAIN

_ATTEMPTS = 24
_PLAUSIBLE = CERTAIN >> 10
_STOPS = tuple(".!?。！？\n")

Speaker = Callable[[int | None], Iterator[Token]]
"""The model's own next message, for a seed."""


class Reply(NamedTuple):
    text: str
    fact: Fact | None  # None unless the text was copied from one


def reply_to(memory: Memory, speaker: str, message: str, write: Speaker, seed: int | None) -> Reply:
    if intents.is_small_talk(message):
        return Reply(_small_talk(write, seed), None)
    if intents.asks_to_act(message):
        return Reply(intents.CANNOT_ACT, None)
    if not intents.is_question(message):
        return Reply(intents.NOTED, None)
    fact = memory.ask(message, speaker)
    return Reply(fact.value if fact else intents.DO_NOT_KNOW, fact)


def _small_talk(write: Speaker, seed: int | None) -> str:
    """The first attempt that is plausible as a whole, or else the likeliest."""
    chances = {}
    for attempt in range(_ATTEMPTS):
        another = ((seed or 0) + attempt * 7919) % 2**64
        text, chance = _sentence(write(another if attempt else seed))
        if text and not intents.claims_something(text):
            chances[text] = chance
            if chance >= _PLAUSIBLE:
                break
    return max(chances, key=chances.__getitem__, default=intents.NOTHING_TO_ADD)


def _sentence(tokens: Iterator[Token]) -> tuple[str, int]:
    """Nothing, unless it ends as a sentence does."""
    text, chance = "", CERTAIN
    for token in tokens:
        text, chance = text + token.text, chance * token.votes // token.total
        if text.endswith(_STOPS):
            return text.strip(), chance
    return "", 0
