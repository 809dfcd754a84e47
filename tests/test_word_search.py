"""The word search and its scanners against plain references, and typing against starting afresh."""

import bisect
import functools
import random

import numpy as np
import pytest

import cubbylm
from cubbylm.compiled.arrays import Bytes
from cubbylm.compiled.kernels import kernel
from cubbylm.format.schema import REACH, Ranking
from cubbylm.tokens.characters import Characters, unicode_tables
from cubbylm.tokens.words import LONGEST_WORD, OPEN_WORD, WORD
from cubbylm.writing.scanning import common_start, find_last, is_listed, open_word_start, word_end
from cubbylm.writing.state import DRAFT, DRAFT_STRIDE, MOST_WORDS
from tests.chats import SHOP_NUMBER, support_chats
from tests.scripts import PHRASES, mixed_text

RECASED = 1 / 16


@pytest.fixture(scope="module")
def taught(chats):
    """With no numbers, as those are vetted after the search."""
    return [
        [each | {"content": each["content"].replace(SHOP_NUMBER, "the help-line")} for each in chat]
        for chat in chats
    ]


@pytest.fixture(scope="module")
def small(taught):
    """So few tokens that most words take several. It mends no slip, as the reference does not."""
    model = cubbylm.train(taught, vocabulary=400, keep_private=True)
    no_slips = model.engine.slips.replaced(prefixes=[0])
    return cubbylm.Model(model.engine.replaced(slips=no_slips), model.notes)


@pytest.fixture(scope="module")
def lexicon(taught):
    return {word for chat in taught for each in chat for word in WORD.findall(each["content"])}


def pushed(model, ids):
    session = model.session()
    for token in ids:
        session.push(token)
    return session


def plain_search(model, lexicon, ids, typed):
    """Every word that may follow the ids and a space, with its probability given `typed`."""
    tokens = model.vocabulary.tokens
    unranked = cubbylm.Model(model.engine.replaced(ranking=Ranking(factors=[0])), model.notes)
    words = lexicon | set(WORD.findall(b" ".join(lines_of(tokens, ids)).decode()))
    ends = {tuple(model.vocabulary.encode_text(" " + word)): word for word in words}
    found, covered = {}, 0

    @functools.cache
    def shares(path):
        """Only a word's first token is ranked."""
        votes = pushed(unranked if path else model, [*ids, *path]).votes()
        return votes / votes.sum()

    def walk(path, chance, untyped, ended):
        nonlocal covered
        if path in ends and not untyped:
            found[ended := ends[path]] = chance
        elif path and tokens[path[-1]] != b"-":  # a hyphen may be the end of the word before it
            ended = None
        following = {
            token
            for token in {end[len(path)] for end in ends if end[:-1][: len(path)] == path != end}
            if tokens[token].startswith(untyped) or untyped.startswith(tokens[token])
        }
        if not path and not typed:
            admitted = pushed(model, ids).admitted()
            following &= {*admitted.board_ids, *admitted.pointer_ids}
        # Where no word ends, one of these must follow.
        is_open = ended or untyped or (path and tokens[path[-1]] == b" ")
        whole = 1 if is_open else sum(shares(path)[token] for token in following)
        for token in following:
            share = chance * shares(path)[token] / whole
            if ended and tokens[token] != b"-":
                found[ended] -= share
            covered += share * (0 < len(untyped) <= len(tokens[token]))
            walk((*path, token), share, untyped[len(tokens[token]) :], ended)

    walk((), 1, f" {typed}".encode(), None)
    if typed[:1].islower():
        walk((), RECASED, f" {typed[0].upper()}{typed[1:]}".encode(), None)
    return {word: chance / (covered if typed else 1) for word, chance in found.items()}


def lines_of(tokens, ids):
    return b"".join(tokens[token] or b"\n" for token in ids).splitlines()


def cases(model, count):
    """The ids of a conversation, a draft up to a word of it, and some of that word's letters."""
    dice = random.Random(0)
    for chat in support_chats(count, seed=2):
        said = [{"role": "user", "content": "Ask Zoë or Okonkwo about the kettledrum"}, chat[1]]
        line = dice.choice([chat[2]["content"], chat[4]["content"], "Can Okonkwo help Zoë"])
        word = dice.choice(list(WORD.finditer(line)))
        typed = word[0][: dice.choice([0, 1, 1, 2, 3, len(word[0])])]
        yield model.encode(said)[1:-1].tolist(), line[: word.start()], typed


@pytest.fixture(scope="module")
def searches(small, lexicon):
    """Sessions, each with a draft and what the plain search finds for it."""
    assert len(small.engine.ranking.facts)
    found = []
    for said, before, typed in cases(small, 100):
        ids = said + small.vocabulary.encode_message("user", before.removesuffix(" "))
        found.append(
            (pushed(small, said), before + typed, plain_search(small, lexicon, ids, typed))
        )
    return found


def test_probabilities_are_those_of_a_plain_search(searches):
    for session, draft, expected in searches:
        found = {each.text: each.probability for each in session.suggest(draft, MOST_WORDS, "user")}
        assert len(found) == min(len(expected), MOST_WORDS), draft
        assert found == pytest.approx({word: expected[word] for word in found}, abs=1e-6), draft


@pytest.mark.parametrize("k", [1, 3, 10])
def test_a_search_that_stops_early_has_the_best_words(searches, k):
    for session, draft, expected in searches:
        best = sorted(expected.values(), reverse=True)[:k]
        found = [expected[each.text] for each in session.suggest(draft, k, "user")]
        assert found == pytest.approx(best, abs=1e-7), draft


@pytest.fixture(scope="module")
def polyglot(chats):
    return cubbylm.train(chats[:100] + PHRASES * 9, vocabulary=700, keep_private=True)


def edits(dice, draft, lines, count):
    """The draft after each key, deletion, paste, and change further back."""
    keys = []
    for _ in range(count):
        keys, roll = keys or list(dice.choice(lines) + dice.choice(" \n.")), dice.random()
        if roll < 0.75:
            draft += keys.pop(0)
        elif roll < 0.9:
            draft = draft[: -dice.choice([1, 1, 1, 2, 9, 200])]
        elif roll < 0.95:
            draft += mixed_text(dice, dice.choice([1, 3, 40]))
        else:
            at = max(len(draft) - dice.choice([2, 5, 12, 300, len(draft)]), 0)
            draft = draft[:at] + mixed_text(dice, 1) + draft[at + dice.randrange(3) :]
        yield draft


def assert_as_if_fresh(start, drafts, dice):
    session, role, ghosts = start(), "user", 0
    for draft in drafts:
        role = dice.choice(["user", "assistant"]) if dice.random() < 0.05 else role
        assert session.suggest(draft, 5, role) == start().suggest(draft, 5, role), draft[-80:]
        if dice.random() < 0.7:  # a ghost must leave no trace, and nor must the want of one
            ghost = session.ghost(draft, role, 0.05)
            assert ghost == start().ghost(draft, role, 0.05), draft[-80:]
            ghosts += bool(ghost.text)
    assert ghosts


@pytest.mark.parametrize("size", [0, 3 * REACH])
def test_typing_gives_what_a_fresh_session_gives(polyglot, unseen, size):
    dice, lines = random.Random(size), PHRASES + [each["content"] for each in unseen[0]]
    said = polyglot.encode(unseen[1][:2])[1:-1].tolist()
    opening = mixed_text(dice, size).encode()[:size].decode(errors="ignore")
    assert not size or len(polyglot.encode(opening)) > REACH
    drafts = edits(dice, opening, lines, 300 if size else 1500)
    assert_as_if_fresh(lambda: pushed(polyglot, said), drafts, dice)


@pytest.mark.parametrize(
    "size_of", [len, lambda text: len(text.encode())], ids=["letters", "bytes"]
)
def test_typing_and_deleting_where_a_long_drafts_start_is_dropped(polyglot, size_of):
    dice, line = random.Random(0), " Привет, I would like to return the lamp."
    opening = mixed_text(dice, DRAFT)
    fits = bisect.bisect(
        range(len(opening)), DRAFT + DRAFT_STRIDE, key=lambda n: size_of(opening[:n])
    )
    drafts = [opening[: fits - 12] + line[:typed] for typed in range(len(line))]
    assert size_of(drafts[0]) < DRAFT + DRAFT_STRIDE < size_of(drafts[-1])
    assert_as_if_fresh(polyglot.session, drafts + drafts[::-1], dice)


def test_mending_a_slip_further_back_joins_the_pieces_that_it_parted(polyglot):
    line = "Where is my lamp? I don't see i"
    slips = [line[:at] + slip + line[at:] for at in range(len(line)) for slip in (" ", "1", "’")]
    drafts = [draft for slipped in slips for draft in (slipped, line)]
    assert_as_if_fresh(polyglot.session, drafts, random.Random(0))


def test_typing_after_stated_facts_gives_what_a_fresh_session_gives(polyglot):
    dice, lines = random.Random(0), ["My locker is 47", "My order is ZX-48213", "My locker is 52"]
    said = [{"role": "user", "content": line} for line in lines]
    assert_as_if_fresh(lambda: polyglot.session(said), edits(dice, "", lines, 100), dice)


def test_a_long_draft_that_is_deleted_leaves_no_trace(polyglot, unseen):
    dice = random.Random(0)
    said = polyglot.encode([each for chat in unseen for each in chat] * 4)[1:-1].tolist()
    session = pushed(polyglot, said)
    before = session.suggest("Where is m", 5), session.ghost("Where is m", confidence=0.05)
    for draft in (mixed_text(dice, DRAFT), "1" * (DRAFT + DRAFT_STRIDE - 1), "'a" * DRAFT):
        session.suggest(draft)
        session.ghost(draft, confidence=0)
        after = session.suggest("Where is m", 5), session.ghost("Where is m", confidence=0.05)
        assert after == before


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Makes kernels anew, as the cache does not notice a change to what a test's kernel calls."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return kernel


def test_words_are_scanned_as_the_patterns_match_them(compiled):
    @compiled
    def scan(characters: Characters, text: Bytes, at: int):
        return word_end(characters, text, at), open_word_start(characters, text[:at])

    dice = random.Random(0)
    texts = [mixed_text(dice, 12) for _ in range(300)] + ["aé" * 70 + ".", "ab-" * 50]
    for text in texts + ["".join(dice.choices("a1é:/,.’ ", k=30)) for _ in range(300)]:
        offsets = np.cumsum([0, *(len(each.encode()) for each in text)]).tolist()
        for at in range(len(text) + 1):
            word, opened = (
                WORD.match(text, at),
                OPEN_WORD.match(text, max(at - LONGEST_WORD, 0), at),
            )
            expected = (
                offsets[word.end() if word else at],
                offsets[opened.start() if opened else at],
            )
            assert scan(unicode_tables(), text.encode(), offsets[at]) == expected, (text, at)


def test_bytes_are_compared_as_python_compares_them(compiled):
    @compiled
    def compare(text: Bytes, other: Bytes):
        return common_start(text, other), find_last(text, other), is_listed(text, other)

    dice = random.Random(0)
    for _ in range(3000):
        text = bytes(dice.choices(b"a\xe9\nb", (40, 4, 4, 1), k=dice.randrange(150)))
        start = dice.choice([0, dice.randint(0, len(text))])
        other = text[start : start + dice.choice([0, 2, 9, 70])] + dice.choice(
            [b"a", b"b", b"\xe9"]
        )
        shared = max(at for at in range(len(other) + 1) if text.startswith(other[:at]))
        assert compare(text, other) == (shared, text.rfind(other), other in text.split(b"\n")[:-1])
