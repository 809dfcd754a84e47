"""A plain pointer, which reads the whole document again at each step."""

from collections import Counter
from typing import NamedTuple

from cubbylm.format.kinds import IDENTITY, NLET, RANKS
from cubbylm.format.schema import REACH
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.routes import KEY
from cubbylm.pointer.window import LONGEST_MATCH

GOLDEN, WORD = 0x9E3779B97F4A7C15, 2**64


class Copy(NamedTuple):
    token: int
    sources: int
    score: int
    distance: int
    matched: int


class Pointer:
    """Everything is indexed by its distance from the document's end."""

    def __init__(self, engine, ids, routes):
        self.ids, self.routes, self.logs = ids[::-1], routes, engine.registry.logs.tolist()
        self.atoms = engine.registry.atoms[self.ids].tolist() + [0] * LONGEST_MATCH
        self.horizon = min(REACH, len(ids) - 1)

    def log_of(self, atoms):
        return sum(self.logs[atom] for atom in atoms)

    def key(self, distance):
        return Counter(filter(None, self.atoms[distance : distance + KEY]))

    def identity(self, distance):
        here, there = self.key(0), self.key(distance)
        jaccard = 12 * NAT * (here & there).total() // (here | there).total()
        return jaccard if self.routes & IDENTITY else 0

    def matched(self, distance):
        differing = (n for n in range(LONGEST_MATCH) if self.atoms[n] != self.atoms[distance + n])
        return next(differing, LONGEST_MATCH)

    def chain(self, distance, length):
        """The name of the chain of postings that 1, 2 or 4 atoms lie on. Some share a name."""
        a, b, c, d = self.atoms[distance : distance + 4]
        two = (a << 16 | b) * GOLDEN % WORD
        return {1: a, 2: two >> 53, 4: (two ^ (c << 16 | d)) * GOLDEN % WORD >> 53}[length]

    def postings(self, start, length):
        name, further = self.chain(start, length), range(start + 1, self.horizon + 1)
        return [distance for distance in further if self.chain(distance, length) == name]

    def nlet(self):
        found = [0]
        for length, most in ((1, 8), (2, 4), (4, 4)):
            start = max(each for each in found if self.matched(each) >= length)
            postings = self.postings(start, length)[:most]
            found += [each for each in postings if each > found[-1] and self.matched(each)]
            if len(postings) < most:
                break
        sources = []
        for distance in found[1:]:
            match, identity = self.atoms[: self.matched(distance)], self.identity(distance)
            whole, in_key = self.log_of(match) + identity, self.log_of(match[:KEY]) + identity
            sources.append((whole, in_key, distance))
        return self.ranked(sources)

    def shared_atom(self):
        sources = []
        for back in (back for back in range(KEY) if self.logs[self.atoms[back]] >= 6 * NAT):
            for distance in (each - back for each in self.postings(back, 1)[:2]):
                if not (self.routes & NLET and self.matched(distance)):
                    score = self.log_of(self.key(0) & self.key(distance)) + self.identity(distance)
                    sources.append((score, score, distance))
        return self.ranked(sources)

    def ranked(self, sources):
        """A source is the score that orders it, its key's score, and its distance."""
        counts, best = Counter(self.ids[distance - 1] for *_, distance in sources), {}
        for _, score, distance in sorted(sources, key=lambda each: (-each[0], each[2])):
            token = self.ids[distance - 1]
            copy = Copy(token, counts[token], score, distance, self.matched(distance))
            best.setdefault(token, copy)
        return list(best.values())[:RANKS]

    def recent(self):
        """By token: its votes in the row of recent tokens."""
        votes = Counter()
        for age, token in enumerate(self.ids[:REACH]):
            votes[token] += 21 if age < 32 else 9 if age < 128 else 3 if age < 512 else 1
        return votes

    def last_use(self, atom):
        near = self.atoms[: self.horizon + 1]
        return near.index(atom) if atom in near else None
