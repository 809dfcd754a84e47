"""Where the token that holds the next character may open: at the caret, or some bytes before it.

Byte-pair encoding gives the text before any of its tokens the ids that it would have alone. So
each such place has one likely path, and together they cover all the ways to go on.
"""

from cubbylm.compiled.arrays import U8
from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import called, inlined
from cubbylm.format.schema import Engine
from cubbylm.step.chances import share_of
from cubbylm.step.document import push, rewind
from cubbylm.step.ranking import vote, votes_for
from cubbylm.step.tallying import admit_nothing, admit_token, tally
from cubbylm.tokens.characters import copy_with_apostrophe
from cubbylm.tokens.encoding import LOOKAHEAD, encode_piece, piece_end
from cubbylm.tokens.spelling import letters_of
from cubbylm.writing.drafts import last_piece_start, read_up_to
from cubbylm.writing.matching import longer_tokens
from cubbylm.writing.nodes import WHOLE, add_node
from cubbylm.writing.state import Node, Writer

_REACH = 32  # bytes


@inlined
def _is_opening(engine: Engine, text: U8, at: int) -> bool:
    return at == len(text) or len(longer_tokens(engine.spelling, text[at:])) > 0


@inlined
def _loosen(engine: Engine, writer: Writer) -> None:
    """With no open word, all is pushed. Take back the tokens that more typing may change."""
    draft, spelling = writer.draft, engine.spelling
    text, at = draft.text[: draft.end], last_piece_start(draft)
    first, loose = max(at, draft.end - _REACH), at
    while not _is_opening(engine, text, first):
        first += 1
    for token in encode_piece(spelling, writer.encoder, text, at, 0):
        at += len(letters_of(spelling, token))
        loose = at if at <= first and (at == len(text) or text[at] >> 6 != 2) else loose
    if loose < draft.end:
        read_up_to(engine, writer, loose, loose - LOOKAHEAD, draft.mark)


@called
def push_typed(engine: Engine, writer: Writer, node: Node, is_weighed: bool) -> tuple[int, int]:
    """Push the bytes before a node's opening. Their chance is up to WHOLE, and then halvings."""
    text, size = writer.search.typed[: node.typed_to], node.typed_from
    document, step = writer.cursor.document, writer.cursor.step
    rewind(engine, document, writer.search.past)
    at, chance, halvings = 0, WHOLE, 0
    while at < size:
        end = min(piece_end(engine.spelling.characters, text, at), size)
        for token in encode_piece(engine.spelling, writer.encoder, text[:end], at, 0):
            if is_weighed:
                vote(engine, document, step, engine.cells)
                chance = share_of(chance, votes_for(engine, document, step, token), step.total)
                lost = max(bit_length(WHOLE - 1) - bit_length(max(chance, 1)), 0)
                chance, halvings = max(chance, 1) << lost, halvings + lost
            push(engine, document, token)
        at = end
    return chance, halvings


@called
def add_openings(engine: Engine, writer: Writer) -> None:
    """Begin a search with a root for each. The typed bytes before its own are its path."""
    draft, search, spelling = writer.draft, writer.search, engine.spelling
    if draft.loose == draft.end:
        _loosen(engine, writer)
    text = draft.text[: draft.end]
    size = copy_with_apostrophe(
        spelling.characters, text, draft.loose, spelling.apostrophe, search.typed
    )
    search.node_count, fewest = 0, 1 << 30
    for at in range(max(size - _REACH, 0), size + 1):
        if _is_opening(engine, search.typed[:size], at):
            node = add_node(search, -1, 0, at, size)
            chance, halvings = push_typed(engine, writer, node, True)
            search.chances[search.node_count - 1], node.as_word = chance, halvings
            fewest = min(fewest, halvings)
    for number in range(search.node_count):
        search.chances[number] >>= min(search.nodes[number].as_word - fewest, 63)
    rewind(engine, writer.cursor.document, search.past)


@called
def vote_at_opening(engine: Engine, writer: Writer, root: int, cells: int) -> U8:
    """Admit the tokens that go on from the rest of the typed text, and return that rest."""
    node, document, step = writer.search.nodes[root], writer.cursor.document, writer.cursor.step
    untyped = writer.search.typed[node.typed_from : node.typed_to]
    push_typed(engine, writer, node, False)
    vote(engine, document, step, engine.cells if len(untyped) else cells)
    if len(untyped):
        admit_nothing(step)
        for token in longer_tokens(engine.spelling, untyped):
            admit_token(engine, step, token)
        tally(engine, document, step)
    return untyped
