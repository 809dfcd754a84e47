"""Our tokeniser, against the library that learns its merges."""

import random
import unicodedata

import pytest
import regex
import rustbpe

from cubbylm.tokens.encoding import LONGEST_PIECE, PIECES
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary
from cubbylm.training.merges import learn_merges
from tests.scripts import PHRASES, mixed_text

SIZE = 1500


def two_letter_text(dice, count):
    """Its merges overlap in every way, so their order matters."""
    return "".join(dice.choices("ab ", (8, 4, 1), k=count))


def any_characters(dice, count):
    """Of Unicode 3.2, which the library's tables and ours both know."""
    drawn = (chr(dice.randrange(1 << dice.choice((7, 11, 16, 17)))) for _ in range(count))
    return "".join(c for c in drawn if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs"))


MAKERS = [mixed_text, two_letter_text, any_characters]


@pytest.fixture(scope="module")
def corpus():
    dice = random.Random(0)
    return PHRASES * 9 + [make(dice, 40) for make in MAKERS for _ in range(200)]


@pytest.fixture(scope="module")
def vocabulary(corpus):
    return Vocabulary.of([b""] * MARKS + learn_merges(corpus, SIZE, PIECES))


@pytest.fixture(scope="module")
def library(corpus):
    """Gives the bytes of a text's tokens."""
    trainer = rustbpe.Tokenizer()
    trainer.train_from_iterator(iter(corpus), vocab_size=SIZE, pattern=PIECES)
    tokens = {rank: bytes(token) for token, rank in trainer.get_mergeable_ranks()}
    return lambda text: [tokens[rank] for rank in trainer.encode(text)]


def spelled(vocabulary, text):
    return [vocabulary.tokens[token] for token in vocabulary.encode_text(text)]


@pytest.mark.parametrize("make", MAKERS)
def test_tokens_are_the_librarys(vocabulary, library, make):
    dice = random.Random(1)
    for text in PHRASES + [make(dice, dice.randrange(60)) for _ in range(1000)]:
        assert spelled(vocabulary, text) == library(text), text


@pytest.mark.parametrize("make", MAKERS)
def test_text_comes_back_whole(vocabulary, make):
    dice = random.Random(2)
    for text in ["", " ", "  a", *(make(dice, dice.randrange(60)) for _ in range(300))]:
        assert vocabulary.decode(vocabulary.encode_text(text)) == text
        assert vocabulary.decode(vocabulary.encode_message("user", text)) == text


def test_every_character_comes_back_and_none_makes_a_mark(vocabulary):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    ids = vocabulary.encode_text(text)
    assert min(ids) >= MARKS
    assert b"".join(map(vocabulary.tokens.__getitem__, ids)) == text.encode()


def test_bytes_that_are_not_utf8_come_back(vocabulary):
    dice = random.Random(3)
    for _ in range(300):
        text = bytes(dice.choices(range(BOUNDARY_BYTE[0]), k=dice.randrange(40)))
        assert b"".join(vocabulary.tokens[id] for id in vocabulary.encode_marked(text)) == text


def test_no_piece_runs_over_a_mark(vocabulary):
    dice = random.Random(4)
    for _ in range(300):
        one, other = mixed_text(dice, 3), mixed_text(dice, 3)
        ids = vocabulary.encode_marked(one.encode() + BOUNDARY_BYTE + other.encode()).tolist()
        assert ids == [*vocabulary.encode_text(one), BOUNDARY, *vocabulary.encode_text(other)]


@pytest.mark.parametrize("letters", ["a", "ab", "aéб", "今日は", "a𐐀", " ", "\t", ".-👍"])
def test_a_long_piece_is_cut_between_characters(vocabulary, library, letters):
    dice = random.Random(5)
    for length in (85, 86, 255, 256, 257, 512, 513, 3000):
        text, parts = "".join(dice.choices(letters, k=length)), [""]
        for letter in text:
            if len(parts[-1].encode()) >= LONGEST_PIECE:
                parts.append("")
            parts[-1] += letter
        assert spelled(vocabulary, text) == [token for part in parts for token in library(part)]


@pytest.mark.parametrize("apostrophe", "'’")
def test_an_apostrophe_after_a_letter_becomes_the_chosen_one(vocabulary, apostrophe):
    dice = random.Random(6)
    for text in ["a'" * 999, "a’" * 999, "1'" * 999, *(mixed_text(dice, 20) for _ in range(300))]:
        ids = vocabulary.encode_marked(text.encode(), ord(apostrophe))
        assert vocabulary.decode(ids) == regex.sub(r"(?<=[\p{L}\p{M}\p{N}])['’]", apostrophe, text)


def test_a_piece_that_comes_again_has_the_ids_that_it_has_alone(vocabulary):
    dice = random.Random(7)
    stems = ["ab" * 7 + "a", "the kettle", "\0" * 15, "qzjxkvwqzjxkvwq"]
    parts = [stem[:size] for stem in stems for size in range(1, 16)]
    parts += ["'", "’", "1'", "1’", "\n'", "\n’"]  # the same piece, after a number and not
    chosen = [part.encode() + BOUNDARY_BYTE for part in dice.choices(parts, k=5000)]
    alone = {part: vocabulary.encode_marked(part, ord("'")).tolist() for part in chosen}
    together = vocabulary.encode_marked(b"".join(chosen), ord("'")).tolist()
    assert together == [token for part in chosen for token in alone[part]]
