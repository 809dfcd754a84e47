"""A passage as an array: a column for each word, and a row for each thing known of it."""

import functools
import re
from collections.abc import Iterator

import numpy as np

from cubbylm.recall.english.clauses import clauses, is_correction, sentences
from cubbylm.recall.english.table import number_of, word_table
from cubbylm.recall.english.values import shape_of
from cubbylm.recall.english.words import CONTENT, Word, governor, is_owner, read_words

TRAITS = "word shape tag coarse fine field rarity row atom spelling".split()
PLACES = """case mood asks negated corrects opener cue verb person part clause sentence start
end""".split()
"""`cue`, `verb` and `person` are the sentence's last such word before this one."""
TAGS = """edge word verb name number me you it the be have aux prep and but wh not aside 's mark
stop""".split()
ME, YOU, THIRD = 1, 2, 3
_PERSONS = {"me": ME, "you": YOU, "it": THIRD}
_MOODS = {"states": 1, "asks": 2, "denies": 3}
# All that is left; or up to a sentence's end, a space, or the end of a long word; or part of one.
_PASSAGE = re.compile(
    r"(?s)\S(?:.{0,600}\Z|.{100,600}(?:[.!?]\s|\n)|.{0,600}\s|.{0,2400}?(?:\s|\Z)|.{2400})"
)
_DIGIT_RUNS = re.compile(r"(0{4})0+")
_number_of_short = functools.lru_cache(256)(number_of)
Tokens = np.ndarray[tuple[int, int], np.dtype[np.int32]]


def passages_in(message: str) -> Iterator[tuple[int, int]]:
    """A long message is read in parts, cut after a sentence where there is one."""
    return (found.span() for found in _PASSAGE.finditer(message))


@functools.lru_cache(2048)
def tokens_of(passage: str) -> Tokens:
    """The first column is an edge that parts it from the passage before."""
    columns = [(0,) * (len(TRAITS) + len(PLACES) - 4) + (1, 1, 0, 0)]
    for words in sentences(read_words(passage, "user")):
        parts, cue, verb, person = clauses(words), 0, 0, 0
        asks = any(part.mood == "asks" for part in parts)
        corrects, opener = is_correction(words), number_of(words[0].atom or words[0].text)
        for first, end, mood in parts:
            negated = False
            for at, word in enumerate(words[first:end], first):
                traits = traits_of(word.text, word.tag, word.atom)
                case = word.is_capital * (1 + (at > 0)) + 3 * word.is_quoted
                stance = case, _MOODS[mood], asks, negated, corrects, opener, cue, verb, person
                is_later = len(columns) > 1
                opens = is_later and at == first, is_later and at == 0
                columns.append((*traits, *stance, part_of(words, at), *opens, word.start, word.end))
                negated |= word.tag == "not"
                cue = traits[0] if word.tag in ("word", "verb") else cue
                verb = traits[0] if word.tag in ("verb", "have", "be") else verb
                person = _PERSONS.get(word.tag, person)
    return np.array(columns, np.int32).T


def part_of(words: list[Word], at: int) -> int:
    """A content word's part in its clause: twice what it hangs from, and 1 if it is an owner."""
    is_content = at < len(words) and words[at].tag in CONTENT
    return _number_of_short(governor(words, at)) << 1 | is_owner(words, at) if is_content else 0


def word_traits(word: Word) -> tuple[int, ...]:
    return traits_of(word.text, word.tag, word.atom)


@functools.lru_cache(1 << 15)
def traits_of(text: str, tag: str, atom: str) -> tuple[int, ...]:
    """The values of TRAITS. A number is known by its pattern, and by itself only as an atom."""
    table, is_content = word_table(), tag in CONTENT
    row, name = table.row(text) if is_content else 0, atom if is_content else text
    if any(map(str.isdigit, text)):
        name = _DIGIT_RUNS.sub(r"\1", re.sub(r"[a-z]{3,}", "a", re.sub(r"\d", "0", text)))
    shape = number_of(shape_of(text, tag) if is_content else text)
    coarse, fine, field, rarity = table.traits[row].tolist()
    if not is_content:
        coarse, fine, field, rarity = 65 + TAGS.index(tag), shape, 46 + TAGS.index(tag), 0
    spelling = number_of(text.removesuffix("s")) * (tag == "name")  # Simone is not Simon
    identity = row, atom_number(atom) * is_content, spelling
    return number_of(name), shape, TAGS.index(tag), coarse, fine, field, rarity, *identity


def atom_number(atom: str) -> int:
    """Wide enough that two atoms of one conversation do not collide."""
    return number_of(atom) << 15 ^ number_of(atom[::-1] + ".")
