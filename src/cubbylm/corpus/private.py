"""Find the values that only one conversation holds, so that training can leave them out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from cubbylm.corpus.documents import Parsed

# Up to this many conversations that open alike may be one, exported again as it grew.
_COPIES = 4
# With this many conversations, a plain word can be a value too: a surname, or a password.
_CROWD = 500
# A sheet with no groups gives one conversation as lone messages. This many may repeat its value.
_ROWS = 5
_LONGEST_PHRASE = 6

_EDGES = "\"'`“”‘’«»()[]{}<>.,;:!?*…-–—"
_CHUNK = re.compile(r"\S+")
_CODED = re.compile(r"\d|[@_#$%^&*+=!~|\\]|[a-z][A-Z]|[A-Z]{5}|\w[./]\w\w")
_DIGIT = re.compile(r"\d")
_SECRETS = frozenset(
    """password passwords passwd passphrase passcode pw pwd pin code key token secret username
    login handle id reference address maiden surname password's password’s""".split()
)
_INTRODUCERS = frozenset({"is", "was", "to", "be", "=", "", "it's", "its"})
_CUES = (":", "'s", "’s")
_STREETS = frozenset(
    """street st road rd avenue ave lane ln drive dr way court close place boulevard blvd grove
    terrace crescent gardens square hill row walk mews parkway highway circle trail""".split()
)


Holders = dict[str, tuple[int, ...]]
"""By value: a hash of its conversation's opening, then each copy's identity; empty if shared."""


class PrivateWords:
    """For each conversation of a corpus, the words of the values that it alone holds."""

    def __init__(self, documents: Iterable[Parsed]) -> None:
        # A word that is a value in one place may be plain in another: "the code is wrong".
        holders: Holders = {}
        plain_holders: Holders = {}
        lone_values: set[str] = set()
        lone_words: Counter[str] = Counter()
        chats = 0
        for document in documents:
            if not (document.is_chat and document.messages):
                continue
            chats += 1
            values, echoed, words = _read(document)
            if len(document.messages) == 1:
                lone_values.update(*map(str.split, values))
                lone_words.update(words)
            plain_holders |= dict.fromkeys(words - echoed, ())
            _hold(holders, values, document)
            _hold(plain_holders, echoed, document)
        self._scattered = {word for word in lone_values if lone_words[word] <= _ROWS}
        self._words: dict[int, set[str]] = defaultdict(set)
        for held in (holders, plain_holders) if chats >= _CROWD else (holders,):
            for value, holding in held.items():
                for identity in holding[1:]:
                    self._words[identity].update(value.split())

    def spans(self, document: Parsed) -> dict[int, list[tuple[int, int]]]:
        """Where the private words stand, by the number of each message that has any."""
        if not document.is_chat:
            return {}
        own = self._words.get(_identity(document), set())
        if len(document.messages) == 1:
            own = own | self._scattered.intersection(map(_bare, document.messages[0][1].split()))
        found = (list(_spans(content, own)) for _, content in document.messages if own)
        return {number: spans for number, spans in enumerate(found) if spans}


def _identity(document: Parsed) -> int:
    return hash(tuple(document.messages))


def _hold(holders: Holders, values: set[str], document: Parsed) -> None:
    opening, identity = hash(document.messages[0]), _identity(document)
    for value in values:
        holding = holders.get(value, (opening,))
        is_copy = holding[:1] == (opening,) and len(holding) <= _COPIES
        holders[value] = (*holding, identity) if is_copy else ()


def _bare(chunk: str) -> str:
    return chunk.strip(_EDGES).lower()


def _spans(content: str, words: set[str]) -> Iterator[tuple[int, int]]:
    if words.isdisjoint(map(_bare, content.split())):
        return
    for chunk in _CHUNK.finditer(content):
        if _bare(chunk[0]) in words:
            yield chunk.start(), chunk.start() + len(chunk[0].rstrip(".,;:?"))


def _read(document: Parsed) -> tuple[set[str], set[str], set[str]]:
    """Its values; the words that its user brought up and someone repeated; and all its words."""
    values: set[str] = set()
    echoed: set[str] = set()
    from_user: set[str] = set()
    seen: set[str] = set()
    asker = None  # who named a secret, until someone else speaks
    for role, content in document.messages:
        chunks = content.split()
        words = [chunk.strip(_EDGES).lower() for chunk in chunks]
        echoed |= from_user.intersection(words)
        if role == "user":
            from_user |= set(words) - seen
        seen.update(words)
        if asker not in (None, role):
            asker = None
            values.update([" ".join(words)] * (len(words) <= _LONGEST_PHRASE))
        if not _SECRETS.isdisjoint(words):
            asker = role if role != "user" or "?" in content else None
            values.update(_introduced(chunks, words))
        if _CODED.search(content.rstrip("!")):
            values.update(_coded(chunks, words))
    return values, echoed, seen


def _coded(chunks: list[str], words: list[str]) -> Iterator[str]:
    """Words with digits or symbols; and, whole, a number in groups or a number and its street."""
    run_end = 0
    for at, chunk in enumerate(chunks):
        if chunk.islower() and chunk.isalpha() or not _CODED.search(chunk.strip(_EDGES)):
            continue
        yield words[at]
        if at >= run_end and _DIGIT.search(chunk):
            run_end = at + 1
            while run_end < len(words) and _continues_number(chunks, words, run_end):
                run_end += 1
            street = [n for n in range(run_end, min(at + 5, len(words))) if words[n] in _STREETS]
            yield " ".join(words[at : street[0] + 1 if street else run_end])


def _continues_number(chunks: list[str], words: list[str], at: int) -> bool:
    if chunks[at - 1][-1] in ".,;?!":
        return False
    return not words[at] or chunks[at][0].isupper() or _DIGIT.search(words[at]) is not None


def _introduced(chunks: list[str], words: list[str]) -> Iterator[str]:
    """What follows "my password is" or "code:", to the clause's end; or precedes "is my"."""
    for at, word in enumerate(words):
        if word not in _SECRETS:
            continue
        if words[max(at - 2, 0) : at] == ["is", "my"]:
            yield " ".join(words[max(at - 2 - _LONGEST_PHRASE, 0) : at - 2])
        nearby = range(at, min(at + _LONGEST_PHRASE, len(words)))
        cues = [n for n in nearby if words[n] in _INTRODUCERS or chunks[n].endswith(_CUES)]
        if cues:
            start = end = cues[0] + 1
            while end < min(start + _LONGEST_PHRASE, len(words)):
                end += 1
                if chunks[end - 1][-1] in ".,;?!":
                    break
            yield " ".join(words[start:end])
