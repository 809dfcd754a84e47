"""The pointer's second window: a long history of earlier documents, whose oldest text drops out.

A hash of the last few atoms picks a line, which holds the latest places that followed the same
hash. Every index is masked, so a step may read while another thread writes. It only guesses worse.
"""

from typing import Annotated

import numpy as np

from cubbylm.compiled.arrays import I32, I64, U16, U32, Array
from cubbylm.compiled.lanes import (
    bit_length,
    bits,
    load,
    lowest_bit,
    most,
    numbered,
    prefetch,
    set_bits,
    where,
)
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.schema import Engine
from cubbylm.pointer.window import LONGEST_MATCH, Window
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.tokens.traits import CLASSES

MOST_HISTORY = 1 << 23  # tokens
BYTES_FOR_A_TOKEN = 12
GAP = MARKS
"""The NUL byte's token stands where text was withheld. It follows nothing."""
PUBLIC = 0
"""An owner. What any other said counts only if another owner said it too."""
MERIT_BITS = 24
_ORDERS = 2, 3, 5, 10  # atoms to a hash
_LINE = 16
_CROWDED = 4  # a context with fewer places in its line needs no longer hash
SAMPLES = len(_ORDERS) * _LINE
_BLOCK = 32
_POSITION = (1 << 24) - 1
_MOST_USES = 1 << 17  # then all are halved


class History(Struct):
    count: int  # of all the tokens ever added
    text: U32  # a ring, after LONGEST_MATCH of padding: token << 16 | owner << 8 | atom's low byte
    lines: U32  # position << 8 | check, the latest first
    depth: int
    followers: U32  # (atom, depth): a ring of the atom before it, if public, << 16 | the seat after
    follower_counts: I32  # by atom
    uses: I32  # by seat: how many x CLASSES + its class
    class_uses: Annotated[I32, CLASSES]
    use_count: int
    merit: int  # its mean share of the votes for new text, were it to weigh as much as the model
    gauged: int  # on this many tokens
    # For the tokens being added.
    atoms: Annotated[U16, LONGEST_MATCH + _BLOCK]
    hashes: Annotated[I64, len(_ORDERS) * _BLOCK]


class Samples(Struct):
    """What followed the places that match the present one, the latest first."""

    count: int
    hashes: Annotated[I64, len(_ORDERS)]
    ages: Annotated[I32, SAMPLES]
    tokens: Annotated[I32, SAMPLES]
    owners: Annotated[I32, SAMPLES]
    lengths: Annotated[I32, SAMPLES]  # of the match
    vouched: Annotated[I32, SAMPLES]  # as much of that as privacy allows; under 2 for none


@inlined
def reserve_history(head: Struct, history: History, engine: Engine, size: int, depth: int) -> None:
    """Both are powers of two: the tokens that it holds, and the followers kept for each atom."""
    atoms, history.depth = len(engine.registry.logs), depth
    history.text = reserved(head, history.text, LONGEST_MATCH + size)
    history.lines = reserved(head, history.lines, 2 * size)
    history.followers = reserved(head, history.followers, atoms * depth)
    history.follower_counts = reserved(head, history.follower_counts, atoms)
    history.uses = reserved(head, history.uses, len(engine.board.tokens))


@inlined
def size_of(history: History) -> int:
    return len(history.text) - LONGEST_MATCH


def tokens_in(history: History) -> Array:
    """The oldest first."""
    ring = history.text[LONGEST_MATCH:] >> 16
    return np.roll(ring, -history.count) if history.count > len(ring) else ring[: history.count]


@inlined
def _place(history: History, position: int) -> int:
    return LONGEST_MATCH + (position & size_of(history) - 1)


@inlined
def _hash(later: int, atom: int) -> int:
    return (later + atom + 1) * -0x61C8864680B583EB


@inlined
def _line(history: History, hashed: int) -> int:
    return hashed >> 38 & len(history.lines) - _LINE


@inlined
def _check(hashed: int) -> int:
    return hashed >> 30 & 0xFF | 1


@inlined
def _hits(history: History, hashed: int) -> int:
    return bits(load(history.lines, _line(history, hashed), _LINE) & 0xFF == _check(hashed))


@inlined
def _request(history: History, atoms: U16, last: int, hashes: I64) -> None:
    """Hash the contexts that end at atoms[last], and start to fetch their lines."""
    hashed = back = 0
    for number in range(len(_ORDERS)):
        while back < _ORDERS[number]:
            hashed, back = _hash(hashed, atoms[last - back]), back + 1
        hashes[number] = hashed
        prefetch(history.lines, _line(history, hashed))


@inlined
def _index(history: History, hashes: I64) -> None:
    for hashed in hashes[: len(_ORDERS)]:
        line, is_crowded = _line(history, hashed), set_bits(_hits(history, hashed)) >= _CROWDED
        history.lines[line + 1 : line + _LINE] = history.lines[line:]
        history.lines[line] = history.count << 8 | _check(hashed)
        if not is_crowded:
            break


@called
def _has_other_owner(history: History, atoms: U16, last: int, owner: int) -> bool:
    """Whether someone else said the pair that ends at atoms[last]."""
    hashed = _hash(_hash(0, atoms[last]), atoms[last - 1])
    hits, line = _hits(history, hashed), _line(history, hashed)
    while hits:
        place = _place(history, history.lines[line + lowest_bit(hits)] >> 8)
        first, second, hits = history.text[place - 2], history.text[place - 1], hits & hits - 1
        is_same = (first ^ atoms[last - 1] | second ^ atoms[last]) & 0xFF == 0
        if is_same and second >> 8 & 0xFF != owner:
            return True
    return False


@inlined
def _count(engine: Engine, history: History, last: int, token: int, owner: int) -> None:
    """One owner's pairs are kept from the followers, or they would chain into its sentences."""
    seat, its_class, atoms = engine.board.seats[token], engine.traits.classes[token], history.atoms
    if owner == PUBLIC or _has_other_owner(history, atoms, last, owner):
        atom, before, depth = atoms[last - 1], atoms[last - 2] * (owner == PUBLIC), history.depth
        count = history.follower_counts[atom]
        history.followers[atom * depth + (count & depth - 1)] = before << 16 | seat
        history.follower_counts[atom] = count + 1 - depth * (count >= 1 << 30)
    history.uses[seat] = history.uses[seat] + CLASSES | its_class
    history.class_uses[its_class] += 1
    history.use_count += 1
    if history.use_count == _MOST_USES:
        history.use_count, history.class_uses[:] = _MOST_USES // 2, 0
        for at in range(len(history.uses)):
            count, its_class = history.uses[at] // (2 * CLASSES), history.uses[at] % CLASSES
            history.uses[at] = count * CLASSES + its_class
            history.class_uses[its_class] += count


@called
def extend(engine: Engine, history: History, ids: I32, owner: int) -> None:
    """Add to a document. A boundary mark, which can only come last, ends it."""
    atoms, orders = history.atoms, len(_ORDERS)
    for first in range(0, len(ids), _BLOCK):
        block = ids[first : first + _BLOCK]
        for at in range(len(block)):
            atoms[LONGEST_MATCH + at] = engine.registry.atoms[block[at]]
            _request(history, atoms, LONGEST_MATCH + at - 1, history.hashes[at * orders :])
        for at in range(len(block)):
            token, atom = block[at], atoms[LONGEST_MATCH + at]
            history.text[_place(history, history.count)] = token << 16 | owner << 8 | atom & 0xFF
            if token != GAP and history.count:
                _index(history, history.hashes[at * orders :])
                _count(engine, history, LONGEST_MATCH + at, token, owner)
            history.count += 1
        atoms[:LONGEST_MATCH] = atoms[len(block) :]
        if block[len(block) - 1] == BOUNDARY:
            atoms[: LONGEST_MATCH - 1] = 0  # as in a window


@inlined
def request_samples(history: History, window: Window, samples: Samples) -> None:
    _request(history, window.atoms, window.position, samples.hashes)


@inlined
def find_samples(history: History, window: Window, samples: Samples) -> None:
    """After `request_samples`. Each longer hash adds only places older than those found so far."""
    now, count, oldest = history.count, 0, 0
    for hashed in samples.hashes:
        hits, line = _hits(history, hashed), _line(history, hashed)
        while hits:
            age = now - (history.lines[line + lowest_bit(hits)] >> 8) & _POSITION
            hits &= hits - 1
            if oldest < age < size_of(history) - LONGEST_MATCH:
                samples.ages[count], count, oldest = age, count + 1, age
                prefetch(history.text, _place(history, now - age))
                prefetch(history.text, _place(history, now - age) - 16)
    here = load(window.atoms, window.position - 15, 16)
    earlier, owners = load(window.atoms, window.position - 31, 16), PUBLIC
    for at in range(count):
        place = _place(history, now - samples.ages[at])
        length = 16 - bit_length(bits((load(history.text, place - 16, 16) ^ here) & 0xFF != 0))
        if length == 16:
            length = 32 - bit_length(
                bits((load(history.text, place - 32, 16) ^ earlier) & 0xFF != 0)
            )
        entry = history.text[place]
        samples.tokens[at], samples.owners[at] = entry >> 16, entry >> 8 & 0xFF
        samples.lengths[at] = samples.vouched[at] = length * (entry >> 16 != GAP)
        owners |= samples.owners[at]
    samples.count = count
    if owners != PUBLIC:
        _vouch(samples)


@called
def _vouch(samples: Samples) -> None:
    """An owner's match counts only as far as another's that the same token followed."""
    lengths = where(numbered(SAMPLES) < samples.count, load(samples.lengths, 0, SAMPLES), 0)
    for at in range(samples.count):
        if samples.owners[at] != PUBLIC:
            is_voucher = load(samples.tokens, 0, SAMPLES) == samples.tokens[at]
            is_voucher &= load(samples.owners, 0, SAMPLES) != samples.owners[at]
            samples.vouched[at] = min(samples.lengths[at], most(where(is_voucher, lengths, 0)))
