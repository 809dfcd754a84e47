"""Carry on from a draft: the likeliest next words, or token after token."""

import codecs
import functools
import random
import threading
from collections.abc import Iterator

import numpy as np

from cubbylm.compiled.jit import direct
from cubbylm.parts import Parts
from cubbylm.reader.generation import NONE, next_token
from cubbylm.reader.search import Search, find_words
from cubbylm.reader.state import Cursor
from cubbylm.reader.steps import pushed
from cubbylm.results import Token
from cubbylm.text.drafts import Draft
from cubbylm.text.traits import GLUES, JOINS
from cubbylm.text.vocabulary import MARKS
from cubbylm.text.words import UNSPACED, WORD

CERTAIN = 1 << 32
Chances = dict[tuple[str, int], int]
"""From (word, start) to its chance out of CERTAIN, the likeliest first."""

_SAMPLED_WORDS = 64
_LONGEST_PHRASE = 48  # tokens
_CONFIDENT = CERTAIN // 4
_STOPS = (".", ",", ":")
_find_words, _next_token = direct(find_words), direct(next_token)


def likely_words(parts: Parts, settled: Cursor, draft: Draft, count: int) -> Chances:
    """`settled` stands after the draft's settled text, and is left there."""
    words = _known_words(parts, settled, draft, draft.recased, count)
    if draft.typed.endswith(_STOPS):  # "example." may go on, and "Thanks." may be over
        spaced = _known_words(parts, settled, draft.with_space(), "", count)
        words |= {(" " + word, start - 1): chance for (word, start), chance in spaced.items()}
        return best_words(words, count)
    if draft.typed and not words:  # a new word stays as typed: to finish it would be to invent it
        tokens = tokens_after(parts, settled, draft, "", None, 0)
        phrase = confident_phrase(parts, tokens, "") if UNSPACED.match(draft.typed[-1]) else ""
        word = WORD.match(draft.typed + phrase)
        return {(word[0], draft.start): CERTAIN} if word and word[0].startswith(draft.typed) else {}
    return words


def _known_words(parts: Parts, settled: Cursor, draft: Draft, recased: str, count: int) -> Chances:
    if draft.bridge:
        settled = pushed(parts.reader, settled.copy(), parts.vocabulary.encode_text(draft.bridge))
    loose, start = draft.loose.encode(), draft.start
    typed = np.frombuffer(loose + recased.encode(), np.uint8)
    for wanted in (count, 2 * count + 4):  # again only if some were the same word
        search = _workspace(wanted, threading.get_ident())
        size = _find_words(
            parts.reader, settled, parts.words, search, typed, len(loose), parts.cells()
        )
        # Half a character ends a word, as a space would.
        spelled = search.spelled[:size].tobytes().decode(errors="surrogateescape")
        spellings = spelled.split("\n")[:-1]
        *chances, covered = search.chances.tolist()
        covered = max(covered, sum(chances))
        words: Chances = {}
        for word, chance in zip(map(draft.word, spellings), chances, strict=False):
            if word:
                words[word, start] = words.get((word, start), 0) + chance * CERTAIN // covered or 1
        if len(words) == len(spellings) <= count:  # none was merged, so they are in order
            return words
        if len(words) >= count or len(spellings) < wanted:
            break
    return best_words(words, count)


@functools.lru_cache(64)
def _workspace(wanted: int, _thread: int) -> Search:
    return Search.wanting(wanted)


def best_words(words: Chances, count: int) -> Chances:
    return dict(sorted(words.items(), key=lambda item: -item[1])[:count])


def finish_word(
    parts: Parts, settled: Cursor, draft: Draft, dice: random.Random | None
) -> tuple[str, int]:
    """The rest of the draft's last word, or the next word after a space; and its chance.

    Going on from the draft's own tokens would split that word where the typing happened to stop.
    """
    if not (draft.text and draft.loose) or draft.text.endswith(_STOPS):
        return "", 0
    words = _known_words(parts, settled, draft, "", _SAMPLED_WORDS if dice else 1)
    draw = dice.getrandbits(62) % (sum(words.values()) or 1) if dice else 0
    for (word, _), chance in words.items():
        draw -= chance
        if draw < 0:
            return word[len(draft.typed) :], chance
    return "", 0


def finish_phrase(parts: Parts, settled: Cursor, draft: Draft) -> str:
    """A guess at a word is offered anyway, but a guess at a number is not."""
    lead, chance = finish_word(parts, settled, draft, None)
    if chance < _CONFIDENT and any(map(str.isdigit, lead)):
        return ""
    return confident_phrase(parts, tokens_after(parts, settled, draft, lead, None, 0), lead)


def tokens_after(
    parts: Parts, settled: Cursor, draft: Draft, lead: str, dice: random.Random | None, rivals: int
) -> Iterator[Token]:
    """The tokens that spell `lead`, then the model's own, up to and with a closing mark."""
    reader, spellings = parts.reader, parts.vocabulary.tokens
    unsettled = draft.bridge + draft.loose
    forced = parts.vocabulary.encode_text(unsettled + lead) if draft.text or lead else []
    typed, known = len(unsettled.encode()), 0  # bytes that the draft already shows; whole tokens
    while known < len(forced) and len(spellings[forced[known]]) <= typed:
        typed -= len(spellings[forced[known]])
        known += 1
    cursor = pushed(reader, settled.copy(), forced[:known])
    plan = iter(forced[known:])

    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    best = np.empty(max(rivals, 1), np.int32)
    token = MARKS
    while token >= MARKS:
        draw = dice.getrandbits(62) if dice else NONE
        token = _next_token(reader, cursor, parts.cells(), next(plan, NONE), draw, best)
        letters = (
            spellings[token][typed:] if forced else spellings[token].removeprefix(b" " * typed)
        )
        ranked = [token, *(rival for rival in best[:rivals].tolist() if rival >= 0)]
        votes = [int(cursor.votes[reader.board.seats[each]]) for each in ranked]
        others = list(zip(ranked[1:], votes[1:], strict=True))
        yield Token(token, decoder.decode(letters), votes[0], int(cursor.step["total"]), others)
        typed = 0


def confident_phrase(parts: Parts, tokens: Iterator[Token], lead: str) -> str:
    """The lead or first word, then whole words while they are likely to be right all together."""
    text = sure = ""
    chance = CERTAIN
    for _, token in zip(range(_LONGEST_PHRASE + len(lead.encode())), tokens, strict=False):
        edge = parts.words.spelling.edges[token.id]
        if len(text) >= len(lead):
            chance = chance * token.votes // token.total
            if edge != GLUES and (edge != JOINS or chance < _CONFIDENT):
                sure = text
            if chance < _CONFIDENT and sure:
                break
        text += token.text
    return sure or lead
