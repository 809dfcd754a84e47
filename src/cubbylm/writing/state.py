"""What one typist's keystrokes work in."""

from typing import Annotated

from cubbylm.compiled.arrays import I32, I64, U8, U16
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.checking import LONGEST_TOKEN
from cubbylm.format.contexts import FIELDS
from cubbylm.format.schema import Engine
from cubbylm.step.cursor import Cursor, reserve_cursor
from cubbylm.step.state import Step, reserve_step
from cubbylm.tokens.encoding import Encoder
from cubbylm.writing.learning import Learned

MOST_WORDS = 100
SAID = 32_768
"""At least this many of the conversation's last bytes are kept."""
DRAFT, DRAFT_STRIDE = 16_384, 4096
"""Of a longer draft, a whole number of strides at its start are not read."""
LONGEST_PHRASE, LONGEST_SPELLING = 1024, 256  # bytes
DEEPEST = 96  # tokens in a word
CHECKPOINTS = 32
SPARE_CHILDREN = 12
LONGEST_OFFER = 3 * LONGEST_SPELLING + 2  # with the wider apostrophe, a space and a line break
MOST_MENDED = 24  # letters
MENDED_AT = 2 * LONGEST_PHRASE
"""The search keeps its mended texts from here on."""
_WAYS, _LETTERS = 512, 4096
_NODES, _OFFERS, _OFFER_BYTES = 4096, 1024, 1 << 16


class Checkpoint(Struct):
    """A place in the draft where a piece starts."""

    offset: int
    past: Annotated[I32, FIELDS]


class Draft(Struct):
    """The draft lies in `text` after the conversation, and opens with a space as a message does.

    The document holds its tokens up to `loose`. From there on, more typing may change them.
    """

    text: U8
    start: int
    loose: int  # where the word so far starts, with the space before it
    typed: int  # and without
    end: int
    mark: int  # its speaker's; 0 while there is no draft
    before: Annotated[I32, FIELDS]  # the past at the conversation's end
    checkpoints: Annotated[list[Checkpoint], CHECKPOINTS]  # a ring
    oldest: int
    newest: int


class Node(Struct):
    """Some tokens that begin a word."""

    parent: int
    token: int
    depth: int
    size: int  # in bytes, from the root
    typed_from: int  # the typed bytes that its tokens have yet to cover
    typed_to: int
    typed_size: int  # of its root's
    in_lexicon: int  # its node there, or -1; known once it has been expanded
    as_word: int  # the chance that its tokens come next and the word ends there
    offer: int  # the one that spells that word, or -1


class Search(Struct):
    root: Step  # for the word's first token. It is kept from key to key
    root_cells: int  # how many cells it has tallied; 0 if the document has moved since
    past: Annotated[I32, FIELDS]  # at the root
    typed: U8  # the loose text in each way that it may have been meant
    sign: int  # a token such as " $" that is likely at the root, or 0
    signed: int  # bytes of one that stand at the draft's end for now, and open each offer
    unit_votes: int  # that the root gives to scripts without spaces
    covered: int  # the chance of what was typed, whatever follows it
    node_count: int
    nodes: list[Node]
    chances: I64  # by node: that its tokens come next; 0 once it has been expanded
    children: Annotated[I64, MOST_WORDS + SPARE_CHILDREN]
    path: Annotated[I32, DEEPEST]


class Offer(Struct):
    start: int
    end: int
    covers: int  # how many of the draft's last characters
    chance: int
    unsettled: int  # the part of that which a longer word may yet take, as in "help-line"


class Offers(Struct):
    count: int
    found: list[Offer]
    letters: U8


class Way(Struct):
    """Letters that the first `at` typed ones may have been meant for."""

    parent: int
    code: int  # the last
    prefix: int  # their hash
    at: int  # -1 in the middle of a swap
    cost: int  # in halvings
    is_capital: int  # the next one
    is_mended: int
    has_slipped: int


class Mender(Struct):
    codes: Annotated[I32, MOST_MENDED + 1]  # as typed
    most_cost: int
    count: int
    ways: list[Way]
    letters: Annotated[U8, 4]


class Letters(Struct):
    count: int
    total: int
    slots: U16  # a hash table from a code to its number, from 1 on
    codes: I32
    chances: I64


class Writer(Struct):
    extent: int
    cursor: Cursor
    learned: list[Learned]  # none, or one that other writers may share
    record_count: int  # of that, when the search's root was last tallied
    lacks_recall: int  # so nothing can tell which of two values is meant
    encoder: Encoder
    draft: Draft
    search: Search
    mender: Mender
    offers: Offers
    scratch: U8
    spelled: Annotated[I32, 2 * LONGEST_SPELLING + 2]  # a word that is being looked up
    # What a keystroke gives.
    words: U8  # each is followed by a line break
    covers: Annotated[I64, MOST_WORDS]
    chances: Annotated[I64, MOST_WORDS]
    ghost: U8
    ghost_figures: Annotated[I64, 2]  # its size, and its chance
    letters: Letters


@inlined
def reserve_writer(writer: Writer, engine: Engine) -> None:
    draft, search, offers, letters = writer.draft, writer.search, writer.offers, writer.letters
    reserve_step(writer, search.root, engine)
    reserve_cursor(writer, writer.cursor, engine)
    room = 2 * SAID + DRAFT + DRAFT_STRIDE + LONGEST_PHRASE + 4 * LONGEST_TOKEN
    draft.text = reserved(writer, draft.text, room)
    search.typed = reserved(writer, search.typed, 4 * LONGEST_PHRASE)
    search.nodes = reserved(writer, search.nodes, _NODES)
    search.chances = reserved(writer, search.chances, _NODES)
    writer.mender.ways = reserved(writer, writer.mender.ways, _WAYS)
    offers.found = reserved(writer, offers.found, _OFFERS)
    offers.letters = reserved(writer, offers.letters, _OFFER_BYTES)
    writer.scratch = reserved(writer, writer.scratch, 8 * LONGEST_PHRASE)
    writer.words = reserved(writer, writer.words, _OFFER_BYTES + _OFFERS)
    writer.ghost = reserved(writer, writer.ghost, 8 * LONGEST_PHRASE)
    letters.slots = reserved(writer, letters.slots, 2 * _LETTERS)
    letters.codes = reserved(writer, letters.codes, _LETTERS)
    letters.chances = reserved(writer, letters.chances, _LETTERS)
