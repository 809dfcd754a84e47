"""Admit the tokens that can spell a word: one of the training text, a profile or this document."""

from cubbylm.compiled.arrays import I32, U8, U16
from cubbylm.compiled.lanes import lowest_bit
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.pointer.window import FIRST, Window, gap, horizon, last_position
from cubbylm.step.state import Step
from cubbylm.step.tallying import admit_token
from cubbylm.tokens.spelling import (
    BREAKS,
    GLUES,
    JOINS,
    MARKS,
    OPENS,
    SPACE,
    UNIT,
    Spelling,
    letters_of,
)
from cubbylm.writing.new_words import NewWords, ends_word, shown_node, token_at
from cubbylm.writing.state import Writer

_POSTINGS = 48


@called
def _first_with(spelling: Spelling, low: int, high: int, at: int, letter: int) -> int:
    """Among alphabetical[low:high], the first whose byte `at` is `letter` or greater."""
    while low < high:
        middle = low + high >> 1
        token = spelling.alphabetical[middle]
        place, end = spelling.starts[token] + at, spelling.starts[token + 1]
        is_before = (place >= end) | (spelling.letters[min(place, end)] < letter)
        low, high = (middle + 1, high) if is_before else (low, middle)
    return low


@called
def longer_tokens(spelling: Spelling, start: U8) -> U16:
    """Those that go on from these bytes."""
    low, high = MARKS, len(spelling.alphabetical)
    for at in range(len(start)):
        low = _first_with(spelling, low, high, at, start[at])
        high = _first_with(spelling, low, high, at, start[at] + 1)
    return spelling.alphabetical[_first_with(spelling, low, high, len(start), 0) : high]


@inlined
def admit_matching(engine: Engine, step: Step, typed: U8) -> None:
    """Admit the tokens that begin `typed`, and those that begin with it, wherever they sit."""
    spelling = engine.spelling
    low, high = MARKS, len(spelling.alphabetical)
    for at in range(len(typed)):
        low = _first_with(spelling, low, high, at, typed[at])
        high = _first_with(spelling, low, high, at, typed[at] + 1)
        if low == high:
            return
        if len(letters_of(spelling, spelling.alphabetical[low])) == at + 1:
            admit_token(engine, step, spelling.alphabetical[low])
    for token in spelling.alphabetical[low:high]:
        admit_token(engine, step, token)


@inlined
def keep_word_starts(engine: Engine, writer: Writer, is_after_space: bool) -> None:
    """Of the root's admitted tokens, keep those that may start a word."""
    window, step, unit_votes, sign = writer.cursor.document.window, writer.search.root, 0, 0
    lexicon, edges = engine.lexicon, 1 << OPENS | 1 << SPACE | (not is_after_space) << GLUES
    for shelf in step.shelves[: step.shelf_count]:
        lanes, kept = step.admitted[shelf], 0
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            token = engine.board.tokens[shelf * SHELF + lane]
            is_known = lexicon.ends_word[token] | (
                lexicon.children[token] < lexicon.children[token + 1]
            )
            for learned in writer.learned:
                is_known |= learned.words.starts[token] > 0
            is_here = last_position(window, engine.registry.atoms[token]) >= FIRST
            kept |= (edges >> engine.spelling.edges[token] & (is_known | is_here)) << lane
            votes, edge = step.votes[shelf * SHELF + lane], engine.spelling.edges[token]
            unit_votes += votes * (edge == UNIT)
            sign = token if (edge == BREAKS) & (3 * votes > step.total) else sign
        step.admitted[shelf] = kept
    writer.search.unit_votes, writer.search.sign = unit_votes, sign


@inlined
def _admit_if_typed(engine: Engine, step: Step, token: int, typed: U8) -> None:
    letters = letters_of(engine.spelling, token)
    for at in range(min(len(typed), len(letters))):
        if letters[at] != typed[at]:
            return
    admit_token(engine, step, token)


@inlined
def follow_lexicon(engine: Engine, step: Step, node: int, typed: U8) -> bool:
    """Admit the tokens that go on from a node. Returns whether a word ends there."""
    lexicon = engine.lexicon
    for token in lexicon.tokens[lexicon.children[node] : lexicon.children[node + 1]]:
        _admit_if_typed(engine, step, token, typed)
    return lexicon.ends_word[node] > 0


@called
def follow_new_words(engine: Engine, step: Step, words: NewWords, path: I32, typed: U8) -> bool:
    """As `follow_lexicon`."""
    node = shown_node(words, path)
    child = words.children[node]
    while child:
        _admit_if_typed(engine, step, token_at(words, child), typed)
        child = words.siblings[child]
    return ends_word(words, node)


@inlined
def _edge_at(spelling: Spelling, window: Window, position: int) -> int:
    return spelling.edges[window.tokens[position]] if position <= window.position else BREAKS


@inlined
def _first_letter(spelling: Spelling, token: int) -> int:
    return spelling.letters[spelling.starts[token] + (spelling.edges[token] == OPENS)]


@inlined
def _spells(engine: Engine, window: Window, path: I32, start: int) -> bool:
    """Whether a word of the document begins here with `path`, give or take a leading space."""
    spelling, first = engine.spelling, window.tokens[start]
    if spelling.edges[first] == GLUES and _edge_at(spelling, window, start - 1) in (GLUES, OPENS):
        return False
    for at in range(1, len(path)):
        if window.tokens[start + at] != path[at]:
            return False
    is_alike = engine.registry.atoms[first] == engine.registry.atoms[path[0]]
    return is_alike and _first_letter(spelling, first) == _first_letter(spelling, path[0])


@inlined
def follow_document(
    engine: Engine, window: Window, step: Step, path: I32, typed: U8, is_word: bool
) -> bool:
    """Admit the tokens that go on from `path` in the document's words.

    Returns whether a word ends there: one of these, or as `is_word` says.
    """
    spelling, last = engine.spelling, path[len(path) - 1]
    distance = window.position - last_position(window, engine.registry.atoms[last])
    for _ in range(_POSTINGS):
        if distance + len(path) > horizon(window):
            break
        after = window.position - distance + 1
        edge = _edge_at(spelling, window, after)
        goes_on = edge == GLUES or (
            edge == JOINS and _edge_at(spelling, window, after + 1) == GLUES
        )
        if (goes_on or not is_word) and _spells(engine, window, path, after - len(path)):
            if goes_on:
                _admit_if_typed(engine, step, window.tokens[after], typed)
            else:
                is_word = spelling.edges[last] in (GLUES, OPENS)
        distance += gap(window, distance, 0)
    return is_word
