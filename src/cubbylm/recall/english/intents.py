"""What a message wants of its listener, as far as a reply depends on it."""

import itertools
import re

from cubbylm.recall import english
from cubbylm.recall.english.questions import read_question
from cubbylm.recall.english.values import shape_of
from cubbylm.recall.english.words import CONTENT, core_of, read_words

DO_NOT_KNOW, NOTED, CANNOT_ACT = "I don't know.", "Noted.", "I can't do that."
NOTHING_TO_ADD = "Okay."
_PLEASANTRIES = re.compile(
    r"""(?ix)(?:\W*(?:hi|hello|hey|hiya|thanks?|thank\ you|cheers|bye|goodbye|there|so|very|much
    | a\ lot|again|too|and|you|ok|okay|great|cool|nice|good\ (?:morning|afternoon|evening|night)
    | see\ you(?:\ later)?|how\ are\ (?:you|u)(?:\ doing)?(?:\ today)?|how(?:['’]?s|\ is)\ it\ going
    | what['’]?s\ up|nice\ to\ meet\ you|have\ a\ \w+\ day|for\ (?:your|the)\ help)\b){1,12}+\W*"""
)
_POLITELY = re.compile(
    r"(?i)(?:^|[.!?,]\s)\W*(?:(?:can|could|would|will) (?:you|u)|please"
    r"|i(?:['’]d like| want| need) you to)(?: please)? (\w+)"
)
_ONLY_TALK = english.stems("tell remind remember recall know say repeat give show note")
_CLAIMS = re.compile(
    r"(?i)\b(?:yes|yeah|yep|no|nope|sure|certainly|absolutely|of course|done|correct|right|know"
    r"|i have|i['’]ve|i will|i['’]ll|has been|have been|was|confirm\w*|booked|success\w*)\b"
)
_PLACING = ("in", "from", "at", "near", "named", "called")


def is_small_talk(message: str) -> bool:
    return _PLEASANTRIES.fullmatch(message) is not None


def is_question(message: str) -> bool:
    return read_question(message, "user", lambda _: ()).is_asked


def asks_to_act(message: str) -> bool:
    """ "Please erase my number" and "book it" do; "remind me of my number" does not."""
    end = message[-2_000:]
    if polite := _POLITELY.search(end):
        return english.stem(polite[1].lower()) not in _ONLY_TALK
    words = core_of(read_words(end, "user"))
    is_order = len(words) > 1 and words[0].tag == "verb" and words[1].tag in ("the", "me", "it")
    return is_order and not words[0].text.endswith("ed") and words[0].atom not in _ONLY_TALK


def claims_something(reply: str) -> bool:
    """The model has no way to know that a yes, a number, a name or a place of its own is true."""
    words = read_words(reply, "assistant")
    is_placed = any(a.text in _PLACING and b.tag in CONTENT for a, b in itertools.pairwise(words))
    return (
        is_placed
        or bool(_CLAIMS.search(reply))
        or any(
            shape_of(word.text, word.tag) not in ("word", "verb", "name", word.tag)
            or word.tag == "number"
            or (word.tag == "name" and (at > 0 or bool(english.KINDS.get(word.text))))
            for at, word in enumerate(words)
            if word.text not in english.DAYS
        )
    )
