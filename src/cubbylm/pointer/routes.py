"""Find the earlier places whose key matches the present one, and rank what followed them.

A key is the product of the distinct primes of the KEY tokens before a place. The products are never
formed: ln gcd is the sum of ln p over the atoms that two keys share. A match in order may run on
beyond the key, to LONGEST_MATCH tokens.
"""

from collections.abc import Iterable
from typing import Annotated

from cubbylm.compiled.arrays import I32, I64, U16
from cubbylm.compiled.lanes import bit_length, bits, load, most, numbered, set_bits, where
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct
from cubbylm.errors import CubbyError
from cubbylm.format.kinds import IDENTITY, NLET, RANKS, ROUTES
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.window import CHAINS, LONGEST_MATCH, Window, gap, horizon

KEY = 6
_SOURCES = 16
_POSTINGS = 8, 4, 4  # on each chain, beyond those that the chain before it gave
_RARE_POSTINGS = 2
_RARE = 6 * NAT  # only an atom with a prime above e**6 opens the shared-atom route
_IDENTITY_WEIGHT = 12 * NAT
_DISTANCE_BITS = 24


class Copy(Struct):
    token: int  # what followed
    sources: int  # how many places it followed; the other fields are the best one's
    score: int  # of the key alone
    distance: int
    matched: int  # tokens that agree in order


class Copies(Struct):
    """A route's ranking, and its room to work."""

    count: int
    ranked: Annotated[list[Copy], RANKS]
    ranked_tokens: Annotated[I32, RANKS]  # again, to be read as lanes
    found: Annotated[list[Copy], _SOURCES]
    tokens: Annotated[I32, _SOURCES]  # beside `found`
    standings: Annotated[I64, _SOURCES]  # order them by score, and then by recency


def route_bits(names: Iterable[str]) -> int:
    if unknown := set(names) - ROUTES.keys():
        raise CubbyError(f"a route is one of {', '.join(ROUTES)}, not {min(unknown)!r}")
    return sum(ROUTES[name] for name in set(names))


@inlined
def match_length(window: Window, distance: int) -> int:
    """How many of the last atoms agree with those that end `distance` back."""
    start = window.position + 1 - LONGEST_MATCH
    here, there = load(window.atoms, start, 32), load(window.atoms, start - distance, 32)
    return LONGEST_MATCH - bit_length(bits(here != there))


@inlined
def nlet_score(window: Window, matched: int) -> int:
    """The sum of ln p over the last `matched` atoms."""
    sums = window.log_sums
    return sums[window.position] - sums[window.position - matched] & 0xFFFFFF


@called
def shared_atoms(window: Window, logs: U16, distance: int) -> tuple[int, int]:
    """ln gcd of the two keys, and the identity term: their multiset Jaccard overlap."""
    start, in_key = window.position - 7, numbered(8) >= 8 - KEY
    here, there = load(window.atoms, start, 8), load(window.atoms, start - distance, 8)
    log_gcd = overlap = 0
    for back in range(KEY):
        atom = window.atoms[window.position - back]
        held = set_bits(bits(in_key & (there == atom)))
        nearer = set_bits(bits((numbered(8) > 7 - back) & (here == atom)))
        log_gcd += logs[atom] * ((held > 0) & (nearer == 0))
        overlap += (held > nearer) & (atom > 0)
    size = set_bits(bits(in_key & (here > 0))) + set_bits(bits(in_key & (there > 0)))
    return log_gcd, _IDENTITY_WEIGHT * overlap // (size - overlap)


@inlined
def _note(
    window: Window, copies: Copies, at: int, distance: int, matched: int, score: int, beyond: int
) -> None:
    """Make a place the source numbered `at`. `beyond` is its score from beyond the key."""
    source = copies.found[at]
    source.score, source.distance, source.matched = score, distance, matched
    copies.tokens[at] = window.tokens[window.position - distance + 1]
    copies.standings[at] = ((score + beyond + 1 << _DISTANCE_BITS) - distance) * _SOURCES + at


@inlined
def _rank(copies: Copies, found: int) -> None:
    """Merge the sources that the same token followed."""
    is_source = numbered(_SOURCES) < found
    tokens = where(is_source, load(copies.tokens, 0, _SOURCES), -1)
    standings, count = where(is_source, load(copies.standings, 0, _SOURCES), 0), 0
    while found and count < RANKS:
        best = most(standings) & _SOURCES - 1
        copies.ranked[count] = copies.found[best]
        copy, is_same = copies.ranked[count], tokens == copies.tokens[best]
        copy.token, copy.sources = copies.tokens[best], set_bits(bits(is_same))
        copies.ranked_tokens[count] = copy.token
        standings, found, count = where(is_same, 0, standings), found - copy.sources, count + 1
    copies.count = count


@inlined
def nlet_route(window: Window, logs: U16, routes: int, copies: Copies) -> None:
    """Rank what followed the last atom's latest postings, and older ones that match further."""
    found = furthest = pair = four = 0
    for chain in range(CHAINS):
        distance = (0, pair, four)[chain]  # the oldest source so far that lies on this chain
        for _ in range(_POSTINGS[chain]):
            distance += gap(window, distance, chain)
            if distance > horizon(window):
                break
            matched = match_length(window, distance)
            if distance > furthest and matched:  # chains are hashed, so one may stray
                score = nlet_score(window, min(matched, KEY))
                beyond = nlet_score(window, matched) - score
                if routes & IDENTITY:
                    score += shared_atoms(window, logs, distance)[1]
                _note(window, copies, found, distance, matched, score, beyond)
                found, furthest = found + 1, distance
                pair, four = distance if matched >= 2 else pair, distance if matched >= 4 else four
        if distance > horizon(window):
            break
    _rank(copies, found)


@called
def shared_atom_route(window: Window, logs: U16, routes: int, copies: Copies) -> None:
    """Rank the places that hold one of the key's rare atoms as far back as the key does."""
    found = 0
    for back in range(KEY):
        distance = 0
        for _ in range(_RARE_POSTINGS * (logs[window.atoms[window.position - back]] >= _RARE)):
            distance += gap(window, back + distance, 0)
            if distance + back > horizon(window):
                break
            matched = match_length(window, distance)
            if not (matched and routes & NLET):  # that route has already proposed it
                score, identity = shared_atoms(window, logs, distance)
                score += identity if routes & IDENTITY else 0
                _note(window, copies, found, distance, matched, score, 0)
                found += 1
    _rank(copies, found)
