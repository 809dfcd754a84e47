"""Find the likeliest whole words, by a best-first search over the tokens that spell them.

It follows only words of the training text and of this document, so it makes none up.
"""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.lanes import (
    bit_length,
    bits,
    load,
    lowest_bit,
    most,
    numbered,
    set_bits,
    where,
)
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.step.document import push, rewind
from cubbylm.step.mixture import read
from cubbylm.step.ranking import vote
from cubbylm.step.tallying import ID_BITS, admit, admit_nothing, best_standings, tally, token_of
from cubbylm.tokens.characters import (
    BLANK,
    cases_of,
    character_at,
    copy_with_apostrophe,
    count_characters,
    write_character,
)
from cubbylm.tokens.encoding import SPACE_BYTE
from cubbylm.tokens.lexicon import child_of
from cubbylm.tokens.spelling import JOINS, letters_of
from cubbylm.writing.matching import (
    admit_matching,
    follow_document,
    follow_lexicon,
    keep_word_starts,
)
from cubbylm.writing.offers import add_offer, copy_in_style, spare_letters
from cubbylm.writing.scanning import classes_before, common_start, is_listed, word_end
from cubbylm.writing.state import (
    CERTAIN,
    DEEPEST,
    LONGEST_OFFER,
    LONGEST_SPELLING,
    SPARE_CHILDREN,
    Node,
    Search,
    Writer,
)
from cubbylm.writing.vetting import glue_start, is_guess

RECASING, VETTING, SPACING = 1, 2, 4
"""Also try the typed word with a capital; refuse guesses at numbers; supply the space before it."""
_WHOLE, _FAINT = 1 << 56, 1 << 30
_MAGNIFICATION = 24
_RECASED = 16  # a word is this much less likely to be meant in a case other than the typed one


@inlined
def share_of(chance: int, part: int, whole: int) -> int:
    """chance x part / whole, for a part of the whole. It is good to one in 2**30 of `chance`."""
    dropped = max(bit_length(whole) - 32, 0)
    share = (part << 30 - dropped) // max(whole >> dropped, 1)
    return (chance >> 30) * share + ((chance & (1 << 30) - 1) * share >> 30)


@inlined
def _add_node(search: Search, parent: int, chance: int, typed_from: int, typed_to: int) -> Node:
    node, search.chances[search.node_count] = search.nodes[search.node_count], max(chance, 1)
    node.parent, node.offer = parent, -1
    node.typed_from, node.typed_to = min(typed_from, typed_to), typed_to
    node.token = node.depth = node.size = node.as_word = 0
    search.node_count += 1
    return node


@inlined
def _add_roots(engine: Engine, writer: Writer, ways: int) -> None:
    """The loose text with the model's apostrophe; as typed, for a name; and with a capital."""
    search, draft, characters = writer.search, writer.draft, engine.spelling.characters
    typed, text, loose = search.typed, draft.text[: draft.end], draft.text[draft.loose : draft.end]
    size = end = copy_with_apostrophe(
        characters, text, draft.loose, engine.spelling.apostrophe, typed
    )
    if ways & SPACING:
        typed[0] = SPACE_BYTE
    _add_node(search, -1, _WHOLE, 0, 1 if ways & SPACING else size)
    if size != len(loose) or common_start(typed, loose) < size:
        typed[size : size + len(loose)], end = loose, size + len(loose)
        _add_node(search, -1, _WHOLE, size, end)
    space = draft.typed - draft.loose
    first, rest = character_at(typed[:size], space)
    capital = cases_of(characters, first)[0]
    if ways & RECASING and capital != first:
        typed[end] = SPACE_BYTE
        at = write_character(capital, typed, end + space)
        typed[at : at + size - rest] = typed[rest:]
        _add_node(search, -1, _WHOLE // _RECASED, end, at + size - rest)


@inlined
def _trace(search: Search, number: int) -> I32:
    """The tokens from the root to a node."""
    path = search.path[: search.nodes[number].depth]
    for at in range(len(path) - 1, -1, -1):
        path[at], number = search.nodes[number].token, search.nodes[number].parent
    return path


@called
def _offer(
    engine: Engine, writer: Writer, path: I32, chance: int, ways: int, refused: Bytes
) -> int:
    """The number of the offer for the word that the tokens spell, or -1 if it is refused."""
    characters, draft, offers, size = engine.spelling.characters, writer.draft, writer.offers, 0
    room = spare_letters(offers)
    if offers.count == len(offers.found) or len(room) < LONGEST_OFFER + LONGEST_SPELLING:
        return -1
    spelled = room[LONGEST_OFFER:]
    for token in path:
        letters = letters_of(engine.spelling, token)
        spelled[size : size + len(letters)] = letters
        size += len(letters)
    has_space = spelled[0] == SPACE_BYTE
    word = spelled[has_space : word_end(characters, spelled[:size], has_space)]
    word = word[: glue_start(engine, writer, word, draft.end - draft.typed)]
    covers = count_characters(draft.text[draft.typed : draft.end])
    if count_characters(word) < max(covers, 1):
        return -1
    if ways & VETTING and is_guess(engine, writer, word, chance):
        return -1
    is_after_blank = classes_before(characters, draft.text, draft.end)[0] & BLANK
    room[0], start = SPACE_BYTE, int(has_space & (draft.loose == draft.end) & (is_after_blank == 0))
    size = start + copy_in_style(engine, writer, word, 0, room[start:])
    return -1 if is_listed(refused, room[start:size]) else add_offer(offers, size, covers)


@inlined
def _admit_first(engine: Engine, writer: Writer, typed: Bytes) -> bool:
    """Admit a word's first tokens. Returns whether the board chose them."""
    search, document, cells = writer.search, writer.cursor.document, len(engine.board.filled)
    is_after_space = len(typed) > 0 and typed[0] == SPACE_BYTE
    is_any_word = len(typed) == is_after_space
    if search.root_cells == 0:
        search.root_cells = engine.cells
        vote(engine, document, search.root, engine.cells)
    elif is_any_word:
        admit(engine, search.root, engine.cells)
    if not is_any_word:
        if search.root_cells < cells:  # once for all the word's keys
            search.root_cells = cells
            admit(engine, search.root, cells)
            tally(engine, document, search.root)
        admit_nothing(search.root)
        admit_matching(engine, search.root, typed)
    keep_word_starts(engine, document.window, search.root, is_after_space)
    return is_any_word


@inlined
def _add_child(engine: Engine, search: Search, parent: int, token: int, chance: int) -> None:
    above, size = search.nodes[parent], len(letters_of(engine.spelling, token))
    if above.depth < DEEPEST and above.size + size <= LONGEST_SPELLING:
        child = _add_node(search, parent, chance, above.typed_from + size, above.typed_to)
        child.token, child.depth, child.size = token, above.depth + 1, above.size + size
        search.covered += chance * (size >= above.typed_to - above.typed_from > 0)


@inlined
def _reach(engine: Engine, writer: Writer, node: Node, path: I32, chance: int) -> None:
    """Settle whether a word ends at a node, and admit the tokens that can follow it."""
    search, step, window = writer.search, writer.cursor.step, writer.cursor.document.window
    above, untyped = search.nodes[node.parent], search.typed[node.typed_from : node.typed_to]
    node.in_lexicon = (
        child_of(engine.lexicon, above.in_lexicon, node.token) if above.depth else node.token
    )
    admit_nothing(step)
    ends_word = node.in_lexicon >= 0 and follow_lexicon(engine, step, node.in_lexicon, untyped)
    if follow_document(engine, window, step, path, untyped, ends_word) and len(untyped) == 0:
        node.as_word = chance


@inlined
def _expand(
    engine: Engine, writer: Writer, number: int, room: int, ways: int, refused: Bytes
) -> None:
    """Offer the word that ends at a node, and add the tokens that can follow as its children."""
    search, document, edges = writer.search, writer.cursor.document, engine.spelling.edges
    node, path, chance = search.nodes[number], _trace(search, number), search.chances[number]
    step, search.chances[number] = writer.cursor.step if len(path) else search.root, 0
    if len(path):
        _reach(engine, writer, node, path, chance)
    elif _admit_first(engine, writer, search.typed[node.typed_from : node.typed_to]):
        node.typed_from = node.typed_to  # any word will do
        search.covered += chance
    if node.as_word:
        so_far = _as_chance(chance, max(search.covered, chance))
        node.offer = _offer(engine, writer, path, so_far, ways, refused)
        _add_to_offer(writer, node, chance)
    if step.shelf_count == 0:
        return

    # A full stop or hyphen ends the word before it, unless letters follow.
    ended = search.nodes[node.parent] if len(path) and edges[node.token] == JOINS else node
    # If no word ends here, the children share all of the chance, as none is made up.
    is_shared = len(path) > 0 and node.typed_from == node.typed_to and not ended.as_word
    shelf = step.shelves[0]
    if is_shared and step.shelf_count == set_bits(step.admitted[shelf]) == 1:
        only = engine.board.tokens[shelf * SHELF + lowest_bit(step.admitted[shelf])]
        _add_child(engine, search, number, only, chance)
        return
    if len(path):
        for token in path:
            push(engine, document, token)
        read(engine, document, step)
        tally(engine, document, step)
        rewind(engine, document, search.past)
    children = best_standings(engine, step, search.children[:room])
    whole = 0 if is_shared else step.total
    for standing in children:
        whole += (standing >> ID_BITS) * is_shared
    for standing in children:
        token, share = token_of(standing), share_of(chance, standing >> ID_BITS, whole)
        _add_child(engine, search, number, token, share)
        if ended.as_word and edges[token] != JOINS:
            share = min(share, ended.as_word - 1)
            ended.as_word -= share
            _add_to_offer(writer, ended, -share)


@inlined
def _add_to_offer(writer: Writer, node: Node, chance: int) -> None:
    if node.offer >= 0:
        writer.offers.found[node.offer].chance += chance


@inlined
def _next_node(writer: Writer, first: int, count: int) -> int:
    """The likeliest that could still beat one of the best `count` offers from `first` on; or -1."""
    search, best, best_chance = writer.search, -1, 0
    for at in range(0, search.node_count, 16):
        chances = where(numbered(16) < search.node_count - at, load(search.chances, at, 16), 0)
        top = most(chances)
        best = at + lowest_bit(bits(chances == top)) if top > best_chance else best
        best_chance = max(top, best_chance)
    for offer in writer.offers.found[first : writer.offers.count]:
        count -= offer.chance >= best_chance
    return best if count > 0 else -1


@inlined
def _magnify(writer: Writer, first: int) -> None:
    """Unlikely typing would leave no bits to tell its completions apart."""
    writer.search.covered <<= _MAGNIFICATION
    for number in range(writer.search.node_count):
        writer.search.chances[number] <<= _MAGNIFICATION
        writer.search.nodes[number].as_word <<= _MAGNIFICATION
    for offer in writer.offers.found[first : writer.offers.count]:
        offer.chance <<= _MAGNIFICATION


@called
def find_words(engine: Engine, writer: Writer, count: int, ways: int, refused: Bytes) -> None:
    """Add offers for the draft's loose text, until the best `count` are among them."""
    search, first, children = writer.search, writer.offers.count, count + SPARE_CHILDREN
    search.node_count = search.covered = 0
    _add_roots(engine, writer, ways)
    most_nodes = min(2 * (24 + count) * children, len(search.nodes))
    number = _next_node(writer, first, count)
    while number >= 0 and search.node_count + children <= most_nodes:
        if max(search.chances[number], search.covered) < _FAINT:
            _magnify(writer, first)
        _expand(engine, writer, number, children, ways, refused)
        number = _next_node(writer, first, count)

    offers, whole = writer.offers.found[first : writer.offers.count], 0
    for offer in offers:
        whole += offer.chance
    for offer in offers:
        offer.chance = max(_as_chance(offer.chance, max(search.covered, whole)), 1)


@inlined
def _as_chance(part: int, whole: int) -> int:
    dropped = max(bit_length(whole) - 30, 0)
    return min((part >> dropped) * CERTAIN // max(whole >> dropped, 1), CERTAIN - 1)
