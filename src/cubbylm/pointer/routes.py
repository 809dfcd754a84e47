"""Find the earlier places whose key matches the present one, and rank what followed them.

A key is the product of the distinct primes of the KEY tokens before a place. The products are never
formed: ln gcd is the sum of ln p over the atoms that two keys share.
"""

from collections.abc import Iterable

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined
from cubbylm.errors import CubbyError
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.window import KEY, RING, WINDOW

NLET, SHARED_ATOM, IDENTITY, RECENCY = 1, 2, 4, 8
ROUTES = {"nlet": NLET, "shared-atom": SHARED_ATOM, "identity": IDENTITY, "recency": RECENCY}
"""The pointer's switches. Recency needs no key: it is the rows of recent tokens and of topics."""
RANKS = 8
"""Each route proposes at most this many tokens."""

_ATOM_POSTINGS, _PAIR_POSTINGS, _RARE_POSTINGS = 8, 4, 2
_RARE = 6 * NAT  # only an atom with a prime above e**6 opens the shared-atom route
_IDENTITY_WEIGHT = 12 * NAT

COPY = np.dtype([
    ("token", np.uint16),  # what followed
    ("sources", np.int32),  # how many places it followed; the other fields are the best one's
    ("score", np.int32),
    ("distance", np.int32),
    ("matched", np.int32),  # tokens that agree in order
], align=True)  # fmt: skip
COPIES = 2 * RANKS + _ATOM_POSTINGS + _PAIR_POSTINGS


def route_bits(names: Iterable[str]) -> int:
    if unknown := set(names) - ROUTES.keys():
        raise CubbyError(f"a route is one of {', '.join(ROUTES)}, not {min(unknown)!r}")
    return sum(ROUTES[name] for name in set(names))


@inlined
def _atom(trail: Record, back: int) -> int:
    return trail.atoms[(trail.position - back) % RING]


@inlined
def nlet_score(trail: Record, logs: Array, distance: int) -> tuple[int, int]:
    """The sum of ln p over the tokens that match in order, and their number."""
    score = matched = 0
    agrees = 1
    for back in range(KEY):
        atom = _atom(trail, back)
        agrees &= (atom == _atom(trail, distance + back)) & (atom > 0)
        score += agrees * logs[atom]
        matched += agrees
    return score, matched


@inlined
def shared_atoms(trail: Record, logs: Array, distance: int) -> tuple[int, int]:
    """ln gcd of the two keys, and the identity term: their multiset Jaccard overlap."""
    log_gcd = overlap = size = 0
    for back in range(KEY):
        atom = _atom(trail, back)
        there = nearer = 0
        for other in range(KEY):
            there += atom == _atom(trail, distance + other)
            nearer += (atom == _atom(trail, other)) & (other < back)
        log_gcd += logs[atom] * ((there > 0) & (nearer == 0))
        overlap += (there > nearer) & (atom > 0)
        size += int(atom > 0) + int(_atom(trail, distance + back) > 0)
    return log_gcd, _IDENTITY_WEIGHT * overlap // (size - overlap)


@inlined
def _propose(
    trail: Record, copies: Array, found: int, distance: int, score: int, matched: int
) -> int:
    """Merge a source into `copies`, which stay sorted by score, then recency."""
    token = trail.tokens[(trail.position - distance + 1) % RING]
    at = 0
    while at < found and copies[at].token != token:
        at += 1
    sources = 1
    if at < found:
        copies[at].sources += 1
        sources = copies[at].sources
        if (score, -distance) <= (copies[at].score, -copies[at].distance):
            return found
    else:
        found += 1
    while at and (score, -distance) > (copies[at - 1].score, -copies[at - 1].distance):
        copies[at] = copies[at - 1]
        at -= 1
    copy = copies[at]
    copy.token, copy.sources, copy.score = token, sources, score
    copy.distance, copy.matched = distance, matched
    return found


@inlined
def nlet_route(trail: Record, logs: Array, routes: int, copies: Array) -> int:
    """Rank what followed the last atom's latest postings, then older ones of the last pair."""
    horizon = min(WINDOW, trail.position - RING)
    found = distance = 0
    for posting in range(_ATOM_POSTINGS + _PAIR_POSTINGS):
        if posting < _ATOM_POSTINGS:
            distance += trail.atom_gaps[(trail.position - distance) % RING]
        else:
            seen = distance
            distance = 0 if posting == _ATOM_POSTINGS else distance
            for _ in range(_ATOM_POSTINGS + _PAIR_POSTINGS):
                distance += trail.pair_gaps[(trail.position - distance) % RING]
                if distance > seen:
                    break
            if distance <= seen:
                break
        if distance > horizon:
            break
        score, matched = nlet_score(trail, logs, distance)
        if matched:
            if routes & IDENTITY:
                score += shared_atoms(trail, logs, distance)[1]
            found = _propose(trail, copies, found, distance, score, matched)
    return min(found, RANKS)


@inlined
def shared_atom_route(trail: Record, logs: Array, routes: int, copies: Array) -> int:
    """Rank the places that hold one of the key's rare atoms as far back as the key does."""
    horizon = min(WINDOW, trail.position - RING)
    found = 0
    for back in range(KEY):
        if logs[_atom(trail, back)] < _RARE:
            continue
        distance = 0
        for _ in range(_RARE_POSTINGS):
            distance += trail.atom_gaps[(trail.position - back - distance) % RING]
            if distance + back > horizon:
                break
            matched = nlet_score(trail, logs, distance)[1]
            if not (matched and routes & NLET):  # that route has already proposed it
                score, identity = shared_atoms(trail, logs, distance)
                score += identity if routes & IDENTITY else 0
                found = _propose(trail, copies, found, distance, score, matched)
    return min(found, RANKS)
