"""Read a question, or the start of a statement, as the terms that a fact must account for."""

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from cubbylm.memory import english
from cubbylm.memory.clauses import LONGEST_CLAUSE, clauses, sentences
from cubbylm.memory.words import CONTENT, PEOPLE, Word, governor, is_owner, read_words

LONGEST_QUESTION = 2_000  # characters; of a longer message, the end is read
_MOST_TERMS = 12
# Talk about the asking, which says nothing of what is asked.
_PREAMBLE = re.compile(
    r"""\b(?:(?:can|could|would|will|do|did)\ (?:you|u)\ (?:please\ |still\ |happen\ to\ )?
        (?:remind|tell|give|remember|recall|know|have|confirm|repeat|check|say|read|find)
        (?:\ me|\ us)?
    | (?:remind|tell|give|show|read|gimme)\ (?:me|us)(?:\ back)? | (?:you\ )?(?:remember|recall)
    | (?:did\ )?(?:i|we|you)\ (?:say|said|tell\ you|told\ you|mention|mentioned|give\ you|gave\ you)
    | i\ (?:\S+\ ){0,2}(?:forget|forgot|forgotten|forgetting|remember|wonder|recall)
    | i\ (?:need|want)(?:\ to\ know)?(?=\ (?:the|my|wh|how)) | let\ me\ know | any\ idea
    | quick(?:\ question|\ one|\ check)? | one\ more\ time | right\ now | these\ days
    | at\ the\ moment | in\ the\ end | (?:end|ended)\ up | by\ the\ way | hang\ on
    | (?:kind|sort|type)\ of | supposed | current | latest)\b""",
    re.VERBOSE,
)
_GENERAL = english.stems("number name call time day date go take use put need like come way")
_MEASURES = frozenset("much many long old far big tall high heavy often wide deep fast".split())


_QUANTITIES = "money number duration length weight volume temperature speed data"
_EXPECTED = {
    "who": "name text",
    "whose": "name text",
    "where": "name text address number link",
    "when": "day clock number duration",
    "what time": "clock number",
    "what day": "day",
    "why": "text",
    "how old": "number duration",
    "how many": _QUANTITIES.removeprefix("money"),
    "how much": _QUANTITIES,
    "how long": "duration length number day clock",
    "how far": "length duration",
    "how heavy": "weight",
    "how fast": "speed",
    **dict.fromkeys(("how tall", "how high", "how wide", "how deep"), "length number"),
}


class Term(NamedTuple):
    word: Word
    role: str  # the word's tag, or "owner", "focus", "general" or "modifier"
    governor: str
    is_owner: bool


class Question(NamedTuple):
    terms: list[Term]
    form: str  # "who", "how much" and so on; "blank" for a statement to finish
    gap: str  # where the answer stands: as the subject, or under a preposition
    tense: str
    is_asked: bool  # and not stated

    @property
    def wants_value(self) -> bool:
        """Unlike "how are you?" and "do you like dogs?"."""
        is_about = any(term.word.tag in CONTENT for term in self.terms)
        is_about |= bool(self.terms and self.expected) and self.form != "why"
        return self.is_asked and is_about and self.form not in ("how", "whether")

    def is_new(self, atoms: Container[str]) -> bool:
        """Whether it is a statement of something else: most drafts restate no fact."""
        known = [term for term in self.terms if term.word.atom in atoms]
        restates = len(known) + 1 >= len(self.terms) and any(t.word.tag in CONTENT for t in known)
        return self.form == "blank" and not restates

    @property
    def expected(self) -> list[str]:
        """The families of value that could answer it, if its form says."""
        return _EXPECTED.get(self.form, "").split()


def read_question(
    text: str, speaker: str, referent: Callable[[str], tuple[str, ...]], is_blank: bool = False
) -> Question:
    said = list(sentences(read_words(text[-LONGEST_QUESTION:], speaker)))
    asking = [] if is_blank else [at for at, words in enumerate(said) if _asks(words)]
    if is_blank:
        words = said[-1][clauses(said[-1])[-1].first :] if said else []
        words = [] if words and words[-1].tag == "stop" else words
    else:
        words = _asked(said, asking[-1] if asking else len(said) - 1) if said else []
    said_in_full = words
    words = _without_preamble(words[-LONGEST_CLAUSE:])
    wh = next((at for at, word in enumerate(words) if word.tag == "wh"), None)
    terms: dict[str, Term] = {}
    for at, word in enumerate(words):
        role = _role(words, at, wh)
        if word.tag == "it" and (word.text != "it" or not any(each.atom for each in words)):
            is_bound = any(term.role in ("name", "owner") for term in terms.values())
            for atom in () if is_bound else referent(word.text):
                meant = word._replace(text=atom, atom=atom)
                terms.setdefault(atom, Term(meant, "word", "start", False))
        elif word.atom and role:
            terms.setdefault(word.atom, Term(word, role, governor(words, at), is_owner(words, at)))
    form = "blank" if is_blank else _form(words, wh)
    if form == "bare" and words == said_in_full and words and words[0].tag in ("be", "aux"):
        form = "whether"
        if len(terms) > 1 and [*terms.values()][-1].role == "number":
            form, _ = "bare", terms.popitem()  # "is my PIN 1234?" asks for the PIN
    tense = "past" if any(word.text in ("was", "were", "did") for word in words) else "now"
    gap = _gap(words, None if is_blank else wh)
    return Question(list(terms.values())[:_MOST_TERMS], form, gap, tense, bool(asking))


def _asks(words: list[Word]) -> bool:
    return any(clause.mood == "asks" for clause in clauses(words))


def _asked(said: list[list[Word]], at: int) -> list[Word]:
    """The asking part of a sentence; with the one before, if it leans on that."""
    words = said[at]
    wh = next((n for n, word in enumerate(words) if word.tag == "wh"), 0)
    commas = [n for n in range(wh) if words[n].text in ",;:—-"]
    for first in (*commas[-1:], 0):
        rest = _without_preamble(words[first:])
        is_bare = not any(word.tag in CONTENT and word.atom not in _GENERAL for word in rest)
        is_fronted = first and words[0].tag == "prep"
        if not (is_bare or is_fronted or any(word.tag == "it" for word in rest)):
            return words[first:]
    return [*said[at - 1], *words] if at else words


def _without_preamble(words: list[Word]) -> list[Word]:
    line = " ".join(word.text.replace(" ", "_") for word in words)
    dropped: set[int] = set()
    for match in _PREAMBLE.finditer(line):
        first = line.count(" ", 0, match.start())
        dropped.update(range(first, first + match[0].count(" ") + 1))
    return [word for at, word in enumerate(words) if at not in dropped]


def _role(words: list[Word], at: int, wh: int | None) -> str | None:
    word = words[at]
    if word.tag in PEOPLE:
        return "owner me" if is_owner(words, at) else "me"
    if wh is not None and at == wh + 1 and words[wh].text == "how":
        return None if word.text in ("much", "many") else "measure"
    if word.atom in _GENERAL and not word.is_capital:
        return "general"
    if word.tag in ("name", "number"):
        return word.tag
    if is_owner(words, at):
        return "owner"
    is_asked_for = wh is not None and words[wh].text in ("what", "which", "how") and at > wh
    if is_asked_for and all(each.tag in ("word", "verb") for each in words[(wh or 0) + 1 : at]):
        return "focus"
    following = words[at + 1] if at + 1 < len(words) else None
    if word.tag == "word" and following and following.tag == "word":
        return "word" if following.atom in _GENERAL else "modifier"
    return word.tag


def _form(words: list[Word], wh: int | None) -> str:
    if wh is None:
        return "bare"
    form = words[wh].text.removesuffix("s").replace("whom", "who").replace("which", "what")
    following = words[wh + 1].text if wh + 1 < len(words) else ""
    if form == "how" and following in _MEASURES:
        return f"how {following}"
    return f"what {following}" if form == "what" and following in ("time", "day") else form


def _gap(words: list[Word], wh: int | None) -> str:
    core = [word for word in words if word.tag not in ("stop", "aside", "the")]
    if core and (core[-1].tag == "prep" or wh is None):
        return core[-1].text if core[-1].tag in ("prep", "mark") else core[-1].tag
    if wh is None:
        return "none"
    if wh and words[wh - 1].tag == "prep":
        return words[wh - 1].text
    following = next((word for word in words[wh + 1 :] if word.tag != "word"), None)
    return following.tag if following else "none"
