"""Take a value out of every message that holds it as that value, and remove its facts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from cubbylm.recall import keys
from cubbylm.recall.english.readings import atoms_of
from cubbylm.recall.english.words import CONTENT, party, read_words
from cubbylm.recall.facts import Fact
from cubbylm.recall.store import Entry, Message, Store

_ECHO = 2  # messages in which a value may be read back in another form
_CLAUSE = 200  # characters
_LONG_NUMBER = 7  # digits
_TELLING_PART = re.compile(r"\b[A-Z\d]\w{3,}")
_DISTINCTIVE = re.compile(r"(?s).*(?:[\d@A-Z].*\S{3}|\S{3}.*[\d@A-Z]|\S{8}|\S\s\S).*")
Span = tuple[int, int]


def mentions(values: Iterable[str]) -> re.Pattern[str]:
    """Finds any of the values as whole words."""
    choices = "|".join(map(re.escape, sorted(set(values), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?<!\d[.:,-])(?:{choices})(?![^\W_]|[.:,-]\d)", re.IGNORECASE)


def _regrouped(values: Collection[str]) -> str:
    numbers = (re.sub(r"\D", "", value) for value in values)
    return "".join(
        "|" + r"[ ().-]{0,2}".join(each) for each in numbers if len(each) >= _LONG_NUMBER
    )


def erase(store: Store, fact: Fact, entry: Entry | None) -> tuple[list[Fact], set[int]]:
    """The facts that went, and the messages that changed.

    `fact` has the span that was asked for, which need not be the one that `entry` stores.
    """
    messages = {each.number: each for each in store.messages()}
    gone = {each.number: each for each in (store.history(entry) if entry else ())}
    values = {fact.value, *(messages[e.message].text[slice(*e.value)] for e in gone.values())}
    whole = re.compile(mentions(values).pattern + _regrouped(values), re.IGNORECASE)
    parts = mentions(part for value in values for part in _TELLING_PART.findall(value))
    stated_in = {fact.message, *(each.message for each in gone.values())}
    owners = _owners(fact, values)
    topic = {atom for atom in fact.slot if atom[0] != "@"} - owners

    cut: dict[int, list[Span]] = defaultdict(list, {fact.message: [fact.span]})
    since = _ECHO + 1
    for number, message in messages.items():
        since = 0 if number in stated_in else since + 1
        is_echo = since <= _ECHO and (since == 0 or message.speaker != fact.speaker)
        found = [*whole.finditer(message.text), *parts.finditer(message.text if is_echo else "")]
        for mention in found:
            start, end = mention.span()
            nearby = store.entries_in(number, max(start - _CLAUSE, 0), end + _CLAUSE)
            holding = [each for each in nearby if each.clause[0] < end and start < each.clause[1]]
            other = next((e for e in holding if e.value[0] < end and start < e.value[1]), None)
            theirs = {who for each in holding for who in _owners(Fact.of(each, message), values)}
            theirs -= {"@assistant"}  # "I will ship it to ..."
            is_distinctive = _DISTINCTIVE.fullmatch(mention[0]) is not None
            if other and other.number in gone:
                is_ours = True
            elif theirs and owners and theirs.isdisjoint(owners):
                is_ours = False
            elif other:
                is_ours = not topic.isdisjoint(other.slot) or is_distinctive or not other.slot[1:]
                gone |= {other.number: other} if is_ours else {}
            else:
                near = message.text[max(start - 80, 0) : end + 80]
                is_on_topic = not topic.isdisjoint(atoms_of(read_words(near, message.speaker)))
                is_alone = message.text.strip(" .!") == mention[0]
                is_ours = is_distinctive or is_echo or is_on_topic or is_alone
            cut[number] += [(start, end)] * is_ours

    removed = [Fact.of(each, messages[each.message]) for each in gone.values()]
    store.remove(gone)
    for each in gone.values():
        cut[each.message].append(each.clause)
    changed = {
        number: _blank(store, messages[number], spans) for number, spans in cut.items() if spans
    }
    _index_again(store, messages | changed, changed.keys(), values)
    return removed if entry else [fact, *removed], set(changed)


def _owners(fact: Fact, values: Collection[str]) -> set[str]:
    """The people whose slot it is: Ben's locker may be 47 too."""
    words = read_words(mentions(values).sub("", fact.source[slice(*fact.clause)]), "user")
    named = {party(fact.speaker), *(word.atom for word in words if word.tag == "name")}
    return {atom for atom in fact.slot if atom[0] == "@" or atom in named}


def _blank(store: Store, message: Message, spans: list[Span]) -> Message:
    """Spaces take the place of the spans, so that the offsets of other facts hold."""
    letters = list(message.text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    for entry in store.entries_in(message.number):
        letters[slice(*entry.value)] = message.text[slice(*entry.value)]
    store.set_text(message.number, text := "".join(letters))
    return message._replace(text=text)


def _index_again(
    store: Store, messages: dict[int, Message], changed: Collection[int], values: Collection[str]
) -> None:
    """Later clauses may have borrowed the values' atoms for their slots, and replies for keys."""
    lent = {
        word.atom for each in values for word in read_words(each, "user") if word.tag in CONTENT
    }
    stale = {
        number for number, each in messages.items() if number in changed or each.previous in changed
    }
    for entry in store.entries():
        if borrowed := lent.intersection(entry.slot):
            borrowed -= set(
                atoms_of(read_words(messages[entry.message].text[slice(*entry.clause)], "user"))
            )
            store.set_slot(entry, (atom for atom in entry.slot if atom not in borrowed))
            stale.add(entry.message)
    passages = {number: store.passages("message = ?", number, most=-1) for number in stale}
    store.remove_passages(each.number for some in passages.values() for each in some)
    for number, kept in passages.items():
        keys.index(store, messages[number], kept)
    store.drop_unused_atoms()
