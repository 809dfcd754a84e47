"""Turn what a search spelled into whole words, as their typist would write them."""

from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.tokens.characters import STRAIGHT, copy_with_apostrophe
from cubbylm.tokens.encoding import LINE_BREAK
from cubbylm.writing.drafts import typists_apostrophe
from cubbylm.writing.scanning import common_start
from cubbylm.writing.state import LONGEST_OFFER, LONGEST_SPELLING, Offer, Offers, Writer


@called
def copy_in_style(engine: Engine, writer: Writer, text: Bytes, start: int, copy: U8) -> int:
    """Copy text[start:] with the apostrophe that was last typed, and return the copy's size."""
    may_have_one = False
    for byte in text[start:]:
        may_have_one |= (byte == STRAIGHT) | (byte == 0xE2)
    apostrophe = typists_apostrophe(writer) if may_have_one else 0
    return copy_with_apostrophe(engine.spelling.characters, text, start, apostrophe, copy)


@inlined
def spare_letters(offers: Offers) -> U8:
    """Where the next offer is to be written."""
    return offers.letters[offers.found[offers.count - 1].end if offers.count else 0 :]


@inlined
def has_room(offers: Offers) -> bool:
    """For one more, and to spell it in."""
    is_roomy = len(spare_letters(offers)) >= LONGEST_OFFER + LONGEST_SPELLING
    return is_roomy and offers.count < len(offers.found)


@called
def add_offer(offers: Offers, size: int, covers: int) -> int:
    """The number of the offer that the first `size` spare letters spell. It may be new."""
    word = spare_letters(offers)[:size]
    for number in range(offers.count):
        offer = offers.found[number]
        is_alike = (offer.end - offer.start == size) & (offer.covers == covers)
        if is_alike and common_start(offers.letters[offer.start :], word) == size:
            return number
    offer, start = offers.found[offers.count], len(offers.letters) - len(spare_letters(offers))
    offer.start, offer.end, offer.covers = start, start + size, covers
    offer.chance = offer.unsettled = 0
    offers.count += 1
    return offers.count - 1


@inlined
def best_offer(offers: Offers) -> Offer:
    best = offers.found[0]
    for offer in offers.found[: offers.count]:
        best = offer if offer.chance > best.chance else best
    return best


@called
def publish(writer: Writer, count: int) -> int:
    """Write the likeliest offers as the keystroke's words, and return their size in bytes."""
    offers, size = writer.offers, 0
    for place in range(min(count, offers.count)):
        best = best_offer(offers)
        writer.covers[place], writer.chances[place] = best.covers, best.chance
        end, best.chance = size + best.end - best.start, -1
        writer.words[size:end], writer.words[end] = offers.letters[best.start :], LINE_BREAK
        size = end + 1
    return size


@called
def after_characters(text: U8, count: int) -> U8:
    at = 0
    while at < len(text) and (count > 0 or text[at] >> 6 == 2):
        at, count = at + 1, count - (text[at] >> 6 != 2)
    return text[at:]
