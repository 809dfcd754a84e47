"""Offer an approved phrase that the draft has begun, ahead of all that the model would."""

from cubbylm.compiled.arrays import U8
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN
from cubbylm.tokens.characters import BLANK, IN_WORD, UNSPACED, count_characters
from cubbylm.tokens.words import LONGEST_UNIT
from cubbylm.writing.offers import add_offer, copy_in_style, has_room, spare_letters
from cubbylm.writing.phrases import (
    BRANCHES,
    Phrases,
    approved_key,
    approved_rest,
    blocked_end,
    is_boundary,
)
from cubbylm.writing.scanning import classes_at, classes_before, common_start, word_end
from cubbylm.writing.state import LONGEST_SPELLING, Writer

_DOUBT = 6  # halvings
APPROVED_CHANCE = CERTAIN - (CERTAIN >> _DOUBT)


@inlined
def _key(engine: Engine, writer: Writer, phrases: Phrases) -> int:
    draft = writer.draft
    return approved_key(engine.spelling.characters, phrases, draft.text[draft.start : draft.end])


@called
def _continued(engine: Engine, writer: Writer, phrases: Phrases, rest: U8, most: int) -> U8:
    """The draft's text with whole words of `rest`: `most` bytes at most, and nothing blocked."""
    draft, characters = writer.draft, engine.spelling.characters
    text = draft.text[: draft.end + len(rest)]
    text[draft.end :], end = rest, draft.end + most
    blocked = blocked_end(characters, phrases, text[draft.start :], draft.end - draft.start)
    end = min(end, draft.start + blocked - 1) if blocked else end
    while draft.end < end < len(text) and (
        text[end] >> 6 == 2
        or not is_boundary(characters, text, end)
        or classes_before(characters, text, end)[0] & BLANK
    ):
        end -= 1
    return text[:end]


@called
def approved_end(engine: Engine, writer: Writer) -> int:
    """Write what all the phrases that the draft has begun agree on, and return its end."""
    for learned in writer.learned:
        key = _key(engine, writer, learned.phrases)
        rest = approved_rest(learned.phrases, key, 0)
        agreed = len(rest)
        for branch in range(1, BRANCHES):
            other = approved_rest(learned.phrases, key, branch)
            agreed = min(agreed, common_start(rest, other)) if len(other) else agreed
        return len(_continued(engine, writer, learned.phrases, rest, agreed))
    return writer.draft.end


@inlined
def _next_word(engine: Engine, writer: Writer, text: U8) -> tuple[int, int]:
    """The span of the word that is being typed; or else of what follows, up to a word's end."""
    draft, characters = writer.draft, engine.spelling.characters
    end = word_end(characters, text, draft.typed)
    if draft.typed < draft.end <= end:
        return draft.typed, end
    end, letters = draft.end, 0
    while end < len(text) and letters < LONGEST_UNIT:
        classes, further = classes_at(characters, text, end)
        if letters and not classes & UNSPACED:
            break
        if classes & IN_WORD:
            return draft.end, word_end(characters, text, end)
        end, letters = further, letters + (classes & UNSPACED != 0)
    return draft.end, end


@called
def offer_approved(engine: Engine, writer: Writer) -> None:
    """The next word of each. The latest has most of the chance."""
    offers, draft = writer.offers, writer.draft
    for learned in writer.learned:
        key, left, last = _key(engine, writer, learned.phrases), APPROVED_CHANCE, -1
        for branch in range(BRANCHES * (key != 0)):
            rest = approved_rest(learned.phrases, key, branch)
            text = _continued(engine, writer, learned.phrases, rest, len(rest))
            start, end = _next_word(engine, writer, text)
            if len(text) > draft.end and end - start <= LONGEST_SPELLING and has_room(offers):
                for offer in offers.found[: offers.count * (last < 0)]:
                    offer.chance = max(offer.chance >> _DOUBT, 1)
                size = copy_in_style(engine, writer, text[:end], start, spare_letters(offers))
                last = add_offer(offers, size, count_characters(text[start : draft.end]))
                offers.found[last].chance += left - left // 3
                left //= 3
        if last >= 0:
            offers.found[last].chance += left
