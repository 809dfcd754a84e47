"""Name the slot that a clause fills. What the clause leaves out comes from those before it."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.clauses import Clause, clauses, is_correction, sentences
from cubbylm.memory.ranker import Ranker
from cubbylm.memory.values import Span, family_of, kind_of, spans_in, value_features
from cubbylm.memory.words import CONTENT, Word, is_owner, read_words

# How a clause came by an atom that it does not say, the surest first.
MEANT, SHARED, NEARBY = "meant", "shared", "nearby"
_REMEMBERED = 12  # clauses
_LONGEST_LOAN = 12  # atoms
_LIGHT = english.stems("make remember note say think know turn go need keep set use one")


class Reading(NamedTuple):
    """A clause, understood as far as it can be with no question asked."""

    speaker: str
    words: list[Word]  # of its sentence
    clause: Clause
    value: Span | None
    key: tuple[str, ...]  # the slot's name, in order
    borrowed: dict[str, str]  # from atom to MEANT, SHARED or NEARBY
    subject: tuple[str, ...]

    @property
    def own(self) -> list[Word]:
        return self.words[self.clause.first : self.clause.end]

    @property
    def value_words(self) -> list[Word]:
        return self.words[slice(*self.value)] if self.value else []

    @property
    def family(self) -> str:
        return family_of(kind_of(self.value_words))

    @property
    def is_fact(self) -> bool:
        """Chatter has no value, or nothing that the value is of."""
        if self.clause.mood != "states" or not self.value or not self.key:
            return False
        has_own_key = len(atoms_of(self.own)) > len(atoms_of(self.value_words))
        is_plain = self.family == "text"
        if self.speaker == "user":
            return has_own_key or not is_plain or MEANT in self.borrowed.values()
        return not is_plain or (has_own_key and any(word.tag == "be" for word in self.own))


def atoms_of(words: list[Word]) -> list[str]:
    return [word.atom for word in words if word.atom]


class Discourse:
    """The last few clauses of a conversation."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self._recent: deque[Reading] = deque(maxlen=_REMEMBERED)

    def read(self, text: str, speaker: str) -> Iterator[Reading]:
        for words in sentences(read_words(text, speaker)):
            for clause in clauses(words):
                reading = self._understand(speaker, words, clause)
                is_aside = speaker != "user" and clause.mood != "asks" and not reading.is_fact
                if not is_aside and (reading.key or reading.value):
                    self._recent.appendleft(reading)
                yield reading

    def rename_last(self, key: tuple[str, ...]) -> None:
        """For a clause that is read again without those that it leaned on."""
        if self._recent:
            self._recent[0] = self._recent[0]._replace(key=key)

    def referent(self, pronoun: str) -> tuple[str, ...]:
        """The atoms of what a pronoun stands for."""
        wanted = english.GENDERS.get(pronoun)
        for reading in self._recent:
            if wanted and (person := _person(reading, wanted)):
                return person
            if not wanted and reading.speaker == self._recent[0].speaker:
                if pronoun in english.PLURALS and reading.subject:
                    return reading.subject
                if pronoun not in english.PLURALS and (thing := _thing(reading)):
                    return thing
        return ()

    def _understand(self, speaker: str, words: list[Word], clause: Clause) -> Reading:
        value = self._pick_value(words, clause) if clause.mood != "asks" else None
        own = words[clause.first : clause.end]
        key: list[str] = []
        subject: list[str] = []
        borrowed: dict[str, str] = {}
        in_subject = True
        for at, word in enumerate(own, clause.first):
            is_pointer = word.tag == "it" or (word.text == "that" and not key and _points(words, at))
            atoms = self.referent(word.text) if is_pointer else (word.atom,) * bool(word.atom)
            if is_pointer and not (key and word.text in english.POSSESSIVES and subject):
                borrowed |= dict.fromkeys(atoms, MEANT)
            elif is_pointer:
                atoms = ()  # "Ana lost her key"
            in_subject &= not (subject and word.tag in ("verb", "be", "have", "aux", "mark"))
            subject += atoms if in_subject and word.tag != "verb" else ()
            if not (value and value[0] <= at < value[1]):
                key += [atom for atom in atoms if atom not in english.CHANGES | _LIGHT]
        self._borrow(speaker, words, own, key, borrowed)
        named = tuple(dict.fromkeys(key))[:_LONGEST_LOAN]
        return Reading(speaker, words, clause, value, named, borrowed, tuple(subject[:6]))

    def _borrow(
        self, speaker: str, words: list[Word], own: list[Word], key: list[str], loan: dict[str, str]
    ) -> None:
        """Complete the key of a clause that leans on the last one, and note what else is near."""
        if not self._recent:
            return
        last, said = self._recent[0], set(atoms_of(own))
        if not key or (last.clause.mood == "asks" and last.speaker != speaker and len(key) < 2):
            left_out = [atom for atom in last.key if atom not in key]
        elif _lacks_attribute(own):
            left_out = [atom for atom in last.key if atom not in _entities(last)]
        elif last.words is words and _lacks_subject(own):
            left_out = list(last.subject)
        else:
            left_out = []
        key += left_out
        for atom in left_out:
            loan.setdefault(atom, MEANT)

        has_entity = any(word.tag == "name" for word in own if word.atom in key)
        for reading in list(self._recent)[:3]:
            skipped = _entities(reading) if has_entity and reading.words is words else set()
            for atom in (*reading.key, *atoms_of(reading.value_words)):
                if atom not in skipped and atom.isalpha() and len(loan) < 2 * _LONGEST_LOAN:
                    loan.setdefault(atom, SHARED if reading.words is words else NEARBY)
        for atom in said:
            loan.pop(atom, None)

    def _pick_value(self, words: list[Word], clause: Clause) -> Span | None:
        bounds = clause.first, clause.end
        return max(
            spans_in(words, *bounds),
            key=lambda span: self._ranker.score(value_features(words, span, bounds)),
            default=None,
        )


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
        if word.tag == "'s" and own[at + 1].tag in ("be", "verb", "have", "number", "aux"):
            return True
    tags = {word.tag for word in own}
    return own[0].tag in ("and", "mark") and tags.isdisjoint({"be", "verb", "have", "word"})


def _lacks_subject(own: list[Word]) -> bool:
    """ "... and leaves at six"."""
    core = [word for word in own if word.tag not in ("and", "but", "mark", "aside")]
    return bool(core) and (core[0].tag in ("verb", "be", "have") or core[0].text in ("who", "which"))


def _person(reading: Reading, wanted: str) -> tuple[str, ...]:
    """The clause's first person who could be of this gender, with the words that describe them."""
    own = reading.own
    if any(english.GENDERS.get(word.text) == wanted for word in own):
        meant = tuple(atom for atom, how in reading.borrowed.items() if how == MEANT)
        if meant:
            return meant
    people = [
        word
        for word in own
        if word.tag in CONTENT
        and english.gender(word.text) in (wanted, None)
        and (english.gender(word.text) or _could_be_person(word))
    ]
    if not people:
        is_mine = reading.subject[:1] == ("@user",) and len(reading.subject) > 1
        is_known = any(english.gender(word.text) for word in own)
        return reading.subject if is_mine and not is_known else ()
    # "My roommate is Kenji" and "my sister Ada" name one person twice.
    first = people[0]
    is_described = first.atom in reading.subject or any(word.tag == "be" for word in own)
    named = [word.atom for word in people if word.tag == "name" and word in reading.value_words]
    described = reading.subject if is_described and len(reading.subject) < 5 else ()
    is_equated = bool(named) and not any(word.tag in ("prep", "verb") for word in own)
    at = own.index(first)
    beside = [word.atom for word in own[max(at - 2, 0) : at + 2] if word.tag in ("name", "word")]
    return tuple(dict.fromkeys((*described, *beside, *named * is_equated)))


def _could_be_person(word: Word) -> bool:
    kinds = english.KINDS.get(word.text, ())
    return bool({"job", "relative", "male"} & set(kinds)) or (word.tag == "name" and not kinds)


def _thing(reading: Reading) -> tuple[str, ...]:
    """What "it" means after a clause: its slot, and its value too if that is a thing."""
    is_thing = reading.family in ("text", "name") and not is_correction(reading.own)
    is_defined = any(word.tag == "be" for word in reading.own)
    return (*reading.key, *atoms_of(reading.value_words) * (is_thing and not is_defined))
