"""Ghost text: the longest run of whole words that is likely to be right, all of it."""

import itertools
import re
from collections.abc import Iterator

from cubbylm.conversation.generating import GREEDY, finish_word, tokens_after
from cubbylm.conversation.suggesting import CERTAIN, STOPS, Vetting
from cubbylm.parts import Parts
from cubbylm.reader.state import Cursor
from cubbylm.results import Token
from cubbylm.text.drafts import Draft
from cubbylm.text.traits import GLUES, JOINS
from cubbylm.text.words import UNSPACED, WORD, before_glue

_LONGEST_PHRASE = 48  # tokens
_SHORTEST = 2  # characters; to accept one would save no key
_UNSPACED_CHANCE = CERTAIN // 4
_WITHIN_VALUE = re.compile(r"\d[ -]\d?|\w@")
NOTHING = "", 0


def ghost_text(
    parts: Parts, settled: Cursor, draft: Draft, least: int, allows: Vetting
) -> tuple[str, int]:
    """The text, and its chance, which is at least `least`."""
    word = finish_word(parts, settled, draft, GREEDY, allows)
    is_new_word = bool(draft.typed) and not word and not draft.text.endswith(STOPS)
    if is_new_word and not UNSPACED.match(draft.typed[-1]):
        return NOTHING  # to finish it would be to invent it
    best, vetted = NOTHING, draft.start
    for phrase, chance in _phrases(parts, settled, draft, *(word or ("", CERTAIN)), least):
        whole = draft.text + phrase
        for found in WORD.finditer(whole, vetted):
            shown, new = max(len(draft.text) - found.start(), 0), found[0]
            if shown < len(new) and (
                before_glue(new, shown, parts.knows) != new
                or not allows(whole[: found.start()], new, chance)
            ):
                return best
            vetted = found.start()
        if len(phrase.strip()) >= _SHORTEST:
            best = phrase, chance
    return best


def new_word(parts: Parts, settled: Cursor, draft: Draft) -> str:
    """A word that nothing holds stays as typed, but with no spaces every clause is a new word."""
    phrase = ""
    if UNSPACED.match(draft.typed[-1]):
        for longer, _ in _phrases(parts, settled, draft, "", CERTAIN, _UNSPACED_CHANCE):
            phrase = longer
    word = WORD.match(draft.typed + phrase)
    return word[0] if word and word[0].startswith(draft.typed) else ""


def _phrases(
    parts: Parts, settled: Cursor, draft: Draft, lead: str, lead_chance: int, least: int
) -> Iterator[tuple[str, int]]:
    """Ever longer greedy continuations that end where a word does, while they stay likely."""
    if lead_chance < least:
        return
    text, chance = "", CERTAIN
    tokens = tokens_after(parts, settled, draft, lead)
    for at, token in enumerate(itertools.islice(tokens, _LONGEST_PHRASE + len(lead.encode()))):
        if len(text) < len(lead):
            # The word search shares all the votes among known words, which flatters a rare one.
            chance = chance * token.votes // token.total if at else chance
        else:
            chance = min(chance, lead_chance)
            further = chance * token.votes // token.total
            edge = parts.words.spelling.edges[token.id]
            # A joiner, or part of a word, leaves the word open only if it is likely to come.
            may_end = edge != GLUES or (text == lead != "") or bool(UNSPACED.match(text[-1:]))
            is_open = (edge in (GLUES, JOINS) and further >= least) or _splits_value(text, token)
            if text and may_end and not is_open:
                yield text, chance
            chance = further
        if chance < least:
            return
        text += token.text


def _splits_value(text: str, token: Token) -> bool:
    """Half of a phone number or of an address is no offer."""
    return 2 * token.votes > token.total and bool(_WITHIN_VALUE.fullmatch(text[-1:] + token.text))
