"""Ghost text: the longest run of whole words that is likely to be right, all of it.

The phrase is written into the draft's own text, after its end.
"""

from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN, share_of
from cubbylm.step.document import push, rewind
from cubbylm.step.generation import has_looped
from cubbylm.step.ranking import vote, votes_for
from cubbylm.step.tallying import best_token
from cubbylm.tokens.characters import (
    BLANK,
    BROKEN,
    DIGIT,
    IN_WORD,
    UNSPACED,
    Characters,
    copy_with_apostrophe,
)
from cubbylm.tokens.encoding import SPACE_BYTE, encode_piece, piece_end
from cubbylm.tokens.spelling import BOUNDARY, GLUES, JOINS, MARKS, letters_of
from cubbylm.writing.approving import APPROVED_CHANCE, approved_end
from cubbylm.writing.choosing import find_endings
from cubbylm.writing.drafts import ends_in_stop
from cubbylm.writing.offers import after_characters, best_offer, copy_in_style
from cubbylm.writing.scanning import classes_at, classes_before, common_start, is_listed, word_end
from cubbylm.writing.search import MENDING, VETTING
from cubbylm.writing.state import LONGEST_PHRASE, Writer
from cubbylm.writing.vetting import glue_start, is_blocked, is_guess

_MOST_TOKENS = 48
_SHORTEST = 2  # characters; to accept one would save no key
_HYPHEN, _AT = b"-@"


@inlined
def _lead(engine: Engine, writer: Writer, refused: Bytes) -> tuple[int, int]:
    """Write the rest of the likeliest word. Returns its size, or -1 for none, and its chance."""
    offers, draft = writer.offers, writer.draft
    find_endings(engine, writer, 1, MENDING | VETTING, refused)
    if offers.count == 0:
        return -1, CERTAIN
    best = best_offer(offers)
    word = offers.letters[best.start : best.end]
    rest = after_characters(word, best.covers)
    typed = writer.ghost[
        : copy_in_style(engine, writer, draft.text[: draft.end], draft.typed, writer.ghost)
    ]
    if common_start(word, typed) < len(typed):
        return 0, 0  # it mends a slip, which ghost text cannot
    draft.text[draft.end : draft.end + len(rest)] = rest
    return len(rest), best.chance


@inlined
def _push_lead(engine: Engine, writer: Writer, lead: int) -> int:
    """Push the loose text and the lead. Returns the chance of the lead's tokens after its first.

    The word search shares all the votes among known words, which flatters a rare one.
    """
    spelling, draft, cursor, text = (
        engine.spelling,
        writer.draft,
        writer.cursor,
        writer.search.typed,
    )
    characters, apostrophe = spelling.characters, spelling.apostrophe
    shown = copy_with_apostrophe(characters, draft.text[: draft.end], draft.loose, apostrophe, text)
    whole = draft.text[: draft.end + lead]
    text = text[: copy_with_apostrophe(characters, whole, draft.loose, apostrophe, text)]
    at, chance = 0, CERTAIN
    while at < len(text) and len(whole) > draft.start + 1:
        end = piece_end(characters, text, at)
        for token in encode_piece(spelling, writer.encoder, text[:end], at, 0):
            if at > shown:
                vote(engine, cursor.document, cursor.step, engine.cells)
                votes = votes_for(engine, cursor.document, cursor.step, token)
                chance = share_of(chance, votes, cursor.step.total)
            push(engine, cursor.document, token)
            at += len(letters_of(spelling, token))
        at = end
    return chance


@inlined
def _splits_value(characters: Characters, last: int, letters: U8) -> bool:
    """Half of a phone number or of an address is no offer. `last` has the classes before them."""
    if len(letters) == 0 or letters[0] == _AT:
        return len(letters) == 1 and last & IN_WORD != 0
    classes, end = classes_at(characters, letters, 1)
    is_gap = len(letters) == 1 or (classes & DIGIT != 0 and end == len(letters))
    return last & DIGIT != 0 and letters[0] in (SPACE_BYTE, _HYPHEN) and is_gap


@inlined
def _vet(engine: Engine, writer: Writer, text: U8, at: int, chance: int, refused: Bytes) -> int:
    """Check the words from `at` on. Returns where the last starts, or -1 if one is refused."""
    characters, last = engine.spelling.characters, at
    while at < len(text):
        end = word_end(characters, text, at)
        if end > max(at, writer.draft.end):
            word, last = text[at:end], at
            if glue_start(engine, writer, word, writer.draft.end - at) < len(word):
                return -1
            styled = writer.ghost[: copy_in_style(engine, writer, word, 0, writer.ghost)]
            if is_listed(refused, styled) or is_guess(engine, writer, word, chance):
                return -1
        at = end if end > at else classes_at(characters, text, at)[1]
    return last


@inlined
def _find_phrase(
    engine: Engine, writer: Writer, lead: int, lead_chance: int, least: int, refused: Bytes
) -> tuple[int, int]:
    """Go on greedily from the lead. Returns the last likely end of a word, and its chance."""
    draft, document, step = writer.draft, writer.cursor.document, writer.cursor.step
    spelling, text, characters = engine.spelling, draft.text, engine.spelling.characters
    chance = min(_push_lead(engine, writer, lead), lead_chance)
    end, vetted, best, best_chance = draft.end + lead, draft.typed, draft.end, 0
    for written in range(_MOST_TOKENS):
        if chance < least or end > draft.end + LONGEST_PHRASE:
            break
        vote(engine, document, step, engine.cells)
        token = (
            BOUNDARY if has_looped(engine, document.window, written) else best_token(engine, step)
        )
        votes = votes_for(engine, document, step, token)
        further, edge = share_of(chance, votes, step.total), spelling.edges[token]
        letters, last = letters_of(spelling, token), classes_before(characters, text[:end], end)[0]
        # A joiner, or part of a word, leaves the word open only if it is likely to come.
        may_end = edge != GLUES or (written == 0 and lead > 0) or last & UNSPACED != 0
        is_open = edge in (GLUES, JOINS) and further >= least
        is_open |= 2 * votes > step.total and _splits_value(characters, last, letters)
        if end > draft.end and may_end and not (is_open or last & BROKEN):
            vetted = _vet(engine, writer, text[:end], vetted, chance, refused)
            if vetted < 0 or is_blocked(engine, writer, best, text[best:end]):
                break
            best, best_chance = end, chance
        if token < MARKS:
            break
        letters = letters[(end == draft.start + 1) & (written == 0) & (letters[0] == SPACE_BYTE) :]
        text[end : end + len(letters)] = letters
        end, chance = end + len(letters), further
        push(engine, document, token)
    rewind(engine, document, writer.search.past)
    return best, best_chance


@inlined
def _likely_end(engine: Engine, writer: Writer, least: int, refused: Bytes) -> tuple[int, int]:
    draft, end = writer.draft, approved_end(engine, writer)
    if end > draft.end and least <= APPROVED_CHANCE:
        return end, APPROVED_CHANCE
    lead, chance = _lead(engine, writer, refused)
    if chance < max(least, 1) or (lead < 0 and draft.typed < draft.end and not ends_in_stop(draft)):
        return draft.end, 0  # to finish a new word would be to invent it
    return _find_phrase(engine, writer, max(lead, 0), chance, least, refused)


@called
def write_ghost(engine: Engine, writer: Writer, least: int, refused: Bytes) -> None:
    """Its chance is at least `least`; or it is empty, and has none."""
    draft, characters = writer.draft, engine.spelling.characters
    writer.ghost_figures[:] = 0
    end, chance = _likely_end(engine, writer, least, refused)
    at, shown = draft.end, 0
    while at < end:
        classes, at = classes_at(characters, draft.text, at)
        shown += classes & BLANK == 0
    if shown >= _SHORTEST:
        writer.ghost_figures[0] = copy_in_style(
            engine, writer, draft.text[:end], draft.end, writer.ghost
        )
        writer.ghost_figures[1] = chance
