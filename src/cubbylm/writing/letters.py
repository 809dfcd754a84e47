"""The chance of each next character, summed over the tokens that could hold it."""

from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bit_length, lowest_bit
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.step.chances import CERTAIN, share_of
from cubbylm.step.document import push, rewind
from cubbylm.step.ranking import vote
from cubbylm.tokens.characters import CURLY, NO_CHARACTER, STRAIGHT, character_at
from cubbylm.tokens.spelling import MARKS, letters_of
from cubbylm.writing.drafts import read_draft, typists_apostrophe
from cubbylm.writing.nodes import add_node, likeliest, spell, trace
from cubbylm.writing.openings import add_openings, push_typed, vote_at_opening
from cubbylm.writing.state import Letters, Writer

END_OF_MESSAGE = NO_CHARACTER
# Part of a character is followed up while it has over one chance in 2**12 of those found so far.
_FEWEST_FOLLOWED, _MOST_FOLLOWED, _NEGLIGIBLE = 3, 96, 12
_OTHER_APOSTROPHE = 5  # halvings


@called
def _add(letters: Letters, code: int, chance: int) -> None:
    slot = code * 0x9E37 >> 4 & len(letters.slots) - 1
    while letters.slots[slot] and letters.codes[letters.slots[slot] - 1] != code:
        slot = slot + 1 & len(letters.slots) - 1
    if letters.slots[slot] == 0:
        if letters.count == len(letters.codes):
            return
        letters.codes[letters.count], letters.chances[letters.count] = code, 0
        letters.slots[slot] = letters.count = letters.count + 1
    letters.chances[letters.slots[slot] - 1] += chance
    letters.total += chance


@inlined
def _is_unfinished(start: U8) -> bool:
    """Whether these bytes begin a character, and lack some of it."""
    is_start = 0xC2 <= start[0] <= 0xF4 and len(start) < 8 - bit_length(start[0] ^ 0xFF)
    for byte in start[1:]:
        is_start &= byte >> 6 == 2
    return is_start


@inlined
def is_character(code: int, size: int) -> bool:
    """Not half of a pair, and not spelled longer than it need be."""
    shortest = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    return code < NO_CHARACTER and code >> 11 != 0x1B and size == shortest


@called
def _spread(engine: Engine, writer: Writer, number: int, begun: int, skipped: int) -> None:
    """Share a node's chance among the admitted tokens, whose first `skipped` bytes were typed.

    The scratch holds the `begun` bytes of the character that lie before them.
    """
    search, step, start = writer.search, writer.cursor.step, writer.scratch
    node, chance, search.chances[number] = search.nodes[number], search.chances[number], 0
    for shelf in step.shelves[: step.shelf_count]:
        lanes = step.admitted[shelf]
        while lanes:
            seat, lanes = shelf * SHELF + lowest_bit(lanes), lanes & lanes - 1
            token, size = engine.board.tokens[seat], begun
            for byte in letters_of(engine.spelling, token)[skipped : skipped + 4]:
                start[size], size = byte, size + 1
            share, (code, end) = (
                share_of(chance, step.votes[seat], step.total),
                character_at(start[:size], 0),
            )
            if token < MARKS:
                _add(writer.letters, END_OF_MESSAGE, share * (begun == 0))
            elif is_character(code, end):
                _add(writer.letters, code, share)
            elif _is_unfinished(start[:size]) and search.node_count < len(search.nodes):
                child = add_node(search, number, share, node.typed_from, node.typed_to)
                child.token, child.depth = token, node.depth + 1


@inlined
def _follow(engine: Engine, writer: Writer, number: int) -> None:
    """A node whose tokens end in part of a character."""
    node, document, path = (
        writer.search.nodes[number],
        writer.cursor.document,
        trace(writer.search, number),
    )
    push_typed(engine, writer, node, False)
    for token in path:
        push(engine, document, token)
    vote(engine, document, writer.cursor.step, len(engine.board.filled))
    begun = spell(engine.spelling, path, writer.scratch)[node.typed_to - node.typed_from :]
    writer.scratch[: len(begun)] = begun
    _spread(engine, writer, number, len(begun), 0)


@inlined
def _share_apostrophes(writer: Writer) -> None:
    """Training saw mostly one kind. Most of their chance goes to the one that was last typed."""
    letters, both = writer.letters, 0
    for at in range(letters.count):
        if letters.codes[at] in (STRAIGHT, CURLY):
            both, letters.chances[at] = both + letters.chances[at], 0
    letters.total -= both
    usual = typists_apostrophe(writer) or STRAIGHT
    _add(letters, usual, both - (both >> _OTHER_APOSTROPHE))
    _add(letters, STRAIGHT + CURLY - usual, both >> _OTHER_APOSTROPHE)


@kernel
def next_letters(engine: Engine, writer: Writer, draft: Bytes, mark: int) -> int:
    """Write the likely characters with their chances, and return how many.

    These come to just under CERTAIN. What is left is for all the other characters.
    """
    letters, search = writer.letters, writer.search
    letters.count = letters.total = 0
    letters.slots[:] = 0
    for code in range(128):
        _add(letters, code, 0)
    _add(letters, END_OF_MESSAGE, 0)
    _add(letters, CURLY, 0)
    read_draft(engine, writer, draft, mark)
    add_openings(engine, writer)
    for root in range(search.node_count):
        untyped = vote_at_opening(engine, writer, root, len(engine.board.filled))
        _spread(engine, writer, root, 0, len(untyped))
    for followed in range(_MOST_FOLLOWED):
        number, chance = likeliest(search)
        if number < 0 or (followed >= _FEWEST_FOLLOWED and chance < letters.total >> _NEGLIGIBLE):
            break
        _follow(engine, writer, number)
    rewind(engine, writer.cursor.document, search.past)
    _share_apostrophes(writer)
    for at in range(letters.count):
        shared = CERTAIN - letters.count - 1
        letters.chances[at] = 1 + share_of(shared, letters.chances[at], letters.total + 1)
    return letters.count
