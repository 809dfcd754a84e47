"""The slot key as evidence: how well each word's fact fits the question, and whether it stands."""

import bisect
from collections.abc import Sequence

import numpy as np

from cubbylm.recall import english
from cubbylm.recall.english.questions import GENERAL
from cubbylm.recall.english.tokens import atom_number
from cubbylm.recall.english.words import Word
from cubbylm.recall.evidence.columns import Admitted, Array, Rows, Units
from cubbylm.recall.evidence.terms import RELATED, SAME
from cubbylm.recall.keys import Related
from cubbylm.recall.store import CURRENT, ITEM, PUT, REPLACED

_ROWS = "value state slot_covers slot_spare slot_party".split()
_OTHER_WORD, _VALUE, _GIVEN = 1, 2, 6  # and a value's first word adds 1, its last 2


def slots(
    said: Rows, like: Array, admitted: Sequence[Admitted], passages: Units, terms: list[Word],
    about: str, related: Related,
) -> Rows:  # fmt: skip
    """A term that a clause leaves to a pronoun, or understood, is written into `like`."""
    starts, count = said["start"].tolist(), like.shape[1]
    meant = [{t.atom, *english.RELATED.get(t.atom, ()), *related.get(t.atom, ())} for t in terms]
    shares = [1 if term.atom in GENERAL else 4 for term in terms]
    asked, bounds = GENERAL.union(*meant, [about]), [*passages.starts.tolist(), count]
    atoms = np.array([atom_number(term.atom) for term in terms] or [-1])[:, None]
    is_said = ((like >= RELATED) | (said["atom"] == atoms)).tolist()
    facts, fact_of, roles = [(0, 0, 0, 0)], [0] * count, [0] * count
    for (passage, entries), first, end in zip(admitted, bounds, bounds[1:], strict=False):
        for entry in entries:
            opens, closes, start, stop = (
                bisect.bisect_left(starts, edge - passage.start, first + 1, end)
                for edge in (*entry.clause, *entry.value)
            )
            if start == stop:
                continue
            held = [at for at, near in enumerate(meant) if not near.isdisjoint(entry.slot)]
            for at in held:
                if not is_said[at][opens:closes].count(True):
                    like[at, opens - (opens == start)] = SAME - 1
            owners = {atom for atom in entry.slot if atom[0] == "@" or atom == about}
            lapsed = 3 + (entry.state != REPLACED)
            fact_of[opens:closes] = [len(facts)] * (closes - opens)
            facts.append((
                1 + (entry.origin != entry.number) if entry.state == CURRENT else lapsed,
                1 + SAME * sum(shares[at] for at in held) // max(sum(shares), 1),
                min(len(set(entry.slot) - asked - owners), 4),
                1 + (about in owners) + 2 * bool(owners - {about}),
            ))  # fmt: skip
            roles[opens:closes] = [_OTHER_WORD] * (closes - opens)
            roles[start:stop] = [_GIVEN if entry.family in (ITEM, PUT) else _VALUE] * (stop - start)
            roles[start] += 1
            roles[stop - 1] += 2
    rows = dict(zip(_ROWS, [np.array(roles), *np.array(facts).T[:, fact_of]], strict=True))
    covers = rows["slot_covers"]
    return rows | {"slot_behind": (covers.max() - covers + 1) * (covers > 0)}
