"""Read a question, or the start of a statement, as the words that an answer must account for."""

import re
from collections.abc import Callable
from typing import NamedTuple

from cubbylm.recall import english
from cubbylm.recall.english.clauses import LONGEST_CLAUSE, clauses, sentences
from cubbylm.recall.english.words import CONTENT, PEOPLE, Word, read_words

LONGEST_QUESTION = 2_000  # characters; of a longer message, the end is read
MOST_TERMS = 10
OWNER = 1
# Talk about the asking, which says nothing of what is asked.
_PREAMBLE = re.compile(
    r"""\b(?:(?:can|could|would|will|do|did)\ (?:you|u)\ (?:please\ |still\ |happen\ to\ )?
        (?:remind|tell|remember|recall|know|confirm|repeat|check)(?:\ me|\ us)?
    | (?:remind|tell|give|show|read|gimme)\ (?:me|us)(?:\ back)? | (?:you\ )?(?:remember|recall)
    | (?:did\ )?(?:i|we|you)\ (?:say|said|tell\ you|told\ you|mention|mentioned)
      (?=.*\ (?:i|my|you|your)\b)
    | say | said | mention | mentioned | ^name(?=\ (?:the|a|one|my|your))
    | i\ (?:\S+\ ){0,2}(?:forget|forgot|forgotten|forgetting|remember|wonder|recall)
    | i\ (?:need|want)(?:\ to\ know)?(?=\ (?:the|my|wh|how)) | let\ me\ know | any\ idea
    | quick(?:\ question|\ one|\ check) | one\ more\ time | right\ now | these\ days
    | at\ the\ moment | in\ the\ end | (?:end|ended)\ up | by\ the\ way | hang\ on
    | (?:kind|sort|type)\ of | supposed | current | latest)\b""",
    re.VERBOSE,
)
GENERAL = english.stems("number name call time day date go take use put need like come way")
_MEASURES = frozenset("much many long old far big tall high heavy often wide deep fast".split())
_CHUNK = re.compile(r"\S+\s+")
_COPULAS = frozenset("is are was were called".split())
_LINKS = {f"{verb} {word}" for verb in _COPULAS for word in "at in on the a an now".split()}


class Question(NamedTuple):
    words: list[Word]
    terms: list[Word]  # its content words
    head: int  # the place among them of the one that says what is wanted; -1 for none
    party: str  # the atom of its first "I" or "you"
    asker: str
    form: str  # "who", "how much" and so on; "blank" for a statement to finish
    opening: str  # the word after those that ask
    is_asked: bool  # and not stated

    @property
    def is_about_past(self) -> bool:
        return any(word.text in ("was", "were", "did", "used", "before") for word in self.words)

    @property
    def asks_how_to(self) -> bool:
        return self.form == "how" and self.opening in ("do", "can", "should") and bool(self.party)


def read_question(
    text: str,
    speaker: str,
    referent: Callable[[str], tuple[str, ...]],
    is_blank: bool = False,
    listener: str = "",
) -> Question:
    said = list(sentences(read_words(text[-LONGEST_QUESTION:], speaker, listener)))
    asking = [] if is_blank else [at for at, words in enumerate(said) if _asks(words)]
    if is_blank:
        words = said[-1][clauses(said[-1])[-1].first :] if said else []
        words = [] if words and words[-1].tag == "stop" else words
    else:
        words = _asked(said, asking[-1] if asking else len(said) - 1) if said else []
    words = [word for word in _without_preamble(words[-LONGEST_CLAUSE:]) if word.tag != "stop"]
    wh = next((at for at, word in enumerate(words) if word.tag == "wh" and not is_blank), -1)
    form = "blank" if is_blank else _form(words, wh)
    after = wh + len(form.split())

    terms: dict[str, Word] = {}
    for at, word in enumerate(words):
        if word.tag in CONTENT and not (at == wh + 1 and word.text in ("much", "many")):
            terms.setdefault(word.atom, word)
        elif word.tag == "it" and not any(each.tag in ("name", "'s") for each in words):
            for atom in referent(word.text) if word.text != "it" or not terms else ():
                terms.setdefault(atom, word._replace(text=atom, tag="word", atom=atom))
    kept = [word for atom, word in terms.items() if atom[0] != "@"][:MOST_TERMS]
    head = _head(words, after if wh >= 0 else -1)
    party = next((word.atom for word in words if word.tag in PEOPLE), "")
    opening = next((word.text for word in words[after:] if word.tag not in CONTENT), "")
    place = next((at for at, word in enumerate(kept) if word.atom == head), -1)
    return Question(words, kept, place, party, speaker, form, opening, bool(asking))


def role_of(term: Word, question: Question) -> int:
    """OWNER, or a number for a name, the head, a noun before another, a verb, or any other term."""
    words = question.words
    at = next((at for at, word in enumerate(words) if word.start == term.start), len(words))
    following = words[at + 1].tag if at + 1 < len(words) else ""
    is_head = question.head >= 0 and term == question.terms[question.head]
    tests = following == "'s", term.tag == "name", is_head, following == "word", term.tag == "verb"
    return 1 + [*tests, True].index(True)


def blanks_in(text: str, start: int, leads: set[str]) -> list[int]:
    """Where a value could begin: after "is" or a colon, or after one of the pairs of words."""
    starts: list[int] = []
    before = ""
    for chunk in _CHUNK.finditer(text, start):
        word = chunk[0].rstrip().lower()
        pair, before = f"{before} {word}", word
        if word[-1] in "?!":
            starts.clear()
        elif word in _COPULAS or word[-1] in ":=" or pair in _LINKS or pair in leads:
            starts.append(chunk.end())
    return starts


def _asks(words: list[Word]) -> bool:
    return any(clause.mood == "asks" for clause in clauses(words))


def _asked(said: list[list[Word]], at: int) -> list[Word]:
    """The asking part of a sentence; with the one before, if it leans on that."""
    words = said[at]
    wh = next((n for n, word in enumerate(words) if word.tag == "wh"), 0)
    commas = [n for n in range(wh) if words[n].text in ",;:—-"]
    for first in (*commas[-1:], 0):
        rest = _without_preamble(words[first:])
        is_bare = not any(word.tag in CONTENT and word.atom not in GENERAL for word in rest)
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


def _form(words: list[Word], wh: int) -> str:
    if wh < 0:
        return "whether" if words and words[0].tag in ("be", "aux") else "bare"
    form = words[wh].text.removesuffix("s").replace("whom", "who").replace("which", "what")
    following = words[wh + 1].text if wh + 1 < len(words) else ""
    if form == "how" and following in _MEASURES:
        return f"how {following}"
    return f"what {following}" if form == "what" and following in ("time", "day") else form


def _head(words: list[Word], after: int) -> str:
    """ "Which city", "my favourite book", "where do I live": the last word of the first phrase."""
    phrase: list[Word] = []
    for word in words[max(after, 0) :]:
        if word.tag == "'s":
            phrase.clear()
        if word.tag in CONTENT:
            phrase.append(word)
        elif phrase and after >= 0:
            break
    nouns = [word for word in phrase if word.tag != "verb" or word is phrase[0]]
    is_named = 0 <= after < len(words) and words[after].tag in CONTENT
    return (nouns if is_named else phrase)[-1].atom if phrase else ""
