"""The contexts that a new model has. Each is counted after those above it."""

from typing import NamedTuple

from cubbylm.format import contexts as past


class Context(NamedTuple):
    fields: tuple[int, ...]
    witness: int = 0  # count once for each distinct token this far back; if 0, for each passage


CONTEXTS = [
    Context((), 1),
    Context((past.TOKEN_1,), 2),
    Context((past.TOKEN_1, past.TOKEN_2), 3),
    Context((past.TOKEN_1, past.TOKEN_2, past.TOKEN_3), 4),
    Context((past.SPEAKER, past.TOKEN_1, past.TOKEN_2, past.TOKEN_3, past.TOKEN_4, past.TOKEN_5)),
    Context((past.CLASSES_2,), 1),
    Context((past.SPEAKER, past.SENTENCE, past.TOKEN_1)),
    Context((past.SPEAKER, past.LAST_OPENING, past.TOKEN_1, past.TOKEN_2)),
    Context((past.SPEAKER, past.RARE_1, past.TOKEN_1, past.TOKEN_2)),
    Context((past.RARE_2, past.TOKEN_1)),
    Context((past.WORD_1, past.WORD_3)),
    Context((past.SPEAKER, past.WORD_1, past.WORD_2, past.WORD_3)),
    Context((past.SPEAKER, past.CLASSES_4)),
    Context((past.SUBCLASSES_1,), 1),
    Context((past.WORD_2, past.WORD_3)),
]
# An LLM's prompt is one run of ids, with no earlier message's opening. And much of it is code.
_FOR_DRAFTING = {
    7: Context((past.TOKEN_1, past.TOKEN_2, past.TOKEN_3, past.TOKEN_4)),
    9: Context((past.BREAK, past.BRACKET, past.TOKEN_1)),
    11: Context((past.LINE, past.BRACKETS, past.SUBCLASSES_1)),
}
DRAFTING_CONTEXTS = [_FOR_DRAFTING.get(number, each) for number, each in enumerate(CONTEXTS)]
SCORED = 7
"""`score` reads only this many. All would take twice as long, to save 2 to 4% of its bits."""
