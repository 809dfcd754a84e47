"""Short units to offer in a script without spaces, which marks no words.

A unit goes on while its next token is more likely than not, as it is inside a word. Each token must
have followed the unit so far in some text, so none is made up.
"""

from cubbylm.compiled.arrays import U8, Bytes
from cubbylm.compiled.lanes import chosen_by, load, total, where
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.contexts import NESTED
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.step.chances import share_of
from cubbylm.step.document import push, rewind
from cubbylm.step.ranking import vote
from cubbylm.step.state import Step
from cubbylm.step.tallying import best_tokens
from cubbylm.tokens.characters import BROKEN, UNSPACED, count_characters
from cubbylm.tokens.encoding import SPACE_BYTE
from cubbylm.tokens.spelling import MARKS, UNIT, letters_of
from cubbylm.writing.nodes import add_node, as_chance, likeliest, spell
from cubbylm.writing.offers import add_offer, has_room, spare_letters
from cubbylm.writing.openings import add_openings, push_typed, vote_at_opening
from cubbylm.writing.scanning import classes_at, is_listed
from cubbylm.writing.state import Node, Search, Writer
from cubbylm.writing.vetting import is_blocked

_SPARE_UNITS = 2
_RIVALS = 3  # tokens that may be tried, to go on with a unit
_SECOND_LETTER = 8  # one new character saves no key, so it goes on at one chance in this many


@called
def _is_attested(engine: Engine, step: Step, token: int, depth: int) -> bool:
    """Whether the token has followed the last `depth` tokens: in training, here or in a history."""
    seat, order = engine.board.seats[token], min(depth, NESTED - 1)  # the last spans NESTED tokens
    is_attested = depth <= NESTED and (step.evidence[seat] & (1 << 2 * NESTED) - 1) >> 2 * order > 0
    for copy in step.copies[0].ranked[: step.copies[0].count]:
        is_attested |= (copy.token == token) & (copy.matched >= depth)
    consulted, samples = step.consulted, step.consulted.samples
    for at in range(samples.count * (consulted.link_count > 0)):
        is_attested |= (samples.tokens[at] == token) & (samples.vouched[at] >= max(depth, 2))
    for follower in consulted.seats[: consulted.link_count * (depth <= 1)]:
        is_attested |= follower == seat
    return is_attested


@called
def _whole_letters(engine: Engine, text: U8) -> tuple[int, bool]:
    """The size of the unspaced letters that open it, and whether it has nothing else whole."""
    at = int(text[0] == SPACE_BYTE)
    while at < len(text):
        classes, end = classes_at(engine.spelling.characters, text, at)
        if not classes & UNSPACED:
            return at, classes & BROKEN != 0 and len(text) - at < 3 and text[at] >= 0xE0
        at = end
    return at, True


@called
def _begun(search: Search, node: Node) -> int:
    """A token may open inside a character. How many bytes of that lie before the node's?"""
    at = node.typed_from
    while 0 < at < node.typed_to and search.typed[at] >> 6 == 2:
        at -= 1
    return node.typed_from - at


@called
def _spelled(engine: Engine, writer: Writer, node: Node, depth: int) -> U8:
    """The search's path from a node's opening, in the scratch, with its first character whole."""
    search, begun = writer.search, _begun(writer.search, node)
    writer.scratch[:begun] = search.typed[node.typed_from - begun :]
    rest = spell(engine.spelling, search.path[:depth], writer.scratch[begun:])
    return writer.scratch[: begun + len(rest)]


@inlined
def _add_first_tokens(engine: Engine, writer: Writer, root: int, count: int) -> int:
    """Returns the chance that the root's path comes, and then a token that fits what was typed."""
    search, step, best = writer.search, writer.cursor.step, writer.search.children[:count]
    node, chance, search.chances[root] = search.nodes[root], search.chances[root], 0
    untyped, admitted = vote_at_opening(engine, writer, root, engine.cells), 0
    best_tokens(engine, step, best)
    for token in best:
        if token < 0 or (engine.spelling.edges[token] != UNIT and _begun(search, node) == 0):
            continue
        # Every message opens with a space, which is no evidence that one belongs here.
        adds_space = len(untyped) == 0 and letters_of(engine.spelling, token)[0] == SPACE_BYTE
        if _is_attested(engine, step, token, max(adds_space, _begun(search, node))):
            share = share_of(chance, step.votes[engine.board.seats[token]], step.total)
            add_node(search, root, share, node.typed_from, node.typed_to).token = token
    for shelf in step.shelves[: step.shelf_count]:
        votes = load(step.votes, shelf * SHELF, SHELF)
        admitted += total(where(chosen_by(step.admitted[shelf], SHELF), votes, 0))
    return share_of(chance, admitted, step.total) if len(untyped) else chance


@inlined
def _best_follower(engine: Engine, writer: Writer, node: Node, depth: int, longest: int) -> int:
    """Put it at that depth of the path, and return its votes; or 0 if none can go on."""
    step, best = writer.cursor.step, writer.search.children[:_RIVALS]
    best_tokens(engine, step, best)
    for token in best:
        if token >= MARKS and _is_attested(engine, step, token, depth):
            writer.search.path[depth] = token
            spelled = _spelled(engine, writer, node, depth + 1)
            if _whole_letters(engine, spelled)[1] and count_characters(spelled) <= longest:
                return step.votes[engine.board.seats[token]]
    return 0


@called
def _grow(engine: Engine, writer: Writer, number: int, longest: int) -> tuple[U8, int]:
    """The unit that starts with a node's token, in the scratch, and its chance."""
    search, document, step = writer.search, writer.cursor.document, writer.cursor.step
    node, chance, search.chances[number] = search.nodes[number], search.chances[number], 0
    path, typed, depth = search.path, node.typed_to - node.typed_from + _begun(search, node), 1
    path[0] = node.token
    push_typed(engine, writer, node, False)
    while True:
        spelled = _spelled(engine, writer, node, depth)
        size, is_open = _whole_letters(engine, spelled)
        is_lone = count_characters(spelled[min(typed, size) : size]) < 2
        push(engine, document, path[depth - 1])
        vote(engine, document, step, engine.cells)
        votes = _best_follower(engine, writer, node, depth, longest) if is_open else 0
        if not votes or (
            size == len(spelled) and votes * (_SECOND_LETTER if is_lone else 2) < step.total
        ):
            return spelled[: size * (size > max(typed, 1))], chance
        chance, depth = share_of(chance, votes, step.total), depth + 1


@called
def find_units(engine: Engine, writer: Writer, count: int, longest: int, refused: Bytes) -> None:
    """Add offers of up to `longest` letters, with those of a first token that was begun."""
    search, offers, draft, covered = writer.search, writer.offers, writer.draft, 0
    add_openings(engine, writer)
    for root in range(search.node_count):
        covered += _add_first_tokens(engine, writer, root, count + _SPARE_UNITS)
    for _ in range(count + _SPARE_UNITS):
        number, _ = likeliest(search)
        if number < 0 or not has_room(offers):
            break
        unit, chance = _grow(engine, writer, number, longest)
        node = search.nodes[number]
        typed = node.typed_to - node.typed_from + _begun(search, node)
        is_spaced = len(unit) > 0 and typed > 0 and unit[0] == SPACE_BYTE
        unit, typed = unit[is_spaced:], typed - is_spaced
        if 0 < count_characters(unit) <= longest:
            word = spare_letters(offers)[: len(unit)]
            word[:] = unit
            if not (
                is_listed(refused, word) or is_blocked(engine, writer, draft.end - typed, word)
            ):
                offer = offers.found[add_offer(offers, len(word), count_characters(word[:typed]))]
                offer.chance += as_chance(chance, covered)
    rewind(engine, writer.cursor.document, search.past)
