"""From admitted passages to answers, and to the messages that a search gives."""

import datetime
from collections.abc import Iterator

import numpy as np

from cubbylm.recall import english, keys
from cubbylm.recall.english.questions import GENERAL, OWNER, Question, role_of
from cubbylm.recall.english.readings import SEVERAL
from cubbylm.recall.english.slots import SOMEONE
from cubbylm.recall.english.table import number_of
from cubbylm.recall.english.tokens import TAGS
from cubbylm.recall.evidence import Admitted, Array, gather
from cubbylm.recall.facts import Answer, Fact, Hit
from cubbylm.recall.features import ROWS, packed
from cubbylm.recall.ranker import ENOUGH, WHOLE, Ranker
from cubbylm.recall.spans import best_spans, scored
from cubbylm.recall.store import CURRENT, ITEM, PUT, Entry, Passage, Store

_TAG, _SHAPE, _START, _END = map(ROWS.index, ("tag", "shape", "start", "end"))
_OPEN_FORMS = ("what", "who", "bare", "blank")  # these ask for no one sort of value
_PRIOR = WHOLE // 3
_SEARCHED = 24  # passages that the reader weighs, beyond those asked for
_KEY_SHARE = 6  # of the reader's units for one of a key's


def with_entries(store: Store, passages: list[Passage]) -> list[Admitted]:
    found = store.entries_by_passage(each.number for each in passages)
    return [Admitted(each, found.get(each.number, [])) for each in passages]


def read(ranker: Ranker, question: Question, admitted: list[Admitted]) -> tuple[Array, Array]:
    return packed(gather(question, admitted, ranker.related))


def placed(words: Array, firsts: Array, lasts: Array) -> Iterator[tuple[int, int, int]]:
    """Each span's passage, by its place among those read, and its offsets, less a full stop."""
    is_shortened = words[_SHAPE, lasts - 1] == number_of("clock")  # as in "5 PM."
    lasts = lasts - ((words[_TAG, lasts] == TAGS.index("stop")) & (lasts > firsts) & ~is_shortened)
    numbers = (words[_TAG] == 0).nonzero()[0].searchsorted(firsts) - 1
    return zip(
        numbers.tolist(), words[_START, firsts].tolist(), words[_END, lasts].tolist(), strict=True
    )


def answers(
    store: Store, ranker: Ranker, question: Question, admitted: list[Admitted]
) -> Iterator[Answer]:
    """Best first, and no two from one place."""
    atoms = store.atoms(term.atom for term in question.terms)

    def answer(fact: Fact, score: int) -> Answer:
        return Answer(fact, score, {word: p for word, (p, _) in atoms.items() if fact.key % p == 0})

    taken: list[Fact] = []
    for entry in reversed([entry for each in admitted for entry in each.entries]):
        if entry.family in (ITEM, PUT) and not taken and _names(question, entry.slot, True):
            taken = _held(store, entry)
            if not taken:
                return
            yield answer(Fact.joining(taken), WHOLE - ENOUGH)
    words, asked = read(ranker, question, admitted)
    spans = best_spans(ranker.weights, words, asked)
    chances = ranker.forest.score(spans.features).tolist() if len(spans.firsts) else []
    weighed = []
    for chance, (at, start, end) in zip(chances, placed(words, *spans[:2]), strict=True):
        passage, entries = admitted[at]
        span = passage.start + start, passage.start + end
        weighed.append((chance + _prior(question, _valued(entries, span)), at, span))
    for chance, at, span in sorted(weighed, reverse=True):
        fact = _fact(store, question, *admitted[at], span)
        if not any(_overlap(fact, other) for other in taken):
            taken += fact.parts or [fact]
            yield answer(fact, chance - ENOUGH)


def _valued(entries: list[Entry], span: tuple[int, int]) -> list[Entry]:
    return [each for each in entries if each.value[0] < span[1] and span[0] < each.value[1]]


def _prior(question: Question, valued: list[Entry]) -> int:
    """Chats teach the trees to doubt slots, but one that a question names is telling."""
    asked = {question.party, *(term.atom for term in question.terms)} - GENERAL - {""}
    for entry in valued:
        slot = set(entry.slot) - GENERAL
        is_named = asked == slot or (asked < slot and len(asked) > 1 and not question.party)
        if is_named and asked and question.form in _OPEN_FORMS and entry.family != "state":
            return _PRIOR if entry.state == CURRENT else -_PRIOR * (not question.is_about_past)
        if question.form == "blank" and not _is_owned_alike(question, entry.slot):
            return -WHOLE  # a draft is finished unasked, so it takes no one else's value
        if question.party and SOMEONE in entry.slot:
            return -_PRIOR
    return -2 * _PRIOR * question.asks_how_to


def _is_owned_alike(question: Question, slot: tuple[str, ...]) -> bool:
    names = {term.atom for term in question.terms if role_of(term, question) == OWNER}
    is_partys = question.party and any(w.text in english.POSSESSIVES for w in question.words)
    return names <= set(slot) and (not is_partys or any(atom[0] == "@" for atom in slot))


def _overlap(one: Fact, other: Fact) -> bool:
    is_apart = one.span[1] <= other.span[0] or other.span[1] <= one.span[0]
    return (one.id == other.id != 0) or (one.message == other.message and not is_apart)


def _fact(
    store: Store, question: Question, passage: Passage, entries: list[Entry], span: tuple[int, int]
) -> Fact:
    [message], (start, end) = store.messages("id = ?", passage.message), span
    holding = [each for each in entries if each.clause[0] <= start and end <= each.clause[1]]
    valued = _valued(entries, span)
    for entry in valued:
        is_several = not SEVERAL.isdisjoint(entry.slot) and _names(question, entry.slot, False)
        if (entry.family in (ITEM, PUT) or is_several) and (held := _held(store, entry)):
            return (
                Fact.joining(held)
                if len(held) > 1 or entry.family in (ITEM, PUT)
                else Fact.of(entry, message, span)
            )
    slot = tuple(filter(None, (question.party, *(term.atom for term in question.terms))))
    loose = Entry(0, message.number, span, span, slot, "", int.from_bytes(passage.key), 0, CURRENT)
    return Fact.of((valued or holding or [loose])[0], message, span)


def _names(question: Question, slot: tuple[str, ...], is_whole: bool) -> bool:
    """Whether the question names nothing but the slot; and with `is_whole`, all of it."""
    asked = {term.atom for term in question.terms}
    meant = {near for atom in slot for near in (atom, *english.RELATED.get(atom, ()))}
    is_within = question.form in _OPEN_FORMS and asked - GENERAL <= meant
    return is_within and (not is_whole or set(slot) <= asked | {question.party})


def _held(store: Store, entry: Entry) -> list[Fact]:
    """Every value that the slot holds now."""
    held = store.history(entry) if entry.family == PUT else store.in_slot(entry.slot, entry.family)
    facts = (Fact.of(e, store.messages("id = ?", e.message)[0]) for e in held if e.state == CURRENT)
    return list({fact.value.casefold(): fact for fact in facts}.values())


def search(store: Store, ranker: Ranker, question: Question, text: str, count: int) -> list[Hit]:
    """Keys find the messages, and the reader's best span in each says how well it answers."""
    by_key = keys.ranked(store, question, ranker.related, count + _SEARCHED)
    near = [keys.in_context(store, n, int(place < count)) for place, n in enumerate(by_key)]
    passages = sorted({each for some in near for each in some if each.text != text})
    if not passages:
        return []
    words, asked = read(ranker, question, with_entries(store, passages))
    spans = scored(ranker.weights, words, asked)[0].max(axis=1)
    by_reader = np.maximum.reduceat(spans, (words[_TAG] == 0).nonzero()[0]).tolist()
    best, scores = max(by_key.values()), dict[int, int]()
    for passage, score in zip(passages, by_reader, strict=True):
        score += _KEY_SHARE * 100 * by_key.get(passage.number, 0) // best
        scores[passage.message] = max(score, scores.get(passage.message, score))
    hits = []
    for number in sorted(scores, key=lambda number: (-scores[number], -number))[:count]:
        [message] = store.messages("id = ?", number)
        at = datetime.datetime.fromisoformat(message.at) if message.at else None
        hits.append(Hit(message.text, message.speaker, at, scores[number]))
    return hits
