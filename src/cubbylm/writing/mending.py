"""What else the typed letters may have been meant for. Each way becomes a root of the word search.

A way grows a letter at a time, and only while some word begins so. It may mend one slip of the
finger, and any number of missing accents and apostrophes.
"""

from cubbylm.compiled.arrays import U8
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.tokens.characters import (
    LETTER,
    cases_of,
    character_at,
    classes_of,
    last_at_most,
    write_character,
)
from cubbylm.tokens.encoding import SPACE_BYTE
from cubbylm.tokens.slips import ACCENT, NEIGHBOUR, lengthened, may_begin_word
from cubbylm.writing.nodes import WHOLE, add_node
from cubbylm.writing.state import MENDED_AT, MOST_MENDED, Way, Writer

# Each makes a word this many halvings less likely.
RECASED, _MARK, _SWAPPED, _DOUBLED, _DROPPED, _MISSED = 4, 2, 7, 8, 9, 10
_FEWEST_LETTERS = 3  # for a slip of the finger: any two letters are one away from some word
MOST_MENDED_ROOTS = 16


@called
def _grow(engine: Engine, writer: Writer, parent: int, code: int, taken: int, cost: int) -> int:
    """Add a letter that stands for `taken` typed ones. Returns the new way's number, or -1."""
    mender, characters = writer.mender, engine.spelling.characters
    if parent < 0 or mender.count == len(mender.ways):
        return -1
    above, way = mender.ways[parent], mender.ways[mender.count]
    way.code = cases_of(characters, code)[0] if above.is_capital else code
    prefix = above.prefix
    for byte in mender.letters[: write_character(way.code, mender.letters, 0)]:
        prefix = lengthened(prefix, byte)
    is_known = may_begin_word(engine.slips.prefixes, prefix)
    for learned in writer.learned:
        is_known |= may_begin_word(learned.words.prefixes, prefix)
    if not is_known or above.cost + cost > mender.most_cost:
        return -1
    way.parent, way.prefix, way.is_capital = parent, prefix, 0
    way.at, way.cost = above.at + taken, above.cost + cost
    way.has_slipped = above.has_slipped | (cost >= _SWAPPED)
    way.is_mended = above.is_mended | (cost > 0)
    mender.count += 1
    return mender.count - 1


@inlined
def _branch(engine: Engine, writer: Writer, number: int, typed: int) -> None:
    """Every way to go on from one."""
    mender, slips = writer.mender, engine.slips
    way, alphabet = mender.ways[number], slips.alphabet
    at = way.at
    code, following = mender.codes[at], mender.codes[at + 1] * (at + 1 < typed)
    spare = mender.most_cost - way.cost
    spare = min(spare, _SWAPPED - 1) if way.has_slipped or typed < _FEWEST_LETTERS else spare
    _grow(engine, writer, number, code, 1, 0)
    if at and way.code != engine.spelling.apostrophe:
        _grow(engine, writer, number, engine.spelling.apostrophe, 0, _MARK)
    if following == code and spare >= _DOUBLED:
        _grow(engine, writer, number, code, 2, _DOUBLED)
    elif following and spare >= _SWAPPED:
        half = _grow(engine, writer, number, following, 2, _SWAPPED)
        _grow(engine, writer, half, code, 0, 0)
        if half >= 0:
            mender.ways[half].at = -1
    row = last_at_most(alphabet, code)
    for meant in range(len(alphabet)):
        confusion = slips.confusions[row * len(alphabet) + meant] * (alphabet[row] == code)
        if confusion == ACCENT:
            _grow(engine, writer, number, alphabet[meant], 1, _MARK)
        elif confusion == NEIGHBOUR and spare >= _MISSED:
            _grow(engine, writer, number, alphabet[meant], 1, _MISSED)
        if spare >= _DROPPED:
            _grow(engine, writer, number, alphabet[meant], 0, _DROPPED)


@inlined
def _read_codes(engine: Engine, writer: Writer, word: U8) -> int:
    """With the first in lower case. Returns how many, or 0 if this is no word to mend."""
    codes, characters, at, count = writer.mender.codes, engine.spelling.characters, 0, 0
    while at < len(word):
        code, at = character_at(word, at)
        is_letter = classes_of(characters, code) & LETTER and code < 1 << 16
        if count == MOST_MENDED or not (is_letter or code == engine.spelling.apostrophe):
            return 0
        codes[count], count = code if count else cases_of(characters, code)[1], count + 1
    return count


@inlined
def _start(writer: Writer, is_capital: bool, cost: int) -> None:
    way = writer.mender.ways[writer.mender.count]
    way.parent, way.is_capital, way.cost = -1, is_capital, cost
    way.at = way.prefix = way.code = way.has_slipped = way.is_mended = 0
    writer.mender.count += 1


@inlined
def _add_root(writer: Writer, way: Way, has_space: bool, end: int) -> int:
    """Spell it backwards, up to `end` of the search's typed text. Returns where it starts."""
    mender, typed, start, chance = writer.mender, writer.search.typed, end, WHOLE >> way.cost
    while way.parent >= 0:
        size = write_character(way.code, mender.letters, 0)
        typed[start - size : start], start = mender.letters, start - size
        way = mender.ways[way.parent]
    typed[start - 1] = SPACE_BYTE
    add_node(writer.search, -1, chance, start - has_space, end)
    return start - 1


@called
def add_mended_roots(engine: Engine, writer: Writer, loose: U8, most_cost: int) -> None:
    """For the ways that cost at most so many halvings, the cheapest first."""
    mender, has_space = writer.mender, loose[0] == SPACE_BYTE
    typed = _read_codes(engine, writer, loose[has_space:])
    mender.count, mender.most_cost = 0, most_cost
    if typed:
        is_capital = mender.codes[0] != character_at(loose, has_space)[0]
        _start(writer, is_capital, 0)
        if not is_capital:
            _start(writer, True, RECASED)
    number = 0
    while number < mender.count:
        if 0 <= mender.ways[number].at < typed:
            _branch(engine, writer, number, typed)
        number += 1
    end = len(writer.search.typed)
    for _ in range(MOST_MENDED_ROOTS):
        best = mender.ways[0]
        for way in mender.ways[: mender.count]:
            if way.at == typed and way.is_mended and (best.at < typed or way.cost < best.cost):
                best = way
        if mender.count == 0 or best.at < typed or end < MENDED_AT + 8 * MOST_MENDED:
            break
        end = _add_root(writer, best, has_space, end)
        for way in mender.ways[: mender.count]:
            way.is_mended &= way.prefix != best.prefix
