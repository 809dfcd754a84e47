"""Who or what a later pronoun could mean, and who a speaker says that they are."""

import itertools

from cubbylm.recall import english
from cubbylm.recall.english.readings import MEANT, Reading
from cubbylm.recall.english.values import Span
from cubbylm.recall.english.words import CONTENT, Word, core_of, is_owner

_GREETINGS = frozenset("hi hello hey morning afternoon evening".split())
_INTRODUCTIONS = ("i 'm", "i am", "im", "this is", "it 's")
_AGENTS = ("i", "we", "you", "im", "ive")
_DETAILS = english.stems("name address email phone number")


def introduced_name(words: list[Word], first: int, end: int) -> Span | None:
    """ "I'm Sarah" and "Hi, this is Tom Baker" give the speaker's name; "I'm Dutch" does not."""
    is_greeting = any(word.text in _GREETINGS for word in words[:2])
    for start in range(first + 1, min(first + 6, end)):
        word, lead = words[start], " ".join(each.text for each in core_of(words[first:start]))
        if lead in _INTRODUCTIONS and word.tag == "name":
            is_given = english.gender(word.text) and lead[0] == "i" and lead != "it 's"
            name = list(itertools.takewhile(lambda each: each.tag == "name", words[start:end]))
            stop = start + len(name)
            is_whole = stop == end or words[stop].tag != "'s"
            is_name = is_given or (is_greeting and _could_be_person(word))
            return (start, stop) if is_name and is_whole else None
    return None


def is_detail(reading: Reading) -> bool:
    """ "My seat is 4A" is about no one that "his" or "their" could mean."""
    is_coded = reading.family in ("number", "email") and "be" in (each.tag for each in reading.own)
    return reading.subject[:1] == ("@user",) and (is_coded or reading.subject[-1] in _DETAILS)


def person_in(reading: Reading, wanted: str) -> tuple[str, ...]:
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
        return reading.subject if is_mine and not (is_known or is_detail(reading)) else ()
    # "My roommate is Kenji" and "my sister Ada" name one person twice.
    first = people[0]
    if is_owner(own, own.index(first)):
        return tuple(word.atom for word in own[: own.index(first) + 1][-2:] if word.atom)
    is_described = first.atom in reading.subject or any(word.tag == "be" for word in own)
    named = [word.atom for word in people if word.tag == "name" and word in reading.value_words]
    owners = {word.atom for at, word in enumerate(own) if is_owner(own, at) and word.tag != "me"}
    owners |= {atom for atom, how in reading.borrowed.items() if how == MEANT}
    described = [atom for atom in reading.subject[:5] if is_described and atom not in owners]
    is_equated = bool(named) and not any(word.tag in ("prep", "verb") for word in own)
    at = own.index(first)
    beside = [word.atom for word in own[max(at - 2, 0) : at + 2] if word.tag in ("name", "word")]
    return tuple(dict.fromkeys((*described, *beside, *named * is_equated)))


def _could_be_person(word: Word) -> bool:
    kinds = english.KINDS.get(word.text, ())
    return bool({"job", "relative", "male"} & set(kinds)) or (word.tag == "name" and not kinds)


def thing_in(reading: Reading, is_plural: bool) -> tuple[str, ...]:
    """What "it" or "they" means after a clause: its subject, or what the speaker acted on."""
    own = reading.own
    if is_plural and any(word.tag == "and" for word in own[1:]) and len(reading.subject) > 1:
        return reading.subject
    opener = (core_of(own) or own)[0]
    is_agent = opener.tag in ("verb", "have", "be") or opener.text in _AGENTS
    is_person = opener.text in english.GENDERS or english.gender(opener.text)
    if (
        reading.subject
        and not is_agent
        and not (is_person and not is_owner(own, own.index(opener)))
    ):
        return reading.subject
    things = [word.atom for word in own if word.tag in ("word", "name")]
    meant = [atom for atom, how in reading.borrowed.items() if how == MEANT]
    return tuple(dict.fromkeys([*things, *meant]))[:6]
