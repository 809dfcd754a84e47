"""`corpus.secrets` for kernels: where a secret's name, its link and its value end."""

from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal
from cubbylm.corpus.secrets import section
from cubbylm.export.patterns import (
    blanks_end,
    choices_end,
    chunk_end,
    classes_at,
    classes_before,
    is_among,
    is_blank,
    spaces_end,
)
from cubbylm.tokens.characters import (
    CURLY,
    LETTER,
    STRAIGHT,
    UNSPACED,
    Characters,
    cases_of,
    character_at,
)

SURE, LOOSE, LINKS, MINE = (
    "".join(chr(len(name.encode())) + name for name in section(part))
    for part in ("sure", "loose", "links", "mine")
)
"""Each word follows its size in bytes."""
_GAP, _ENDING = b"_*"
_LONGEST_ENDING = 6


@inlined
def _is_spaced_letter(classes: int) -> bool:
    return classes & (LETTER | UNSPACED) == LETTER


@called
def is_edge(characters: Characters, text: Bytes, at: int) -> bool:
    """Whether a word may start or end here."""
    both = classes_before(characters, text, at), classes_at(characters, text, at)[0]
    return not (_is_spaced_letter(both[0]) and _is_spaced_letter(both[1]))


@called
def folded(characters: Characters, code: int) -> int:
    """Through upper case, so that both of Greek's small sigmas are one."""
    upper = cases_of(characters, code)[0]
    return STRAIGHT if code == CURLY else cases_of(characters, upper)[1]


@inlined
def _word_end(characters: Characters, word: Bytes, text: Bytes, at: int) -> int:
    """Or 0, unless the word stands there."""
    read = 0
    while read < len(word):
        wanted, read = character_at(word, read)
        if wanted == _GAP:
            at = choices_end(literal(" _-"), text, at, 1)
        elif wanted == _ENDING:
            for _ in range(_LONGEST_ENDING):
                classes, end = classes_at(characters, text, at)
                at = end if _is_spaced_letter(classes) else at
        else:
            code, at = character_at(text, at)
            if code != wanted and folded(characters, code) != folded(characters, wanted):
                return 0
    return at * is_edge(characters, text, at)


@called
def listed_end(characters: Characters, words: Bytes, text: Bytes, start: int) -> int:
    """Of the longest of those words that starts here, or else `start`."""
    end, first = start, folded(characters, character_at(text, start)[0])
    while len(words):
        word, words = words[1 : 1 + words[0]], words[1 + words[0] :]
        if character_at(word, 0)[0] == first or first == STRAIGHT:
            end = max(end, _word_end(characters, word, text, start))
    return end if end > start and is_edge(characters, text, start) else start


@called
def link_end(characters: Characters, text: Bytes, start: int) -> int:
    """Of "is", ":" and the like, with the blanks around them; or else `start`."""
    end = start
    while True:
        at = spaces_end(text, choices_end(literal("\"'*"), text, end, len(text)))
        further = max(
            choices_end(literal(":=：—–は是为為"), text, at, 1),
            listed_end(characters, literal(LINKS), text, at),
        )
        if choices_end(literal("-"), text, at, 1) > at:
            further = at + is_blank(characters, character_at(text, at + 1)[0])
        if further == at:  # an apostrophe may have been the link's own
            at, further = end, listed_end(characters, literal(LINKS), text, end)
        if further == at:
            return blanks_end(characters, text, end) if end > start else start
        end = further


@called
def clause_end(characters: Characters, text: Bytes, at: int, most_words: int) -> int:
    end = at
    for _ in range(most_words):
        start = at
        while True:
            at = chunk_end(characters, literal(",;.?。、，"), 0, text, at)
            is_stop = is_among(literal(",;.?"), character_at(text, at)[0])
            if not is_stop or at + 1 == len(text) or blanks_end(characters, text, at + 1) > at + 1:
                break
            at += 1
        if at == start:
            break
        end, at = at, spaces_end(text, at)
    return end
