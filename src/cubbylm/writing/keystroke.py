"""A keystroke in one call: a draft's bytes in, and words and ghost text out."""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import alone
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN
from cubbylm.step.state import clear_step
from cubbylm.tokens.characters import count_characters
from cubbylm.tokens.encoding import LOOKAHEAD
from cubbylm.writing.approving import offer_approved
from cubbylm.writing.drafts import ends_in_stop, hear, read_draft, read_up_to
from cubbylm.writing.ghosts import can_finish, ends_unspaced, write_ghost
from cubbylm.writing.learning import Learned
from cubbylm.writing.offers import add_offer, copy_in_style, publish
from cubbylm.writing.phrases import blocked_end
from cubbylm.writing.scanning import word_end
from cubbylm.writing.search import MENDING, SPACING, VETTING, find_words
from cubbylm.writing.state import Writer, reserve_writer
from cubbylm.writing.units import find_units
from cubbylm.writing.vetting import is_blocked

NO_GHOST = -1
_UNLIKELY_UNITS = 5  # halvings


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
def attach(writer: Writer, learned: Learned) -> None:
    """Draw on it from now on. The caller keeps it alive."""
    writer.learned, writer.cursor.document.history = alone(learned), alone(learned.history)
    writer.search.root_cells = 0


@kernel
def finishes_blocked(engine: Engine, learned: Learned, text: Bytes, start: int) -> bool:
    """Whether a blocked phrase ends after `start`."""
    return blocked_end(engine.spelling.characters, learned.phrases, text, start) > 0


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
    draft, search, is_unspaced = writer.draft, writer.search, ends_unspaced(engine, writer)
    if not is_unspaced:
        find_words(engine, writer, count, MENDING | VETTING, refused)
    if draft.typed < draft.end and ends_in_stop(draft):
        _offer_next_words(engine, writer, count, refused)
    elif draft.typed < draft.end:
        _offer_new_word(engine, writer)
    elif is_unspaced or search.unit_votes > search.root.total >> _UNLIKELY_UNITS:
        find_units(engine, writer, count, refused)
    offer_approved(engine, writer)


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
