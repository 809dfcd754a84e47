"""A keystroke in one call: a draft's bytes in, and words and ghost text out."""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.structs import alone
from cubbylm.format.schema import Engine
from cubbylm.step.state import clear_step
from cubbylm.writing.choosing import find_endings, offer_words
from cubbylm.writing.drafts import hear, read_draft
from cubbylm.writing.ghosts import write_ghost
from cubbylm.writing.learning import Learned
from cubbylm.writing.offers import publish
from cubbylm.writing.phrases import blocked_end
from cubbylm.writing.state import Writer, reserve_writer

NO_GHOST = -1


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
        offer_words(engine, writer, count, refused)
    elif is_finishing:
        find_endings(engine, writer, count, 0, refused)
    return publish(writer, count)
