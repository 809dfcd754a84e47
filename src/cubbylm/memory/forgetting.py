"""Remove a fact with its history and its echoes, so that no trace of the value is left."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from cubbylm.memory.readings import atoms_of
from cubbylm.memory.store import Entry, Store
from cubbylm.memory.words import read_words

_LENT_TO = 16  # a clause can lend its atoms to this many later facts
_ECHO = 2  # messages
_LONG_NUMBER = 7  # digits
_TELLING_PART = re.compile(r"\b[A-Z\d]\w{3,}")


def mentions(values: Iterable[str]) -> re.Pattern[str]:
    """Finds any of the values as whole words."""
    choices = "|".join(map(re.escape, sorted(set(values), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE)


def traces(values: Collection[str]) -> re.Pattern[str]:
    """Also finds a value's names and codes alone, and its digits in other groups."""
    parts = [part for value in values for part in _TELLING_PART.findall(value)]
    numbers = (re.sub(r"\D", "", value) for value in values)
    regrouped = [r"[ ().-]{0,2}".join(each) for each in numbers if len(each) >= _LONG_NUMBER]
    return re.compile("|".join([*regrouped, mentions([*values, *parts]).pattern]), re.IGNORECASE)


def blanked(
    text: str, spans: Iterable[tuple[int, int]], spared: Collection[tuple[int, int]]
) -> str:
    """Spaces in place of the spans, so that the offsets of other facts hold."""
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    for start, end in spared:
        letters[start:end] = text[start:end]
    return "".join(letters)


def erase(store: Store, entry: Entry, value: str) -> None:
    """`value` is the span that was asked for, which need not be the one that was stored."""
    texts = dict(store.messages())
    gone = {each.number: each for each in store.history(entry)}
    values = {value, *(texts[each.message][slice(*each.places.value)] for each in gone.values())}
    whole, pattern = mentions(values), traces(values)
    touched = {number for number, text in texts.items() if pattern.search(text)}
    stated_in = {each.message for each in gone.values()}

    neighbours = defaultdict(list)
    for other in store.entries():
        if other.message in touched and other.number not in gone:
            text = texts[other.message]
            is_reply = any(other.message - back in stated_in for back in range(1, _ECHO + 1))
            clause, its_value = text[slice(*other.places.clause)], text[slice(*other.places.value)]
            by_assistant = store.message(other.message)[0] == "assistant"
            is_read_back = by_assistant and is_reply
            repeats = whole.search(clause) or (is_read_back and pattern.search(its_value))
            if repeats and (is_read_back or _echoes(other, entry, by_assistant)):
                gone[other.number] = other
            else:
                neighbours[other.message].append(other.places.clause)
    store.remove(gone.values())

    clauses = defaultdict(list)
    for each in gone.values():
        clauses[each.message].append(each.places.clause)
    for number in touched:
        found = [match.span() for match in pattern.finditer(texts[number])]
        store.set_message(
            number, blanked(texts[number], found + clauses[number], neighbours[number])
        )

    lent = {atom for each in values for atom in atoms_of(read_words(each, "user"))}
    for other in store.entries():
        is_near = any(other.number - back in gone for back in range(1, _LENT_TO + 1))
        if is_near and (atoms := lent & other.borrowed.keys()):
            store.disown(other, atoms)


def _echoes(other: Entry, forgotten: Entry, by_assistant: bool) -> bool:
    """Whether a fact that holds the same value says the same thing. Ben's locker may be 47 too."""
    ours, theirs = set(forgotten.slot), set(other.slot)
    if by_assistant and ours & theirs - {"@user"}:
        return True
    return ours <= theirs or (theirs <= ours and len(theirs) > 1) or theirs <= {"right", "correct"}
