"""Admit the facts whose keys share most with a question's: by gcd, rarer atoms weighing more."""

import functools
import math

from cubbylm.memory import english
from cubbylm.memory.questions import Question
from cubbylm.memory.store import Store

ADMITTED = 6
_FOLLOWERS = 4
_EQUALS = 4  # of the facts that share the same atoms, only the latest few can matter
_COMMONEST = 24  # bits in a count of facts


def admit(store: Store, question: Question) -> list[int]:
    """Fact numbers, oldest first. A related word, or a likely kind of value, has half weight.

    Postings are walked from the rarest atom, and each walk ends once it can find nothing better.
    So a common atom costs a few rows, however many facts hold it.
    """
    asked = {term.word.atom for term in question.terms}
    stand_ins = {each for atom in asked for each in english.RELATED.get(atom, ())}
    hints = {"#" + family for family in question.expected[:2]}
    known = store.atoms(asked | stand_ins | hints)
    weights = {
        prime: (_COMMONEST - min(facts.bit_length(), _COMMONEST - 1)) * (1 + (word in asked))
        for word, (prime, facts) in known.items()
    }
    key = math.prod(weights)
    unwalked = math.prod(known[atom].prime for atom in asked & known.keys())
    sought = [atom.prime for word, atom in known.items() if word not in hints]

    @functools.cache
    def weight(divisor: int) -> int:
        return sum(each for prime, each in weights.items() if divisor % prime == 0)

    by_divisor: dict[int, dict[int, None]] = {}
    best = 0
    for prime in sorted(sought, key=lambda prime: (-weights[prime], prime)):
        ceiling, enough = weight(math.lcm(unwalked, prime)), _EQUALS
        for number, theirs in store.postings(prime):
            divisor = math.gcd(key, theirs)
            equals = by_divisor.setdefault(divisor, {})
            if len(equals) < _EQUALS:
                equals[number] = None
                best = max(best, weight(divisor))
            enough -= weight(divisor) >= ceiling or best > ceiling
            if not enough:
                break
        unwalked //= math.gcd(unwalked, prime)
    ranked = [(weight(divisor), n) for divisor, equals in by_divisor.items() for n in equals]
    admitted = {number for _, number in sorted(ranked)[-ADMITTED:]}
    # A correction may share no word with what it corrects, but it comes soon after.
    return sorted(admitted.union(store.following(max(ranked)[1], _FOLLOWERS) if ranked else ()))
