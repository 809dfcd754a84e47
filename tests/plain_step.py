"""A plain step: no state, no vector registers, and Python's own integers."""

import functools
import itertools
import math
from collections import Counter

import numpy as np

from cubbylm.board.admission import UNIT, cells_of
from cubbylm.board.roots import Shape
from cubbylm.format import contexts as field
from cubbylm.format.kinds import CUE_STARTS, FACTOR_BITS, NLET, RANKS, RECENCY, SHARED_ATOM
from cubbylm.format.rows import CENTRE_UNIT, ROW_TOTAL
from cubbylm.step import ranking as cue
from cubbylm.step.ranking import FACT_SHIFTS, MOST_VOTES
from cubbylm.tokens import traits as shape
from cubbylm.tokens.spelling import BOUNDARY
from tests.plain_pointer import GOLDEN, WORD, Pointer
from tests.plain_rows import rows_in

SALT = 0x2545F4914F6CDD1D
HALF_OCTAVES = [1, *(each << shift for shift in range(40) for each in (2, 3))]


def mix(state, value):
    state = (state ^ value) * GOLDEN % WORD
    return state ^ state >> 29


def level(value, steps):
    return sum(value >= step for step in steps)


def match_level(matched):
    return level(matched, (1, 2, 3, 4, 5, 6, 7, 10, 16, 24))


def nearest(board, centre, count):
    """The occupied cells nearest by L1, ties to the lower."""
    occupied = np.flatnonzero(board.filled)
    points = Shape(board.rows, board.columns).points()[occupied] * UNIT
    return occupied[np.abs(points - centre).sum(axis=1).argsort(kind="stable")][:count].tolist()


class Reference:
    """An engine's tables, as lists."""

    def __init__(self, engine):
        self.engine, self.rows_in = engine, functools.cache(functools.partial(rows_in, engine))
        self.shapes, self.rarity, self.classes, self.subclasses, self.groups, self.affinities = (
            getattr(engine.traits, name).tolist()
            for name in ("shapes", "rarity", "classes", "subclasses", "groups", "affinity")
        )
        self.atoms, self.seated = engine.registry.atoms.tolist(), engine.board.tokens.tolist()
        self.layouts = engine.traits.layouts.tolist()
        self.homes = cells_of(engine.board)
        self.points = Shape(engine.board.rows, engine.board.columns).points()[self.homes]

    def step(self, ids, mixture=None):
        """The one that follows `ids`, of which only those since the last boundary count."""
        ids = [BOUNDARY, *map(int, ids)]
        start = len(ids) - 1 - ids[::-1].index(BOUNDARY)
        return Step(self, ids[start:], mixture or self.engine.mixture)

    def affinity(self, last, token):
        return self.affinities[self.groups[last] * shape.CLASSES + self.classes[token]]

    def past(self, ids):
        """The fields that contexts are made of. `ids` open with the boundary."""
        words, rare, openings, message, sentence = [0] * 3, [0] * 4, [0, 0], [], []
        past, brackets = [0] * field.FIELDS, []
        for before, token in itertools.pairwise(ids):
            its, previous = self.shapes[token], self.shapes[before]
            if its == shape.MARK:
                first, second, *_ = *message, 0, 0
                openings.append(mix(first << 16, second) % 2**31)
                past[field.SPEAKER], message, sentence = token, [], []
            else:
                if previous in (shape.MARK, shape.FULL_STOP):
                    past[field.SENTENCE], sentence = token, []
                message.append(token)
                sentence.append(token)
            layout = self.layouts[token]
            if before == past[field.BREAK]:
                past[field.LINE] = token
            if its == shape.MARK or layout & shape.BREAKS_LINE:
                past[field.BREAK] = token
            still_open = 0 if its == shape.MARK else len(brackets) - (layout & shape.CLOSES) // 2
            opened = filter(None, [layout >> shape.OPENS_SHIFT])
            brackets = [*brackets[: max(still_open, 0)], *opened][-6:]
            if its == shape.SUFFIX:
                words[-1] = mix(words[-1], token) % 2**31
            elif not its == previous == shape.DIGIT:
                words.append(0 if its == shape.DIGIT else self.atoms[token])
            if its in (shape.CAPITALISED, shape.LOWER_CASE) and self.rarity[token] >= 9:
                rare.append(self.atoms[token])

        def packed(classes, count):
            return int.from_bytes(bytes(classes[token] for token in ids[1:][-count:]))

        past[field.TOKEN_1 : field.TOKEN_6 + 1] = ([0] * 6 + ids)[:-7:-1]
        past[field.WORD_1 : field.WORD_3 + 1] = words[:-4:-1]
        past[field.RARE_1], past[field.RARE_2] = rare[:-3:-1]
        past[field.OPENING_1], past[field.OPENING_2], *_ = *message, 0, 0
        past[field.LAST_OPENING] = openings[-1]
        past[field.BRACKETS] = sum(kind << 2 * at for at, kind in enumerate(brackets[::-1]))
        past[field.BRACKET] = past[field.BRACKETS] % 4
        past[field.CLASSES_2], past[field.CLASSES_4] = (packed(self.classes, n) for n in (2, 4))
        for count in (1, 2, 3):
            past[field.SUBCLASSES_1 + count - 1] = packed(self.subclasses, count)
        past[field.IN_SENTENCE], past[field.IN_MESSAGE] = len(sentence), len(message)
        past[field.IN_DOCUMENT] = len(ids) - 1
        return past

    def rows(self, past, mixture):
        """By context: its row, or None."""
        hashes, lines = [0] * mixture.contexts, len(self.engine.rows.starts)
        for context, salt, first, second in mixture.links.reshape(-1, 4).tolist():
            hashes[context] = mix(hashes[context], salt ^ past[first] ^ past[second] << 32)
        return [self.rows_in(each % 2**34 * lines >> 34).get(each % 2**14) for each in hashes]


class Step:
    def __init__(self, tables, ids, mixture):
        self.tables, self.ids, self.mixture, routes = tables, ids, mixture, mixture.routes
        self.past, self.pointer = tables.past(ids), Pointer(tables.engine, ids, routes)
        self.rows = tables.rows(self.past, mixture)
        self.nlet = self.pointer.nlet() if routes & NLET else []
        self.shared = self.pointer.shared_atom() if routes & SHARED_ATOM else []
        self.recent = self.pointer.recent() if routes & RECENCY else Counter()

        # A kind of row is its bucket, and its votes by token. The floor's are added last.
        kinds = [*map(self.stored, self.rows), (1, {})]
        if routes & RECENCY:
            for votes in (self.recent, self.topics()):
                kinds.append((level(votes.total(), HALF_OCTAVES), votes))
        self.first_copy = len(kinds)
        for route, copies in ((NLET, self.nlet), (SHARED_ATOM, self.shared)):
            if routes & route:
                kinds += [*map(self.copied, copies), *[(0, {})] * (RANKS - len(copies))]
        self.buckets, self.own_votes = zip(*kinds, strict=True)
        self.cues = self.find_cues()
        self.weights = self.weigh()
        self.mixed = self.mix_rows()

    def stored(self, row):
        if row is None:
            return 0, {}
        return row.bucket, {self.tables.seated[seat]: root**2 for seat, root in row.roots.items()}

    def topics(self):
        tables, votes = self.tables, Counter()
        rare = [each for each in self.ids if tables.rarity[each] >= 10 and tables.classes[each]]
        for token in [each for each in rare if tables.shapes[each] != shape.SUFFIX][-32:]:
            votes[token] += tables.affinity(self.ids[-1], token)
        return votes

    def copied(self, copy):
        strength = level(copy.score, (1024, 1536, 2048, 3072, 4096, 6144))
        rarity = level(self.tables.rarity[copy.token], (8, 10, 13))
        levels = strength, level(copy.sources, (2, 3)), rarity, level(copy.distance, (8, 128))
        return 1 + int(np.ravel_multi_index(levels, (7, 3, 4, 3))), {copy.token: ROW_TOTAL}

    def find_cues(self):
        tables, past, match, agreement = self.tables, self.past, 0, 0
        last, second, third = past[field.TOKEN_1 : field.TOKEN_4]
        nested, others = self.rows[: field.NESTED], self.rows[field.NESTED :]
        deepest = max((at for at, row in enumerate(nested) if row), default=0)
        more_found, found = divmod(sum(1 << at for at, row in enumerate(others) if row), 256)
        if self.nlet:
            best = self.nlet[0]
            match = 8 * match_level(best.matched) + min(tables.rarity[last] // 2, 7)
            affinity = level(tables.affinity(last, best.token), (2, 8, 32))
            agreement = 32 * min(best.sources, 7) + 4 * (len(self.nlet) - 1) + affinity
        progress = level(past[field.IN_DOCUMENT], [16 << n for n in range(7)])
        cues = (
            32 * deepest + max(self.buckets[deepest] - 1, 0) // 8,
            found,
            more_found,
            match,
            agreement,
            49 * tables.shapes[last] + 7 * tables.shapes[second] + tables.shapes[third],
            8 * past[field.SPEAKER] + (progress if self.mixture.routes else 0),
            tables.classes[last],
            tables.classes[second],
            tables.groups[last],
        )
        return [start + each for start, each in zip(CUE_STARTS, cues, strict=True)]

    def entries(self):
        """By kind: its bucket's entry, and then each cue's factor."""
        weights, kinds = self.mixture.weights, np.arange(len(self.buckets))
        buckets = weights.buckets.reshape(256, -1)
        factors = weights.factors.reshape(-1, buckets.shape[1])[self.cues][:, kinds]
        return np.vstack([buckets[self.buckets, kinds], factors]).T.tolist()

    def weigh(self):
        def times(product, factor):
            return min(product * factor >> FACTOR_BITS, 2**46)

        products = [functools.reduce(times, rest, first << 8) for first, *rest in self.entries()]
        return [(each << 15) >> sum(products).bit_length() for each in products]

    def is_long(self, kind):
        return kind < len(self.rows) and self.rows[kind] and self.rows[kind].centre is not None

    def is_recency(self, kind):
        return len(self.rows) < kind < self.first_copy

    def mix_rows(self):
        tokens = len(self.tables.atoms)
        mixed = np.full(tokens, max(self.weights[len(self.rows)] * ROW_TOTAL // tokens, 1))
        for kind, (weight, votes) in enumerate(zip(self.weights, self.own_votes, strict=True)):
            total = max(sum(votes.values()), 1)
            if self.is_long(kind):
                weight = (weight * ROW_TOTAL + total // 2) // total
            elif self.is_recency(kind):
                weight = weight * ROW_TOTAL // total
            mixed[list(votes)] += np.array(list(votes.values()), np.int64) * weight
        return mixed

    @functools.cached_property
    def centre(self):
        summed, whole = np.zeros(16, np.int64), 1
        for kind, (weight, votes) in enumerate(zip(self.weights, self.own_votes, strict=True)):
            if self.is_long(kind):
                summed += self.rows[kind].centre * weight
                whole += CENTRE_UNIT * weight
            elif not self.is_recency(kind):
                for token, own in votes.items():
                    share = own * weight * CENTRE_UNIT // ROW_TOTAL
                    summed, whole = summed + self.tables.points[token] * share, whole + share
        return summed * ((UNIT << 32) // whole) >> 32

    def opened(self, cells):
        return nearest(self.tables.engine.board, self.centre, cells)

    def admitted(self, cells):
        on_board = np.flatnonzero(np.isin(self.tables.homes, self.opened(cells))).tolist()
        return {*on_board, *(copy.token for copy in self.nlet + self.shared)}

    def candidates(self):
        engine = self.tables.engine
        least = self.mixed.sum() * engine.ranking.least_share // 1024
        return [token for token in self.admitted(engine.cells) if self.mixed[token] > least]

    def facts(self, token):
        tables, distance = self.tables, self.pointer.last_use(self.tables.atoms[token])
        share = int(self.mixed[token]) * (2**56 // int(self.mixed.sum())) >> 48
        facts = {
            "token": token,
            "class": tables.classes[token],
            "subclass": tables.subclasses[token],
            "shape": tables.shapes[token],
            "rarity": min(tables.rarity[token], 15),
            "share": level(share, HALF_OCTAVES[:15]),
            "recent": level(self.recent[token] // 2, HALF_OCTAVES[:15]),
        }
        if distance is not None:
            facts["distance"] = distance.bit_length() + 1
            facts["in message"] = distance < self.past[field.IN_MESSAGE]
        for rank, copy in enumerate(self.nlet):
            if copy.token == token:
                facts["match"], facts["sources"] = match_level(copy.matched), min(copy.sources, 3)
                facts["rank"] = min(rank, 3)
        return sum(value << FACT_SHIFTS[name] for name, value in facts.items())

    def evidence(self, token):
        roots = (math.isqrt(votes.get(token, 0)) for votes in self.own_votes[: len(self.rows)])
        return sum(level(root, (1, 65, 129)) << 2 * context for context, root in enumerate(roots))

    def ranking_cues(self, candidates):
        tables, past = self.tables, self.past
        return {
            **dict(enumerate(past)),
            **{cue.BUCKET + at: -(-bucket // 8) for at, bucket in enumerate(self.buckets)},
            cue.DEPTH: self.cues[0],
            cue.MATCH: self.cues[3] // 8,
            cue.LAST_SHAPE: tables.shapes[past[field.TOKEN_1]],
            cue.LAST_CLASS: tables.classes[past[field.TOKEN_1]],
            cue.SECOND_CLASS: tables.classes[past[field.TOKEN_2]],
            cue.IN_SENTENCE: level(past[field.IN_SENTENCE], HALF_OCTAVES),
            cue.IN_MESSAGE: min(past[field.IN_MESSAGE].bit_length(), 8),
            cue.IN_DOCUMENT: min((past[field.IN_DOCUMENT] // 8).bit_length(), 9),
            cue.CANDIDATES: level(candidates, HALF_OCTAVES),
        }

    @functools.cached_property
    def votes(self):
        """After the ranking."""
        ranking, votes, candidates = (
            self.tables.engine.ranking,
            self.mixed.copy(),
            self.candidates(),
        )
        cues, pairs = self.ranking_cues(len(candidates)), ranking.cues.reshape(2, -1).T.tolist()
        keys = [mix(at * SALT, cues[a] << 32 ^ cues[b]) for at, (a, b) in enumerate(pairs)]
        features = list(zip(keys, ranking.facts.tolist(), ranking.evidence.tolist(), strict=True))
        for token in candidates:
            facts, evidence, own = self.facts(token), self.evidence(token), int(votes[token])
            hashes = [(key ^ facts & a) * GOLDEN + (evidence & b) * SALT for key, a, b in features]
            places = [each % WORD * len(ranking.factors) // WORD for each in hashes]
            for four in ranking.factors[places].reshape(-1, 4).tolist():
                own = min(own * (math.prod(four) >> 8) >> 16, MOST_VOTES)
            votes[token] = max(own, 1)
        return votes
