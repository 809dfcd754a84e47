"""Find the likeliest whole words, by a best-first search over the tokens that spell them.

It follows only words of the training text, of a profile and of this document, so it makes none up.
"""

from cubbylm.compiled.arrays import I32, Bytes
from cubbylm.compiled.lanes import (
    bit_length,
    lowest_bit,
    set_bits,
)
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.step.chances import share_of
from cubbylm.step.consulting import consult, read_with_history
from cubbylm.step.document import push, rewind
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
from cubbylm.tokens.spelling import JOINS, SPACE, letters_of
from cubbylm.writing.matching import (
    admit_matching,
    follow_document,
    follow_lexicon,
    follow_new_words,
    keep_word_starts,
)
from cubbylm.writing.mending import MOST_MENDED_ROOTS, RECASED, add_mended_roots
from cubbylm.writing.new_words import shown_node
from cubbylm.writing.nodes import WHOLE, add_node, as_chance, likeliest, spell, trace
from cubbylm.writing.offers import add_offer, copy_in_style, has_room, spare_letters
from cubbylm.writing.scanning import classes_before, common_start, is_listed, word_end
from cubbylm.writing.state import (
    DEEPEST,
    LONGEST_OFFER,
    LONGEST_SPELLING,
    SPARE_CHILDREN,
    Node,
    Search,
    Writer,
)
from cubbylm.writing.vetting import glue_start, is_blocked, is_guess

MENDING, VETTING, SPACING = 1, 2, 4
"""Allow for slips and a missing capital; refuse guesses at numbers; supply the space before it."""
_FAINT, _MAGNIFICATION = 1 << 30, 24
_DOUBTFUL = WHOLE >> 12  # slips are tried once the typed letters have no likelier way left
_NEW_WORD = 2  # halvings at most for a typed token of a new word, whose spelling no row knows
_SLIP_MARGIN = 1  # halvings by which a slip must be likelier than the letters as they were typed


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
    add_node(search, -1, WHOLE, 0, 1 if ways & SPACING else size)
    if size != len(loose) or common_start(typed, loose) < size:
        typed[size : size + len(loose)], end = loose, size + len(loose)
        add_node(search, -1, WHOLE, size, end)
    space = draft.typed - draft.loose
    first, rest = character_at(typed[:size], space)
    capital = cases_of(characters, first)[0]
    if ways & MENDING and capital != first:
        typed[end] = SPACE_BYTE
        at = write_character(capital, typed, end + space)
        typed[at : at + size - rest] = typed[rest:]
        add_node(search, -1, WHOLE >> RECASED, end, at + size - rest)


@called
def _offer(
    engine: Engine, writer: Writer, node: Node, path: I32, chance: int, ways: int, refused: Bytes
) -> int:
    """The number of the offer for the word that the tokens spell, or -1 if it is refused."""
    characters, draft, offers = engine.spelling.characters, writer.draft, writer.offers
    if not has_room(offers):
        return -1
    room = spare_letters(offers)
    spelled = spell(engine.spelling, path, room[LONGEST_OFFER:])
    has_space = spelled[0] == SPACE_BYTE
    word = spelled[has_space : word_end(characters, spelled, has_space)]
    word = word[: glue_start(engine, writer, word, draft.end - draft.typed)]
    covers = count_characters(draft.text[draft.typed : draft.end])
    if len(word) < max(node.typed_size - has_space, 1) or (has_space and writer.search.signed):
        return -1
    if ways & VETTING and is_guess(engine, writer, word, chance):
        return -1
    is_after_blank = classes_before(characters, draft.text, draft.end)[0] & BLANK
    room[0], start = SPACE_BYTE, int(has_space & (draft.loose == draft.end) & (is_after_blank == 0))
    size = start + copy_in_style(engine, writer, word, 0, room[start:])
    if is_listed(refused, room[start:size]) or is_blocked(engine, writer, draft.typed, room[:size]):
        return -1
    signed = writer.search.signed
    room[signed : signed + size] = room
    room[:signed] = draft.text[draft.end - signed :]
    return add_offer(offers, signed + size, covers)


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
    keep_word_starts(engine, writer, is_after_space)
    return is_any_word


@inlined
def _add_child(engine: Engine, search: Search, parent: int, token: int, chance: int) -> None:
    above, size = search.nodes[parent], len(letters_of(engine.spelling, token))
    if above.depth < DEEPEST and above.size + size <= LONGEST_SPELLING:
        child = add_node(search, parent, chance, above.typed_from + size, above.typed_to)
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
    for learned in writer.learned:
        ends_word |= follow_new_words(engine, step, learned.words, path, untyped)
    if follow_document(engine, window, step, path, untyped, ends_word) and len(untyped) == 0:
        node.as_word = chance


@inlined
def _spells_new_word(writer: Writer, depth: int, token: int) -> bool:
    """Whether the path and this token begin one of the profile's words."""
    path = writer.search.path[: min(depth + 1, DEEPEST)]
    path[len(path) - 1] = token
    for learned in writer.learned:
        return shown_node(learned.words, path) > 0
    return False


@inlined
def _expand(
    engine: Engine, writer: Writer, number: int, room: int, ways: int, refused: Bytes
) -> None:
    """Offer the word that ends at a node, and add the tokens that can follow as its children."""
    search, document, edges = writer.search, writer.cursor.document, engine.spelling.edges
    node, path, chance = search.nodes[number], trace(search, number), search.chances[number]
    step, search.chances[number] = writer.cursor.step if len(path) else search.root, 0
    if len(path):
        _reach(engine, writer, node, path, chance)
    elif _admit_first(engine, writer, search.typed[node.typed_from : node.typed_to]):
        node.typed_from = node.typed_to  # any word will do
        search.covered += chance
    if node.as_word:
        so_far = as_chance(chance, max(search.covered, chance))
        node.offer = _offer(engine, writer, node, path, so_far, ways, refused)
        _add_to_offer(writer, node, chance, 0)
    # A full stop or hyphen ends the word before it, unless letters follow.
    is_joiner = len(path) > 0 and edges[node.token] == JOINS
    ended = search.nodes[node.parent] if is_joiner else node
    _add_to_offer(writer, ended, 0, -chance * is_joiner)
    if step.shelf_count == 0:
        return

    # If no word ends here, the children share all of the chance, as none is made up.
    is_shared = len(path) > 0 and node.typed_from == node.typed_to and not ended.as_word
    is_shared &= edges[node.token] != SPACE  # a sign or a unit may follow that
    shelf = step.shelves[0]
    if is_shared and step.shelf_count == set_bits(step.admitted[shelf]) == 1:
        only = engine.board.tokens[shelf * SHELF + lowest_bit(step.admitted[shelf])]
        _add_child(engine, search, number, only, chance)
        return
    if len(path):
        for token in path:
            push(engine, document, token)
        read_with_history(engine, document, step)
        consult(engine, document, step)
        tally(engine, document, step)
        rewind(engine, document, search.past)
    children = best_standings(engine, step, search.children[:room])
    whole = 0 if is_shared else step.total
    for standing in children:
        whole += (standing >> ID_BITS) * is_shared
    for standing in children:
        token, share = token_of(standing), share_of(chance, standing >> ID_BITS, whole)
        if node.typed_from < node.typed_to and node.size > 1:
            share = max(share, (chance >> _NEW_WORD) * _spells_new_word(writer, len(path), token))
        _add_child(engine, search, number, token, share)
        if ended.as_word and edges[token] != JOINS:
            share = min(share, ended.as_word - 1)
            ended.as_word -= share
            _add_to_offer(writer, ended, -share, 0)
        _add_to_offer(writer, node, 0, share * (edges[token] == JOINS))


@inlined
def _add_to_offer(writer: Writer, node: Node, chance: int, unsettled: int) -> None:
    if node.offer >= 0:
        writer.offers.found[node.offer].chance += chance
        writer.offers.found[node.offer].unsettled += unsettled


@inlined
def _next_node(writer: Writer, first: int, count: int) -> int:
    """The likeliest that could still beat one of the best `count` offers from `first` on; or -1."""
    best, chance = likeliest(writer.search)
    offers = writer.offers.found[first : writer.offers.count]
    for offer in offers:
        count -= offer.chance - offer.unsettled >= chance
        for other in offers[: len(offers) * (offer.unsettled > 0)]:
            if max(chance, offer.chance - offer.unsettled) <= other.chance < offer.chance:
                return best  # the two may yet change places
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
        offer.unsettled <<= _MAGNIFICATION


@called
def find_words(engine: Engine, writer: Writer, count: int, ways: int, refused: Bytes) -> None:
    """Add offers for the draft's loose text, until the best `count` are among them."""
    search, first, children = writer.search, writer.offers.count, count + SPARE_CHILDREN
    search.node_count = search.covered = 0
    _add_roots(engine, writer, ways)
    most_nodes = min(2 * (24 + count) * children, len(search.nodes))
    may_mend = ways & MENDING > 0 and writer.draft.typed < writer.draft.end
    while search.node_count + children + MOST_MENDED_ROOTS <= most_nodes:
        number = _next_node(writer, first, count)
        if may_mend and (number < 0 or search.chances[number] < _DOUBTFUL):
            surprise = bit_length(WHOLE) - bit_length(search.covered) - _SLIP_MARGIN
            add_mended_roots(engine, writer, search.typed[: search.nodes[0].typed_to], surprise)
            number, may_mend = _next_node(writer, first, count), False
        if number < 0:
            break
        if max(search.chances[number], search.covered) < _FAINT:
            _magnify(writer, first)
        _expand(engine, writer, number, children, ways, refused)

    offers, whole = writer.offers.found[first : writer.offers.count], 0
    for offer in offers:
        whole += offer.chance
    for offer in offers:
        offer.chance = as_chance(offer.chance, max(search.covered, whole))
