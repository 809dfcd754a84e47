"""A passage's key is the product of its atoms' primes. A question admits passages by gcd.

Beside its own words, a key holds its speaker, its facts' slots, and the question that it answers.
"""

import functools
import heapq
import math
from collections.abc import Iterable, Mapping

from cubbylm.recall import english
from cubbylm.recall.english.questions import GENERAL, Question
from cubbylm.recall.english.table import word_table
from cubbylm.recall.english.tokens import passages_in, tokens_of
from cubbylm.recall.english.values import kind_names
from cubbylm.recall.english.words import CONTENT, party, read_words
from cubbylm.recall.store import Message, Passage, Store

READ = 3_200
"""How many characters a question admits. A memory with no more is read whole."""
_MOST_PASSAGES = 64
_ASKED, _SPOKEN = "?", ">"  # before the atoms of the question answered, and of the speaker
_ASKED_WITHIN = 200  # characters at the end of a message
_SAID, _ANSWERED, _RELATED, _BY = 10, 7, 4, 16  # tenths of an atom's worth
_WALKED, _COMMONEST = 160, 14  # postings of one atom; bits in a count of passages
_USUAL_KEY = 60  # bytes; a longer key shares more by chance
_FOLLOWED, _FOLLOWERS = 4, 3
Related = Mapping[str, Iterable[str]]


def index(store: Store, message: Message, kept: Iterable[Passage] | None = None) -> None:
    """Give a message its passages; or give those that it had, under their numbers, new keys."""
    previous = store.message(message.previous)
    asked = previous.text[-_ASKED_WITHIN:] if previous and "?" in previous.text else ""
    context = [_ASKED + word.atom for word in read_words(asked, "user") if word.tag in CONTENT]
    context.append(_SPOKEN + party(message.speaker))
    places: list[tuple[int, int, int | None]] = [
        (*each, None) for each in passages_in(message.text)
    ]
    if kept is not None:
        places = [(each.start, each.start + len(each.text), each.number) for each in kept]
    for start, end, number in places:
        text = message.text[start:end]
        words = [word for word in read_words(text, "user") if word.tag in CONTENT]
        slots = [
            atom for entry in store.entries_in(message.number, start, end) for atom in entry.slot
        ]
        atoms = [*(word.atom for word in words), *slots, *context]
        atoms += sorted(kind for word in words for kind in kind_names([word]))
        store.add_passage(message.number, start, text, atoms, number)
    if len(places) == 1:
        tokens_of(text)  # while its words are at hand


def index_all(store: Store) -> None:
    for message in store.messages():
        index(store, message)


def ranked(store: Store, question: Question, related: Related, most: int) -> dict[int, int]:
    """Passages by number, best first, with the worth of their gcd with the question."""
    wanted: list[dict[str, int]] = []
    for term in question.terms:
        near = {*english.RELATED.get(term.atom, ()), *word_table().neighbours(term.text)}
        same = {term.atom, *related.get(term.atom, ())}
        share = 1 + (term.atom not in GENERAL)
        atoms = dict.fromkeys(sorted(near), _RELATED) | dict.fromkeys(sorted(same), _SAID)
        atoms |= {_ASKED + atom: worth * _ANSWERED // _SAID for atom, worth in atoms.items()}
        atoms[_SPOKEN + term.atom] = _BY
        wanted.append({atom: worth * share for atom, worth in atoms.items()})
    wanted.append({_SPOKEN + question.party: _BY // 2})
    known = store.atoms(atom for atoms in wanted for atom in atoms)
    groups = [
        {
            known[a].prime: worth * _rarity(known[a].passages)
            for a, worth in atoms.items()
            if a in known
        }
        for atoms in wanted
    ]
    key = math.prod({prime for group in groups for prime in group})

    @functools.cache
    def worth(divisor: int) -> int:
        """Each term counts once, by the best of its atoms."""
        return sum(max((w for p, w in g.items() if divisor % p == 0), default=0) for g in groups)

    scores: dict[int, int] = {}
    for group in groups[:-1]:
        for prime, each in group.items():
            for number, theirs in store.postings(prime, _WALKED * each // max(group.values())):
                if number not in scores:
                    shared = worth(math.gcd(key, int.from_bytes(theirs)))
                    scores[number] = (
                        shared
                        * 5
                        * _USUAL_KEY
                        // (4 * _USUAL_KEY + max(len(theirs), _USUAL_KEY // 2))
                    )
    return {
        number: scores[number] for number in heapq.nlargest(most, scores, lambda n: (scores[n], n))
    }


def _rarity(passages: int) -> int:
    return max(2 * _COMMONEST - (passages * passages).bit_length(), 2)


def admit(store: Store, question: Question, related: Related, text: str) -> list[Passage]:
    """Oldest first, and never the question's own `text`.

    A correction may share no word with what it corrects, so the best passages bring their
    followers, and the latest fill what room is left.
    """
    latest = store.passages("1", most=_MOST_PASSAGES + 1, order="DESC")
    if len(latest) > _MOST_PASSAGES or sum(len(each.text) for each in latest) > READ:
        best = list(ranked(store, question, related, _MOST_PASSAGES // 4))
        found = [
            in_context(store, number, _FOLLOWERS * (place < _FOLLOWED))
            for place, number in enumerate(best)
        ]
        latest = [*latest[:3], *(each for some in found for each in some), *latest]
    admitted, room = {}, READ
    for passage in latest:
        if room > 0 and passage.number not in admitted and passage.text != text:
            admitted[passage.number] = passage
            room -= len(passage.text) + 8 * (len(latest) > _MOST_PASSAGES)
    return sorted(admitted.values())


def in_context(store: Store, number: int, followers: int) -> list[Passage]:
    """A passage, those that follow it, and the one before."""
    onward = store.passages("passages.id >= ?", number, most=1 + followers)
    return onward + store.passages("passages.id < ?", number, most=1, order="DESC")
