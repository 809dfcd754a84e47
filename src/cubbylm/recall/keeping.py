"""Store the facts of a message: each in its slot, in place of the value that it corrects."""

from collections.abc import Iterable

from cubbylm.recall.english import lists
from cubbylm.recall.english.readings import Reading, atoms_of
from cubbylm.recall.english.words import Word, read_words
from cubbylm.recall.store import CURRENT, ITEM, PUT, Entry, Message, Store

_CORRECTABLE = 16  # a correction that names only part of a slot looks this many facts back


def keep(store: Store, message: Message, readings: Iterable[Reading]) -> list[Entry]:
    kept: list[Entry] = []
    listed = []
    for change in lists.changes_in(message.text) if message.speaker != "assistant" else ():
        if (items := _change_list(store, message, change)) is not None:
            kept += items
            listed.append(range(*change.sentence))
    for reading in readings:
        clause, value = _edges(reading.own), _edges(reading.value_words or reading.own)
        if any(clause[0] in sentence for sentence in listed):
            continue
        if reading.takes_back and message.speaker != "assistant":
            _withdraw(store, reading)
        if not reading.is_fact:
            continue
        for slot in reading.opposites:
            for other in store.in_slot(slot, reading.family):
                if _value_atoms(store, other) == set(atoms_of(reading.value_words)):
                    store.withdraw(other)
        earlier = _corrected(store, reading)
        may_be_echo = message.speaker == "assistant" and not reading.overrules
        if earlier and may_be_echo and _said_by(store, earlier) != "assistant":
            continue  # a read-back, right or wrong, changes nothing
        entry = Entry(0, message.number, clause, value, reading.key, reading.family, 0, 0, CURRENT)
        kept.append(add(store, entry, atoms_of(reading.own), earlier))
    return kept


def add(store: Store, entry: Entry, said: list[str], earlier: Entry | None) -> Entry:
    if earlier:
        store.replace(earlier)
        entry = entry._replace(slot=earlier.slot, origin=earlier.origin)
    return store.add_entry(entry, [*said, *entry.slot])


def _edges(words: list[Word]) -> tuple[int, int]:
    return words[0].start, words[-1].end


def _said_by(store: Store, entry: Entry) -> str:
    return store.messages("id = ?", entry.message)[0].speaker


def _value_atoms(store: Store, entry: Entry) -> set[str]:
    [message] = store.messages("id = ?", entry.message)
    return set(atoms_of(read_words(message.text[slice(*entry.value)], message.speaker)))


def _recent(store: Store) -> list[Entry]:
    return store.entries("state = ?", CURRENT, last=_CORRECTABLE)[::-1]


def _corrected(store: Store, reading: Reading) -> Entry | None:
    """The fact that this one takes the place of."""
    if reading.corrects or reading.has_one_value:
        held = store.in_slot(reading.key, reading.family, 1) + store.in_slot(reading.key, PUT, 1)
        if held:
            return max(held)
    named = reading.corrected_atoms if reading.corrects else set()
    fitting = (
        each for each in _recent(store) if each.family == reading.family and named <= set(each.slot)
    )
    return next(fitting, None) if any(atom[0] != "@" for atom in named) else None


def _withdraw(store: Store, denial: Reading) -> None:
    """ "My locker is not 47" takes back the fact that it is, and "it was cancelled" any value."""
    said = set(atoms_of(denial.own))
    named = said.union(denial.key)
    for entry in store.in_slot(denial.key, denial.family) or _recent(store):
        is_named = entry.state == CURRENT and set(entry.slot) <= named
        if is_named and denial.denies(entry.slot, _value_atoms(store, entry)):
            store.withdraw(entry)


def _change_list(store: Store, message: Message, change: lists.Change) -> list[Entry] | None:
    """The new members; or None if no list is named, and none was just spoken of."""
    recent = store.entries(last=_CORRECTABLE if change.name is not None else 3)
    slot = next((each.slot for each in reversed(recent) if each.family == ITEM), None)
    if change.name or (change.name is not None and slot is None):
        slot = (*change.name, lists.LIST)
    if slot is None:
        return None
    current = [each for each in store.in_slot(slot, ITEM) if each.state == CURRENT]
    members = [(each, _value_atoms(store, each)) for each in current]
    added = []
    for span in change.items:
        atoms = atoms_of(read_words(message.text[slice(*span)], message.speaker))
        same = [each for each, theirs in members if theirs == set(atoms)]
        for each in same if change.removes else ():
            store.withdraw(each)
        if atoms and not (same or change.removes):
            entry = Entry(0, message.number, span, span, slot, ITEM, 0, 0, CURRENT)
            added.append(add(store, entry, atoms, None))
    return added
