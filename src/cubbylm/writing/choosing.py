"""Which searches a draft calls for: one for its word, and others for what may come instead."""

from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN, share_of
from cubbylm.tokens.characters import UNSPACED, count_characters
from cubbylm.tokens.encoding import LOOKAHEAD, SPACE_BYTE
from cubbylm.tokens.spelling import letters_of
from cubbylm.tokens.words import LONGEST_UNIT
from cubbylm.writing.approving import offer_approved
from cubbylm.writing.drafts import ends_in_stop, read_up_to
from cubbylm.writing.offers import add_offer, copy_in_style
from cubbylm.writing.scanning import classes_before, word_end
from cubbylm.writing.search import MENDING, SPACING, VETTING, find_words
from cubbylm.writing.state import Writer
from cubbylm.writing.units import find_units
from cubbylm.writing.vetting import is_blocked

_UNLIKELY_UNITS = 5  # halvings
_LONGEST_SIGN = 4  # bytes


@inlined
def _ends_unspaced(engine: Engine, writer: Writer) -> bool:
    draft = writer.draft
    last, _ = classes_before(engine.spelling.characters, draft.text[: draft.end], draft.end)
    return last & UNSPACED != 0


@called
def find_endings(engine: Engine, writer: Writer, count: int, ways: int, refused: Bytes) -> None:
    """For the word or the unit that is being typed, or for the next one after a space."""
    draft = writer.draft
    writer.offers.count = 0
    if _ends_unspaced(engine, writer):
        # What a generation goes on from should end where a token does, however long that makes it.
        find_units(engine, writer, count, LONGEST_UNIT * (1 if ways & VETTING else 3), refused)
    elif draft.start + 1 < draft.end and draft.loose < draft.end and not ends_in_stop(draft):
        find_words(engine, writer, count, ways, refused)
        _add_signed_words(engine, writer, count, ways, refused)


@inlined
def offer_words(engine: Engine, writer: Writer, count: int, refused: Bytes) -> None:
    draft, search, is_unspaced = writer.draft, writer.search, _ends_unspaced(engine, writer)
    if not is_unspaced:
        find_words(engine, writer, count, MENDING | VETTING, refused)
    if draft.typed < draft.end and ends_in_stop(draft):
        left = CERTAIN
        for offer in writer.offers.found[: writer.offers.count]:
            left -= offer.chance
        _add_later_words(engine, writer, count, VETTING | SPACING, max(left, 0), refused)
    elif draft.typed < draft.end:
        _offer_new_word(engine, writer)
    elif is_unspaced or search.unit_votes > search.root.total >> _UNLIKELY_UNITS:
        find_units(engine, writer, count, LONGEST_UNIT, refused)
        if writer.offers.count == 0:
            _add_later_words(engine, writer, count, VETTING, CERTAIN, refused)
    else:
        _add_signed_words(engine, writer, count, VETTING, refused)
    offer_approved(engine, writer)


@called
def _add_signed_words(
    engine: Engine, writer: Writer, count: int, ways: int, refused: Bytes
) -> None:
    """After a space, as in "$32": as if the likely sign had been typed."""
    draft, search = writer.draft, writer.search
    sign = letters_of(engine.spelling, search.sign)
    if (
        draft.loose + 1 == draft.typed == draft.end
        and 1 < len(sign) <= _LONGEST_SIGN
        and sign[0] == SPACE_BYTE
    ):
        chance = share_of(
            CERTAIN, search.root.votes[engine.board.seats[search.sign]], search.root.total
        )
        search.signed = len(sign) - 1
        draft.text[draft.end : draft.end + search.signed] = sign[1:]
        draft.end += search.signed
        _add_later_words(engine, writer, count, ways, chance, refused)
        draft.end, search.signed = draft.end - search.signed, 0


@called
def _add_later_words(
    engine: Engine, writer: Writer, count: int, ways: int, chance: int, refused: Bytes
) -> None:
    """Those that may start at the draft's end. The text up to there stands with this chance."""
    draft, offers = writer.draft, writer.offers
    loose, typed, first = draft.loose, draft.typed, offers.count
    read_up_to(engine, writer, draft.end, loose - LOOKAHEAD, draft.mark)
    draft.typed = draft.end
    find_words(engine, writer, count, ways, refused)
    read_up_to(engine, writer, loose, loose - LOOKAHEAD, draft.mark)
    draft.typed = typed
    for offer in offers.found[first : offers.count]:
        offer.chance = max(share_of(offer.chance, chance, CERTAIN), 1)


@inlined
def _offer_new_word(engine: Engine, writer: Writer) -> None:
    """A word that nothing holds stays as typed."""
    draft, text = writer.draft, writer.draft.text[: writer.draft.end]
    is_whole = (
        writer.offers.count == 0
        and word_end(engine.spelling.characters, text, draft.typed) == draft.end
    )
    if is_whole and not is_blocked(engine, writer, draft.typed, text[draft.typed :]):
        size = copy_in_style(engine, writer, text, draft.typed, writer.offers.letters)
        add_offer(writer.offers, size, count_characters(text[draft.typed :]))
        writer.offers.found[0].chance = CERTAIN
