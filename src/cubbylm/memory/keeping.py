"""Store what a message says: each fact in its slot, in place of the value that it corrects."""

import itertools
from collections.abc import Iterable

from cubbylm.memory import english
from cubbylm.memory.clauses import is_correction
from cubbylm.memory.readings import KEPT, MEANT, NEARBY, Reading, atoms_of, leans
from cubbylm.memory.store import CURRENT, Entry, Places, Store
from cubbylm.memory.values import kind_names
from cubbylm.memory.words import Word, read_words

_CORRECTABLE = 16  # a correction that names only part of a slot looks this many facts back
_ONE_AT_A_TIME = english.stems("live work stay sit park drive call name belong")


def keep(store: Store, speaker: str, text: str, readings: Iterable[Reading]) -> list[Entry]:
    kept: list[Entry] = []
    for reading in readings:
        if reading.clause.mood == "denies" and speaker != "assistant":
            _withdraw(store, reading)
        if not reading.is_fact:
            continue
        earlier = _corrected(store, reading)
        if earlier and speaker == "assistant" and store.message(earlier.message)[0] != speaker:
            continue  # a read-back, right or wrong, changes nothing
        message = kept[0].message if kept else store.add_message(speaker, text)
        if earlier:
            store.replace(earlier)
        kept.append(_add(store, message, reading, earlier))
    return kept


def _add(store: Store, message: int, reading: Reading, earlier: Entry | None) -> Entry:
    slot = earlier.slot if earlier else reading.key
    said = atoms_of(reading.own)
    borrowed = reading.borrowed | {
        atom: KEPT for atom in slot if atom not in said and reading.borrowed.get(atom) != MEANT
    }
    parts = reading.words, reading.own, reading.value_words
    places = Places(*(edge for part in parts for edge in (part[0].start, part[-1].end)))
    # Atoms that were merely nearby would crowd the postings of a clause that needs none.
    needs_context = leans(borrowed) or is_correction(reading.own)
    loans = [atom for atom, how in borrowed.items() if how != NEARBY or needs_context]
    kinds = sorted(kind_names(reading.value_words))
    line = earlier.line if earlier else 0
    entry = Entry(0, message, places, slot, reading.family, borrowed, 0, line, CURRENT)
    return store.add(entry, [*said, *loans, *kinds, "#" + reading.family])


def _corrected(store: Store, reading: Reading) -> Entry | None:
    """The fact that this one takes the place of."""
    corrects = is_correction(reading.own)
    if (corrects or _has_one_value(reading)) and (
        same := store.holder(reading.key, reading.family)
    ):
        return same
    if not corrects:
        return None
    # "Make that 4:30 for ballet" names less than "ballet starts at 4".
    named = set(reading.key).intersection(atoms_of(reading.own)) or set(reading.key)
    if _changes_it(reading.own):  # whoever did so, and why, is no part of the slot
        named = {atom for atom in reading.key if reading.borrowed.get(atom) == MEANT}
    recent = reversed(store.entries("state = ?", CURRENT, last=_CORRECTABLE))
    fitting = (each for each in recent if each.family == reading.family and named <= set(each.slot))
    return next(fitting, None) if named - {"@user"} else None


def _changes_it(words: list[Word]) -> bool:
    """ "The vet moved it to 3:40"."""
    return any(
        verb.atom in english.CHANGES and verb.tag == "verb" and word.text in ("it", "them")
        for verb, word in itertools.pairwise(words)
    )


def _has_one_value(reading: Reading) -> bool:
    """Ana has one locker and one home, but she can like many things, and be many."""
    if "used to" in " ".join(word.text for word in reading.own):
        return False
    if reading.family not in ("text", "name"):
        return True
    tags = " ".join(word.tag for word in reading.own)
    is_equated = any(word.tag == "be" or word.text in ":=" for word in reading.own)
    is_added = "be word prep" in tags or any(word.text in ("too", "also") for word in reading.own)
    is_single = not _ONE_AT_A_TIME.isdisjoint(atoms_of(reading.own))
    return is_single or (is_equated and len(reading.key) > 1 and not is_added)


def _withdraw(store: Store, denial: Reading) -> None:
    """ "My locker is not 47" takes back the fact that it is."""
    said = set(atoms_of(denial.own))
    named = said.union(denial.key)
    holder = store.holder(denial.key, denial.family)
    for entry in [holder] if holder else store.entries("state = ?", CURRENT, last=_CORRECTABLE):
        if set(entry.slot) <= named:
            speaker, text = store.message(entry.message)
            value = atoms_of(read_words(text[slice(*entry.places.value)], speaker))
            if said.issuperset(value) and not said - {*entry.slot, *value, "longer"}:
                store.withdraw(entry)
