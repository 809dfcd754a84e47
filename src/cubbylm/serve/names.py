"""A fact's slot in the words that were written. The memory keeps only their stems."""

import functools
import re
from collections.abc import Iterable

from cubbylm.corpus.documents import ROLES
from cubbylm.recall.english.words import CONTENT, party, read_words
from cubbylm.recall.facts import Fact

# As an owner, and as the subject of a verb.
_PARTIES = {"@user": ("your", "you"), "@someone": ("someone's", "someone")}
_SHORT_FOR_TWO = ("number", "address")  # the memory files "phone number" under "phone"
_I_AM = re.compile(r"(?i)\bI(?: am|['’]m)\b")
_IMPLIED = {"name": ("name", "word")}  # by "I'm Ana"

Spellings = dict[str, tuple[str, str]]
"""From an atom to its word and that word's tag."""


def slot_names(facts: Iterable[Fact], messages: list[dict[str, str]]) -> list[str]:
    """Such as "Ana's locker" and "your phone number"."""

    @functools.cache
    def anywhere() -> Spellings:
        return _IMPLIED | _spellings("\n".join(each["content"] for each in messages), "user", ())

    names = []
    for fact in facts:
        (first, last), (start, end) = fact.clause, fact.span
        around = f"{fact.source[first:start]} , {fact.source[end:last]}"
        own = _spellings(around, fact.speaker, fact.slot)
        name: list[str] = []
        tag = ""
        for atom in reversed(fact.slot):
            is_described = "name" not in fact.slot and _I_AM.search(around)
            if fact.speaker not in ROLES and atom == party(fact.speaker) and atom not in own:
                # A verb is in the first person, as it was written.
                form = " is" if is_described else {"verb": ": I", "": ""}.get(tag, "'s")
                name.append(fact.speaker + form)
            elif atom == "@user" and is_described:
                name.append("you are")
            elif atom.startswith("@"):
                forms = _PARTIES.get(atom, (f"the {atom[1:]}'s", f"the {atom[1:]}"))
                name.append(forms[tag in ("verb", "")])
            elif found := own.get(atom) or anywhere().get(atom):
                word, tag = found
                name.append(word)
        names.append(" ".join(reversed(name)))
    return names


def _spellings(text: str, speaker: str, slot: tuple[str, ...]) -> Spellings:
    words, found = read_words(text, speaker), Spellings()
    for word, after in zip(words, [*words[1:], None], strict=False):
        if word.tag in CONTENT:
            end = word.end
            if after and after.atom not in slot:
                goes_on = after.tag == "'s" or (slot and after.text in _SHORT_FOR_TWO)
                end = after.end if goes_on else end
            found.setdefault(word.atom, (text[word.start : end], word.tag))
    return found
