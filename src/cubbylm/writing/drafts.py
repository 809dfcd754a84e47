"""Keep the document in step with a conversation and its draft. A key reads only what is new."""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.format.schema import Engine
from cubbylm.step.document import push, remember, rewind
from cubbylm.tokens.characters import CURLY, STRAIGHT
from cubbylm.tokens.encoding import LINE_BREAK, LOOKAHEAD, SPACE_BYTE, encode_piece, piece_end
from cubbylm.tokens.spelling import BOUNDARY, MARKS, letters_of
from cubbylm.writing.scanning import (
    COLON,
    COMMA,
    FULL_STOP,
    common_start,
    find_last,
    open_word_start,
)
from cubbylm.writing.state import CHECKPOINTS, DRAFT, DRAFT_STRIDE, SAID, Checkpoint, Draft, Writer


@called
def hear(engine: Engine, writer: Writer, ids: I32) -> None:
    """Drop the draft, and append ids to the conversation."""
    draft, document, text = writer.draft, writer.cursor.document, writer.draft.text
    if draft.mark:
        rewind(engine, document, draft.before)
    for token in ids:
        push(engine, document, token)
        if draft.start > 2 * SAID:
            text[:SAID], draft.start = text[draft.start - SAID :], SAID
        letters, start = letters_of(engine.spelling, token), draft.start * (token != BOUNDARY)
        text[start] = LINE_BREAK
        text[start : start + len(letters)] = letters
        draft.start = start + len(letters) + (token < MARKS)
    remember(document, draft.before)
    draft.mark = writer.search.root_cells = 0


@called
def read_draft(engine: Engine, writer: Writer, given: Bytes, mark: int) -> None:
    draft, first = writer.draft, writer.draft.start + 1
    for learned in writer.learned:
        writer.search.root_cells *= writer.record_count == learned.record_count
        writer.record_count = learned.record_count
    given = given[max(len(given) - DRAFT, 0) & -DRAFT_STRIDE :]
    same = common_start(draft.text[first : draft.end], given) if mark == draft.mark else 0
    draft.text[draft.start], draft.end = SPACE_BYTE, first + len(given)
    draft.text[first + same : draft.end] = given[same:]
    typed = first + open_word_start(engine.spelling.characters, given)
    loose, draft.typed = typed - (draft.text[typed - 1] == SPACE_BYTE), typed
    if mark != draft.mark or loose != draft.loose or first + same < loose:
        read_up_to(engine, writer, loose, min(first + same, loose, draft.loose) - LOOKAHEAD, mark)


@called
def read_up_to(engine: Engine, writer: Writer, loose: int, unchanged: int, mark: int) -> None:
    """Go back to a piece that starts by `unchanged`, and push the tokens from there to `loose`."""
    draft, document, spelling = writer.draft, writer.cursor.document, engine.spelling
    while draft.newest >= draft.oldest and _checkpoint(draft).offset > unchanged:
        draft.newest -= 1
    if mark == draft.mark and draft.newest >= draft.oldest:
        rewind(engine, document, _checkpoint(draft).past)
        at, draft.newest = _checkpoint(draft).offset, draft.newest - 1
    else:
        rewind(engine, document, draft.before)
        push(engine, document, mark)
        at, draft.oldest, draft.newest = draft.start, 1, 0
    while at < loose:
        draft.newest += 1
        draft.oldest = max(draft.oldest, draft.newest + 1 - CHECKPOINTS)
        _checkpoint(draft).offset = at
        remember(document, _checkpoint(draft).past)
        end = piece_end(spelling.characters, draft.text[:loose], at)
        for token in encode_piece(
            spelling, writer.encoder, draft.text[:end], at, spelling.apostrophe
        ):
            push(engine, document, token)
        at = end
    draft.loose, draft.mark, writer.search.root_cells = loose, mark, 0
    remember(document, writer.search.past)


@inlined
def _checkpoint(draft: Draft) -> Checkpoint:
    return draft.checkpoints[draft.newest & CHECKPOINTS - 1]


@inlined
def last_piece_start(draft: Draft) -> int:
    """Of those that were pushed. There must be one."""
    return _checkpoint(draft).offset


@inlined
def ends_in_stop(draft: Draft) -> bool:
    """Then "example." may go on, and "Thanks." may be over."""
    return draft.text[draft.end - 1] in (FULL_STOP, COMMA, COLON)


@called
def typists_apostrophe(writer: Writer) -> int:
    """The last one in the draft, or 0."""
    typed = writer.draft.text[writer.draft.start : writer.draft.end]
    straight, curly = find_last(typed, literal("'")), find_last(typed, literal("’"))
    return 0 if straight == curly else STRAIGHT if straight > curly else CURLY
