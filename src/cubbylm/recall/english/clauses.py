"""Cut a message into sentences, and a sentence into clauses that each say one thing."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from cubbylm.recall import english
from cubbylm.recall.english.values import Span, family_of, shape_of
from cubbylm.recall.english.words import CONTENT, PEOPLE, Word, core_of

LONGEST_CLAUSE = 40  # words and marks
LONGEST_SENTENCE = 160
_SEPARATORS = frozenset(",;—–-(|•")
_VERBAL = frozenset({"be", "have", "aux", "verb", "not"})
_ASKING = frozenset({"remind", "tell", "know", "ask", "asked", "idea"})
_REQUEST = re.compile(
    r"(?:remind|tell|give|show) (?:me|us) (?!to\b|that\b)|i forg[oe]t (?!to\b)"
    r"|(?:provide|confirm|enter|share|send|state|verify|(?:i|we) (?:'ll |will )?need) (?:me )?your "
)
_DOUBT = re.compile(r"\b(?:wonder|whether|(?:ask|sure|know|check)\w* (?:me |us )?if\b)")
_SUPPOSED = re.compile(r"^(?:suppose|imagine|pretend|i wish|if|i (?:thought|assumed)) ")
_INVERTED = (["aux"], ["be"], ["have"])
_RETRACTIONS = ("sorry", "oops", "no", "wait")  # "my order is 12, sorry, 21"
_DUMMIES = ("there", "here", "both", "all", "now", "mostly")
_UNASKING = ("'s", "will", "be", "been", "being")
_HEDGE = re.compile(r"(?:n'?t|not|never) forget|\b(?:un)?till?\b")  # these affirm


class Clause(NamedTuple):
    first: int
    end: int
    mood: str  # "states", "asks" or "denies"


def sentences(words: list[Word]) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    for word in words:
        if sentence or word.tag != "stop":
            sentence.append(word)
        if sentence and (word.tag == "stop" or len(sentence) == LONGEST_SENTENCE):
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def clauses(words: list[Word]) -> list[Clause]:
    """Of one sentence. A piece that cannot stand alone stays with its neighbour."""
    spans: list[Span] = []
    for first, end in _pieces(words):
        if spans and end - spans[-1][0] <= LONGEST_CLAUSE:
            before, piece = words[spans[-1][0] : first], words[first:end]
            if not _stands_apart(before, piece, is_listing=len(spans) > 1):
                first = spans.pop()[0]
        spans.append((first, end))
    found = [part for first, end in spans for part in _judged(words, first, end)]
    if words[-1].text in "?？" and all(clause.mood != "asks" for clause in found):
        # "My order is 12, can you check it?" asks from its verb; "my order is 12?" all through.
        inverted = (c for c in found if _tags(core_of(words[c.first : c.end]))[:1] in _INVERTED)
        start = next(inverted, found[0]).first
        return [c._replace(mood="asks") if c.first >= start else c for c in found]
    # "Is Ana's 47 and Ben's 52?" asks throughout.
    asked = itertools.accumulate((clause.mood == "asks" for clause in found), max)
    return [
        clause._replace(mood="asks") if is_asked and words[-1].text == "?" else clause
        for clause, is_asked in zip(found, asked, strict=True)
    ]


def _judged(words: list[Word], first: int, end: int) -> list[Clause]:
    """ "My order ZX-48213 hasn't come" denies one thing, and states another."""
    mood, tags = _mood(words[first:end]), _tags(words[first:end])
    if mood == "denies" and "number" in tags:
        at = tags.index("number")
        owned = core_of(words[first : first + at])
        is_label = len(owned) > 1 and owned[0].text in ("my", "our") and not _has_predicate(owned)
        if is_label and tags[at - 1] == "word" and _has_predicate(words[first + at + 1 : end][:1]):
            return [Clause(first, first + at + 1, "states"), Clause(first + at + 1, end, mood)]
    return [Clause(first, end, mood)]


def _tags(words: list[Word]) -> list[str]:
    return [word.tag for word in words]


def _pieces(words: list[Word]) -> Iterator[Span]:
    """Cut before every word that could open a clause."""
    first = 0
    for at in range(1, len(words)):
        word, since = words[at], words[first:at]
        is_joint = word.tag in ("and", "but") or word.text in _SEPARATORS
        if word.text == "if" and _DOUBT.search(" ".join(each.text for each in (*since[-2:], word))):
            continue
        is_retort = _rejects(words[at : at + 2]) and words[at - 1].tag in CONTENT
        is_cut = is_joint or is_retort or _runs_on(words, first, at)
        if (is_cut and not word.is_quoted) or len(since) == LONGEST_CLAUSE:
            yield first, at
            first = at
    yield first, len(words)


def _rejects(words: list[Word]) -> bool:
    """As in "52, not 47" and "52 instead of 47"."""
    texts = tuple(word.text for word in core_of(words)[:2])
    return texts[:1] == ("not",) or texts in (("rather", "than"), ("instead", "of"))


def _runs_on(words: list[Word], first: int, at: int) -> bool:
    """Whether a second statement starts here, with no mark to show it."""
    word, before = words[at], words[at - 1]
    if before.tag not in CONTENT or not _has_predicate(words[first : at - 1]):
        return False
    if word.text in ("can", "could", "will", "would") and _tags(words[at + 1 : at + 2]) == ["you"]:
        return "wh" not in _tags(words[first:at])
    ahead = list(itertools.takewhile(_is_nominal, words[at : at + 6]))
    following = words[at + len(ahead)] if at + len(ahead) < len(words) else None
    if not ahead or following is None or not (following.tag in _VERBAL or following.text in ":="):
        return False
    if word.tag in ("the", "me", "you", "it"):
        return before.tag != "verb"
    ends_value = before.tag == "number" or family_of(shape_of(before.text, before.tag)) == "day"
    starts_owner = word.tag == "name" and len(ahead) > 1 and ahead[1].tag == "'s"
    is_plain = shape_of(word.text, word.tag) in ("word", "name", "person")
    return (starts_owner and before.tag != "name") or (
        ends_value and is_plain and (following.tag != "verb" or word.tag == "name")
    )


def _is_nominal(word: Word) -> bool:
    return word.tag in ("the", "me", "you", "it", "word", "name", "'s")


def _has_predicate(words: list[Word]) -> bool:
    return any(word.tag in _VERBAL or word.text in ":=" for word in words)


def _stands_apart(before: list[Word], piece: list[Word], is_listing: bool) -> bool:
    opener = piece[0]
    core = core_of(piece)
    if not core or not any(word.atom or word.tag == "it" for word in before):
        return False
    if opener.text == "," and before[-1].text in _RETRACTIONS and _has_predicate(before):
        return True
    if opener.text == ";" or _rejects(piece) or (_rejects(before) and opener.tag != "and"):
        return True
    verbs = [word for word in piece if _has_predicate([word])]
    if opener.text == "so" or core[0].tag == "wh":
        return True
    if not (is_listing or _has_predicate(before)):  # "Ana and Ben ...", "For art, ..."
        has_number = any(word.tag == "number" for word in before[1:])
        return _repeats(before, core, opener) if not verbs else has_number and opener.tag != "and"
    # "Rice and bin bags", "... and pay 40": a word that could be a verb does not make a clause.
    is_noun = len(core) < 3 and all(
        word.tag == "verb" and (word is core[-1] or word.text == word.atom) for word in verbs
    )
    return len(core) > 1 if verbs and not is_noun else _repeats(before, core, opener)


def _repeats(before: list[Word], core: list[Word], opener: Word) -> bool:
    """Whether a piece with no verb follows the pattern before it: "Ana is in 4 and Ben in 7"."""
    earlier = [word for word in before if word.tag in CONTENT]
    head = next((at for at, word in enumerate(core) if word.atom), len(core))
    if not earlier or head + 1 >= len(core) or core[0].tag == "prep":
        return False
    rest = core[head + 1 :]
    prepositions = {word.text for word in before if word.tag == "prep"} - {"of"}
    if core[0].tag == "number":  # "48 in the barn and 35 in the yard"
        is_counted = any(word.tag == "number" for word in before) and before[-1].tag != "number"
        return is_counted and any(word.text in prepositions for word in rest)
    if (
        any(word.text in prepositions or word.tag == "the" for word in rest)
        and rest[0].text != "of"
    ):
        return True
    families = [family_of(shape_of(word.text, word.tag)) for word in (*earlier[-2:], core[head])]
    values = {family_of(shape_of(word.text, word.tag)) for word in rest} - {"word", "name", "verb"}
    if families[-1] == "day":  # "Monday, June 3" is one date
        return not values and shape_of(earlier[-2:][0].text, "word") == "day"
    is_address = earlier[-1].tag == "name" and opener.tag != "and" and families[-2] != "day"
    has_number = any(word.tag == "number" for word in earlier[1:])
    is_numbered = has_number and any(word.tag == "number" for word in rest)
    return not is_address and (is_numbered or not values.isdisjoint(families[:-1]))


def _mood(words: list[Word]) -> str:
    core, is_joined = core_of(words), words[0].tag in ("and", "mark")
    line = " ".join(word.text for word in words)
    is_doubted = _DOUBT.search(line) or _SUPPOSED.search(line)
    if is_doubted or (len(core) > 1 and _asks(core, is_joined) and not is_existential(words)):
        return "asks"
    is_denied = (
        _rejects(words)
        or line.startswith(("forget my ", "please forget "))
        or any(word.tag == "not" for word in words)
        or any(word.text == "nobody" and (word is core[0] or not word.is_capital) for word in core)
        or any(
            (word.text, after.text) in (("no", "longer"), ("no", "idea"))
            for word, after in itertools.pairwise(words)
        )
    )
    return "denies" if is_denied and not _HEDGE.search(line) else "states"


def is_existential(words: list[Word]) -> bool:
    """ "There are 9 hens" has its verb first, as a question does, and names its slot last."""
    opening = itertools.takewhile(lambda word: word.tag in ("and", "but", "mark", "aside"), words)
    *_, subject = "", *(word.text for word in opening)
    core = core_of(words)
    return subject in _DUMMIES and bool(core) and core[0].tag in ("be", "aux")


def _asks(core: list[Word], is_joined: bool) -> bool:
    first, second = core[:2]
    if first.tag == "wh":
        is_relative = is_joined and first.text in ("which", "who", "where", "when")
        has_verb = first.text.endswith("s")  # "wheres my key"
        is_inverted = has_verb or second.tag not in PEOPLE | {"it"} or first.text == "what"
        return is_inverted and not is_relative
    if first.tag in ("be", "aux") and not is_joined and first.text not in _UNASKING:
        return second.tag != "not" and second.tag != "prep"
    opening = " ".join(word.text for word in core[:6])
    if _REQUEST.match(opening):
        return True
    is_indirect = any(word.text in _ASKING for word in core[:4])
    return is_indirect and any(word.tag == "wh" for word in core[1:6])


def is_correction(words: list[Word]) -> bool:
    texts = [word.text for word in words]
    return ("make", "that") in itertools.pairwise(texts) or not english.CHANGES.isdisjoint(
        map(english.stem, texts)
    )
