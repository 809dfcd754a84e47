"""Name the slot that a clause fills. What the clause leaves out comes from those before it."""

import itertools
from collections import deque
from collections.abc import Iterator

from cubbylm.corpus.documents import ROLES
from cubbylm.recall import english
from cubbylm.recall.english.clauses import Clause, clauses, is_existential, sentences
from cubbylm.recall.english.people import introduced_name, is_detail, person_in, thing_in
from cubbylm.recall.english.readings import KEPT, MEANT, Reading, atoms_of
from cubbylm.recall.english.values import Candidates, Span, family_of, kind_of, spans_in
from cubbylm.recall.english.words import Word, core_of, is_owner, party, read_words

SOMEONE = "@someone"  # the atom of a "his" or "her" that stands for no one known
_ADDRESSING = ("thanks", "thank", "bye", "goodbye")  # a name after these fills no slot
_REMEMBERED = 12  # clauses
_LONGEST_LOAN = 12  # atoms
_NAMELESS = english.CHANGES | english.stems(
    "make remember note say think know turn go need keep set use one"
)
# "My phone" and "my phone number" are one slot.
_PADDED = {(english.stem(word), "number") for word in "phone mobile cell order account".split()}
_PADDED.add(("email", "address"))


class Discourse:
    """The last few clauses of a conversation."""

    def __init__(self, weights: dict[str, int]) -> None:
        self._weights = weights  # of the features of a clause's value
        self._listener = ""
        self._recent: deque[Reading] = deque(maxlen=_REMEMBERED)

    def read(self, text: str, speaker: str) -> Iterator[Reading]:
        listener = self._listener if self._listener != speaker else ""
        self._listener = speaker if speaker not in ROLES[1:] else self._listener
        for words in sentences(read_words(text, speaker, listener)):
            for clause in clauses(words):
                reading = self._understand(speaker, words, clause)
                is_aside = speaker == "assistant" and clause.mood != "asks" and not reading.is_fact
                if not is_aside and (reading.key or reading.value):
                    self._recent.appendleft(reading)
                yield reading

    def rename_last(self, key: tuple[str, ...]) -> None:
        """For a clause that is read again without those that it leaned on."""
        if self._recent:
            self._recent[0] = self._recent[0]._replace(key=key)

    def referent(self, pronoun: str, is_slot: bool = False) -> tuple[str, ...]:
        """The atoms of what a pronoun stands for. In "it's 52" that is a slot, not a thing."""
        wanted = english.GENDERS.get(pronoun)
        for reading in self._recent:
            if wanted:
                atoms = person_in(reading, wanted)
            elif pronoun == "their" and is_detail(reading):
                continue
            else:
                atoms = reading.key if is_slot else thing_in(reading, pronoun in english.PLURALS)
            if atoms:
                return atoms
        return ()

    def _understand(self, speaker: str, words: list[Word], clause: Clause) -> Reading:
        if name := clause.mood == "states" and introduced_name(words, clause.first, clause.end):
            speaking = (party(speaker),)
            loan = dict.fromkeys((*speaking, "name"), MEANT)
            return Reading(speaker, words, clause, name, tuple(loan), loan, speaking)
        value = self._pick_value(words, clause) if clause.mood != "asks" else None
        first, end = value or (clause.end, clause.end)
        named = words[clause.first : first] + words[end : clause.end]
        family = family_of(kind_of(words[first:end]))
        is_slot = set(atoms_of(named)) <= _NAMELESS | {"@user"} and any(
            each.family == family or each.clause.mood != "states" for each in self._last(1)
        )
        key: list[str] = []
        subject: list[str] = []
        borrowed: dict[str, str] = {}
        in_subject = True
        for at in range(clause.first, clause.end):
            word = words[at]
            atoms: tuple[str, ...] = (word.atom,) * bool(word.atom)
            is_bound = word.text in english.POSSESSIVES and subject  # "Ana lost her key"
            if not is_bound and (word.tag == "it" or (word.text == "that" and _points(words, at))):
                atoms = self.referent(word.text, is_slot)
                borrowed |= dict.fromkeys(atoms, MEANT)
                atoms = atoms or (SOMEONE,) * (word.text in english.THEIRS)
            in_subject &= not (subject and word.tag in ("verb", "be", "have", "aux", "mark"))
            subject += atoms if in_subject and word.tag != "verb" else ()
            if not first <= at < end:
                key += [atom for atom in atoms if atom not in _NAMELESS]
        self._borrow(speaker, words, words[clause.first : clause.end], key, borrowed)
        return Reading(speaker, words, clause, value, _slot(key), borrowed, tuple(subject[:6]))

    def _last(self, count: int) -> Iterator[Reading]:
        return itertools.islice(self._recent, count)

    def _borrow(
        self, speaker: str, words: list[Word], own: list[Word], key: list[str], loan: dict[str, str]
    ) -> None:
        """Complete the key of a clause that leans on the last one."""
        if not self._recent or speaker == "system" or own[0].text in _ADDRESSING:
            return
        last, said = self._recent[0], set(atoms_of(own))
        if key == ["@user"] and "mean" in said:  # "Sorry, I meant 52" is not about the speaker
            key.clear()
        is_reply = last.clause.mood == "asks" and last.speaker != speaker and len(key) < 2
        if not key or is_reply:
            left_out = [atom for atom in last.key if atom not in key]
        elif _lacks_attribute(own):
            left_out = [atom for atom in last.key if atom not in _entities(last)]
        elif last.words is words and _lacks_subject(own):
            left_out = list(last.subject)
        else:
            left_out = []
        key += left_out
        for atom in left_out:
            loan.setdefault(atom, KEPT)
        for atom in said:
            loan.pop(atom, None)

    def _pick_value(self, words: list[Word], clause: Clause) -> Span | None:
        bounds, own = (clause.first, clause.end), words[clause.first : clause.end]
        spans = spans_in(words, *bounds)
        if is_existential(own) and (count := len(atoms_of(own))) > 1:  # leave the slot a name
            spans = (span for span in spans if len(atoms_of(words[slice(*span)])) < count)
        return Candidates(words, bounds).best(spans, self._weights)


def _slot(atoms: list[str]) -> tuple[str, ...]:
    slot = tuple(dict.fromkeys(atoms))[:_LONGEST_LOAN]
    return slot[:-1] if slot[-2:] in _PADDED else slot


def stating(entity: str, attribute: str, value: str) -> tuple[str, tuple[str, ...]]:
    """A sentence that gives a slot its value, and the slot's atoms."""
    is_user = entity.casefold() in ("user", "me", "my", "i")
    name = ("My " if is_user else f"{entity}'s ") + attribute.replace("_", " ")
    return f"{name} is {value}", _slot(atoms_of(read_words(name, "user")))


def _points(words: list[Word], at: int) -> bool:
    """ "That's 52" and "make that 52" point back; "remember that ..." does not."""
    is_subject = at + 1 < len(words) and words[at + 1].tag in ("be", "aux")
    return is_subject or (at > 0 and words[at - 1].text == "make")


def _entities(reading: Reading) -> set[str]:
    """Whose the clause is: its names, owners and speakers."""
    named = {
        word.atom
        for at, word in enumerate(reading.own)
        if word.tag in ("name", "me", "you") or is_owner(reading.own, at)
    }
    is_pronoun = any(word.text in english.GENDERS for word in reading.own)
    return named | set(reading.subject[:1] if is_pronoun else ())


def _lacks_attribute(own: list[Word]) -> bool:
    """ "Ben's is 52", "mine is 52", "Ben 52"."""
    for at, word in enumerate(own[:-1]):
        if word.text in ("mine", "yours", "hers", "ours", "theirs"):
            return True
        is_owning = word.tag == "'s" or word.text == "his"
        if is_owning and own[at + 1].tag in ("be", "verb", "have", "number", "aux"):
            return True
    tags = {word.tag for word in own}
    return own[0].tag in ("and", "mark") and tags.isdisjoint({"be", "verb", "have", "word"})


def _lacks_subject(own: list[Word]) -> bool:
    """ "... and leaves at six"."""
    core = core_of(own)
    return bool(core) and (
        core[0].tag in ("verb", "be", "have") or core[0].text in ("who", "which")
    )
