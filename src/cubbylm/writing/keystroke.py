"""A keystroke in one call: a draft's bytes in, and words and ghost text out."""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.format.schema import Engine
from cubbylm.step.state import clear_step
from cubbylm.tokens.characters import count_characters
from cubbylm.tokens.encoding import LOOKAHEAD
from cubbylm.writing.drafts import ends_in_stop, hear, read_draft, read_up_to
from cubbylm.writing.ghosts import can_finish, ends_unspaced, find_phrase, write_ghost
from cubbylm.writing.offers import add_offer, copy_in_style, publish
from cubbylm.writing.scanning import word_end
from cubbylm.writing.search import RECASING, SPACING, VETTING, find_words
from cubbylm.writing.state import CERTAIN, Writer, reserve_writer

NO_GHOST = -1
_UNSPACED_CHANCE = CERTAIN // 4


@kernel
def lay_out(engine: Engine, writer: Writer) -> None:
    reserve_writer(writer, engine)


@kernel
def append(engine: Engine, writer: Writer, ids: I32) -> None:
    """Append ids to the conversation. A new writer's first must be the boundary mark."""
    if writer.draft.start == 0:
        clear_step(writer.cursor.step)
        clear_step(writer.search.root)
    hear(engine, writer, ids)


@kernel
def keystroke(
    engine: Engine,
    writer: Writer,
    draft: Bytes,
    mark: int,
    count: int,
    is_finishing: bool,
    least: int,
    refused: Bytes,
) -> int:
    """Write up to `count` words, and ghost text with a chance of `least`. Returns the words' size.

    `is_finishing` asks for the model's own ends to the word as typed, with no vetting. None of the
    lines of `refused` is offered.
    """
    read_draft(engine, writer, draft, mark)
    if least != NO_GHOST:
        write_ghost(engine, writer, least, refused)
    writer.offers.count = 0
    if count and not is_finishing:
        _offer_words(engine, writer, count, refused)
    elif count and can_finish(writer):
        find_words(engine, writer, count, 0, refused)
    return publish(writer, count)


@inlined
def _offer_words(engine: Engine, writer: Writer, count: int, refused: Bytes) -> None:
    draft = writer.draft
    find_words(engine, writer, count, RECASING | VETTING, refused)
    if draft.typed < draft.end and ends_in_stop(draft):
        _offer_next_words(engine, writer, count, refused)
    elif draft.typed < draft.end and writer.offers.count == 0:
        _offer_new_word(engine, writer, refused)


@inlined
def _offer_next_words(engine: Engine, writer: Writer, count: int, refused: Bytes) -> None:
    """As if a space had been typed."""
    draft = writer.draft
    loose, typed = draft.loose, draft.typed
    read_up_to(engine, writer, draft.end, loose - LOOKAHEAD, draft.mark)
    draft.typed = draft.end
    find_words(engine, writer, count, VETTING | SPACING, refused)
    read_up_to(engine, writer, loose, loose - LOOKAHEAD, draft.mark)
    draft.typed = typed


@inlined
def _offer_new_word(engine: Engine, writer: Writer, refused: Bytes) -> None:
    """A word that nothing holds stays as typed, but with no spaces every clause is a new word."""
    draft, end = writer.draft, writer.draft.end
    if ends_unspaced(engine, writer):
        end, _ = find_phrase(engine, writer, 0, CERTAIN, _UNSPACED_CHANCE, refused)
    end = word_end(engine.spelling.characters, draft.text[:end], draft.typed)
    if end >= draft.end:
        size = copy_in_style(engine, writer, draft.text[:end], draft.typed, writer.offers.letters)
        add_offer(writer.offers, size, count_characters(draft.text[draft.typed : draft.end]))
        writer.offers.found[0].chance = CERTAIN
