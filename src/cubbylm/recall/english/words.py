"""Cut a message into tagged words. A content word's atom is its folded stem."""

import functools
import unicodedata
from typing import NamedTuple

import regex

from cubbylm.corpus.documents import ROLES
from cubbylm.recall import english

_LETTERS = r"[\p{L}\p{M}\p{N}]++"
_WORD = regex.compile(
    rf"""(?:https?://|www\.)\S*[\w/]
    | (?:(?:(?<!\S)[-−+])?\p{{Sc}}|[+#~/]|(?<!\S)(?:--|[-−@.])(?=\w))?+
      (?:\(\d++\)(?:{_LETTERS})?|{_LETTERS})
      (?:(?!(?<=\p{{Ll}}{{2}})[.!]\p{{Lu}}\p{{Ll}}*+(?:[\s,'’]|\.?$))  # a sentence's lost space
         (?:[-–'’._@/\\+&!#$%*^~°]{{1,2}}|(?<=\d)[,:](?=\d)|\?(?=\w*\d)){_LETTERS})*+
      (?:[%°\p{{Sc}}#]|(?<=\d)\ €(?!\ ?\d)|\+{{1,2}}(?!\S))?
    | \n | \S""",
    regex.VERBOSE,
)
_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|m|re|ve|ll|d))\Z")
_QUOTATION = regex.compile(
    r"""(?<!\w)(?:"[^"\n]{1,120}"|“[^”\n]{1,120}”|`[^`\n]{1,120}`|['‘]\w[^\n]{0,60}?['’])(?!\w)"""
)
_SECRET_TAIL = regex.compile(r"[!*$]+")
_ACCENTS = regex.compile(r"\p{Mn}|\p{Cf}")
_STOPS = frozenset(".!?\n。！？…")
_LONGEST = 200  # characters; a longer word is no word, and is not stemmed
_SHORT = 1_000  # characters

CONTENT = frozenset({"word", "verb", "name", "number"})
PEOPLE = frozenset({"me", "you"})


class Word(NamedTuple):
    start: int
    end: int
    text: str  # folded
    tag: str  # one of CONTENT, a tag of `english.TAGS`, "'s", "mark" or "stop"
    atom: str  # empty for grammar; for "I" and "you", the role that they stand for
    is_capital: bool
    is_quoted: bool


@functools.lru_cache(1 << 16)
def fold(text: str) -> str:
    """Case, accents and the shape of an apostrophe do not tell words apart."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("’", "'"))).casefold()


@functools.lru_cache(256)
def party(speaker: str) -> str:
    """The atom of "I" in this speaker's mouth. For a name, it is the atom of its first word."""
    if speaker in ROLES:
        return "@" + speaker
    named = (word.atom for word in read_words(speaker, "user") if word.tag in CONTENT)
    return next(named, "@" + fold(speaker))


def read_words(text: str, speaker: str, listener: str = "") -> list[Word]:
    """The list is shared, so leave it as it is."""
    listener = listener or ("user" if speaker == "assistant" else "assistant")
    return (_read_short if len(text) <= _SHORT else _read)(text, speaker, listener)


def _read(text: str, speaker: str, listener: str) -> list[Word]:
    # An emoji's variation selector, alone, folds to nothing.
    folded = {span: word for span in _spans(text) if (word := fold(text[slice(*span)][:_LONGEST]))}
    spans, texts = list(folded), list(folded.values())
    is_cased = not text.isupper()
    quotes = [match.span() for match in _QUOTATION.finditer(text)][::-1]
    words: list[Word] = []
    for at, (start, end) in enumerate(spans):
        before = words[-1] if words else None
        after = texts[at + 1] if at + 1 < len(texts) else ""
        is_capital = is_cased and text[start].isupper()
        tag = _tag(texts[at], is_capital, before, after)
        if tag == "word" and _follows_label(words[-2:]) and _is_finite(texts[at], after):
            tag = "verb"
        while quotes and quotes[-1][1] <= start:
            quotes.pop()
        is_quoted = bool(quotes) and quotes[-1][0] < start < quotes[-1][1] - 1
        if is_quoted and tag not in CONTENT:  # a quotation's grammar is not the sentence's
            tag = "word" if texts[at][-1].isalpha() else "mark"
        atom = english.stem(texts[at].lstrip("#")) if tag in CONTENT else ""
        atom = "job" if texts[max(at - 1, 0) : at + 1] == ["a", "living"] else atom
        atom = party(speaker if tag == "me" else listener) if tag in PEOPLE else atom
        if speaker == "system" and texts[at] == "user":  # a profile, in a prompt
            tag, atom = "me", "@user"
        words.append(Word(start, end, texts[at], tag, atom, is_capital, is_quoted))
    return words


_read_short = functools.lru_cache(64)(_read)


def _spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    names_password = "pass" in text.lower()
    for match in _WORD.finditer(text.replace("ʼ", "'")):
        start, end = match.span()
        if spans and start < spans[-1][1]:
            continue
        if clitic := not match[0].isalnum() and _CLITIC.search(match[0]):
            spans += [(start, start + clitic.start()), (start + clitic.start(), end)]
        elif match[0].lower().endswith(("a.m", "p.m")) and text.startswith(".", end):
            spans.append((start, end + 1))
        elif names_password and (tail := _SECRET_TAIL.match(text, end)):
            is_exclaimed = match[0].isalpha() and not text.startswith(".", tail.end())
            spans.append((start, end if is_exclaimed else tail.end()))
        else:
            spans.append((start, end))
    return spans


def _tag(text: str, is_capital: bool, before: Word | None, after: str) -> str:
    previous = before.tag if before else "stop"
    if text in _STOPS:
        return "mark" if text == "." and before and _is_shortened(before, after) else "stop"
    if text == "n't" and previous == "name":  # in a title
        return "name"
    if text == "'s":
        is_owned = previous in CONTENT or (before is not None and before.text == "user")
        is_verb = not is_owned or english.TAGS.get(after) in ("the", "prep", "have")
        return "be" if is_verb or after in ("called", "not") else "'s"
    if text == "'" and before and before.text.endswith("s") and after.isalpha():
        return "'s"
    if text in english.NUMBERS or any(map(str.isdigit, text)):
        return "number" if text != "one" or previous not in ("the", "word", "wh") else "aside"

    opens = previous == "stop" or (before is not None and before.text in ':"“')
    if (tag := english.TAGS.get(text)) and (previous, text) != ("number", "am"):
        is_titled = is_capital and previous not in ("stop", "mark") and text[:2] not in ("i", "i'")
        is_named = is_titled and (tag != "aside" or previous == "name") and text != "im"
        is_named |= tag == "aux" and (after == "'s" or english.TAGS.get(after) in ("be", "have"))
        is_named |= text in ("a", "may") and (after in _STOPS or after in ("", ","))
        is_named |= text == "may" and (previous in ("prep", "number") or after[:1].isdigit())
        return "name" if is_named and after not in ("be", "have") else tag
    if not any(map(str.isalpha, text)):
        return "mark"

    is_verb = english.stem(text) in english.VERBS or (len(text) > 5 and text.endswith("ed"))
    kinds = english.KINDS.get(text, ())
    is_first_name = ("male" in kinds or "female" in kinds) and "relative" not in kinds
    if (is_capital and not opens) or (is_first_name and (is_capital or not is_verb)):
        return "name"
    follows_owner = before and (before.text in english.POSSESSIVES or previous in ("the", "'s"))
    is_object = before and previous in ("prep", "number", "verb") and before.text != "to"
    is_subject = english.TAGS.get(after) == "be" or after in ("'s", ":")
    if is_verb and not (follows_owner or is_object or is_subject):
        return "verb"
    return "name" if is_capital and not is_verb and not kinds else "word"


def _follows_label(before: list[Word]) -> bool:
    """A number after a noun names a thing ("stage 5 starts"); elsewhere it counts ("5 starts")."""
    return len(before) == 2 and before[0].tag in ("word", "name") and before[1].tag == "number"


def _is_finite(text: str, after: str) -> bool:
    has_object = english.TAGS.get(after) in ("prep", "the") or after[:1].isdigit()
    return has_object and text not in english.KINDS and english.stem(text) in english.VERBS


def _is_shortened(word: Word, after: str) -> bool:
    if word.text in english.BEFORE_NUMBERS:
        return after[:1].isdigit() or after in ("apt", "suite", "box")
    return word.text in english.ABBREVIATIONS or _is_initial(word, after)


def _is_initial(word: Word, after: str) -> bool:
    """As in "J. K. Okafor" and "310 W. Juniper Ave", but not in "Hall B. The lift is broken"."""
    is_plain = after in english.TAGS or english.stem(after) in english.VERBS
    is_name = len(after) == 1 or not (is_plain or after in english.KINDS)
    return word.is_capital and len(word.text) == 1 and is_name and after not in ("a", "i")


def core_of(words: list[Word]) -> list[Word]:
    """Without joints, marks and asides."""
    return [word for word in words if word.tag not in ("and", "but", "mark", "stop", "aside")]


def governor(words: list[Word], at: int) -> str:
    """What the phrase that holds words[at] hangs from: its preposition, a verb, or nothing."""
    for word in reversed(words[max(at - 6, 0) : at]):
        if word.tag == "prep" or word.text in ":=":
            return word.text
        if word.tag in ("verb", "be", "have"):
            return word.tag
        if word.tag in ("aux", "wh", "but", "and", "mark", "stop"):
            break
    return "start"


def is_owner(words: list[Word], at: int) -> bool:
    return words[at].text in english.POSSESSIVES or (
        at + 1 < len(words) and words[at + 1].tag == "'s"
    )
