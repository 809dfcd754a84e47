"""How the question's terms match each word. Likeness is in 16ths."""

import numpy as np

from cubbylm.recall import english
from cubbylm.recall.english import tokens
from cubbylm.recall.english.questions import GENERAL, Question
from cubbylm.recall.english.table import number_of, word_table
from cubbylm.recall.english.tokens import TAGS, atom_number, part_of, word_traits
from cubbylm.recall.english.words import Word
from cubbylm.recall.evidence.columns import FAR, Array, Rows, Units, shifted
from cubbylm.recall.keys import Related

SAME, RELATED, NEAR = 16, 13, 8
_UNLIKE = 216  # bits that differ between two codes; words with more have nothing in common
_NAME = TAGS.index("name")


def likeness(said: Rows, terms: list[Word], related: Related) -> tuple[Array, Array, Array]:
    """By term and word: how alike they are, whether the word is a kind of it, and how near."""
    table = word_table()
    traits = np.array(
        [word_traits(term) for term in terms] or [(0,) * len(tokens.TRAITS)], np.int32
    )
    numbers, rows = traits[:, 0], traits[:, tokens.TRAITS.index("row")]
    differing = np.bitwise_count(table.codes[rows, :, None] ^ table.codes[said["row"]].T)
    is_known = (rows > 0)[:, None] & (said["row"] > 0)
    nearness = np.maximum(256 - differing.sum(axis=1, dtype=np.int32), 0) * is_known
    like = np.minimum(np.maximum(nearness - (256 - _UNLIKE), 0) >> 3, RELATED)
    for at, term in enumerate(terms):
        if term.tag in ("name", "number"):  # Monday is like Friday, and will not do for it
            like[at] >>= 2
        for atoms, level in (
            (english.RELATED.get(term.atom, ()), RELATED),
            ((term.atom, *related.get(term.atom, ())), SAME),
        ):
            if atoms:
                found = said["atom"] == np.array([*map(atom_number, atoms)])[:, None]
                like[at, found.any(axis=0)] = level
        if spelling := traits[at, -1]:
            like[at, (said["spelling"] != 0) & (said["spelling"] != spelling)] >>= 2
    kinds = (numbers[:, None, None] == table.kinds[said["row"]].T).any(axis=1) & is_known
    return like, kinds, nearness


def worth_of(terms: list[Word], by_passage: Array) -> Array:
    """Each term's share of 256: more if it is rare in English, and in these passages."""
    rarity = tokens.TRAITS.index("rarity")
    plain = [
        2
        if t.atom in GENERAL
        else max(word_traits(t)[rarity], 12 * (t.tag in ("name", "number")), 3)
        for t in terms
    ]
    worth = (np.array(plain or [1], np.int32) << 8) // (8 + (by_passage == SAME).sum(axis=1))
    return ((worth << 8) // worth.sum() + 1)[:, None]


def share_of(like: Array, worth: Array) -> Array:
    return (like * worth).sum(axis=0) >> 8


def alignment(
    said: Rows,
    like: Array,
    nearness: Array,
    kinds: Array,
    worth: Array,
    head: int,
    question: Question,
) -> Rows:
    """Where the question's words stand around each word."""
    count, match = like.shape[1], like.max(axis=0)
    places, which = np.arange(count), like.argmax(axis=0)
    is_edge = said["tag"] == 0
    stops = (match >= NEAR) | is_edge
    left = shifted(np.maximum.accumulate(places * stops), 1)
    right = count - 1 - shifted(np.maximum.accumulate(places * stops[::-1]), 1)[::-1]
    # Which term it is: the head, the first, the last or another. An edge is none.
    role = (1 + (which == 0) + 2 * (which == len(like) - 1) + 4 * (which == head)) * (match >= NEAR)
    before = np.maximum(shifted(like, 1), shifted(like, 2))
    before = np.maximum(before, shifted(before, 2))
    after = np.maximum(shifted(like, -1), shifted(like, -2))
    after = np.maximum(after, shifted(after, -2))
    asked = np.array([word_traits(word)[0] for word in question.words] or [0])
    echoes = said["word"] == asked[:, None]
    in_question = echoes.any(axis=0) & ~is_edge
    sentence = said["sentence"].cumsum()
    return {
        "match": match,
        "kind": kinds[head] * 2 * (head >= 0) + kinds.any(axis=0),
        "near_head": nearness[head] * (head >= 0) >> 3,
        "near_terms": share_of(nearness, worth) >> 3,
        "left": np.minimum(places - left, FAR) * (role[left] > 0),
        "right": np.minimum(right - places, FAR) * (role[right] > 0) * (right > places),
        "left_role": role[left] + 9 * (sentence[left] == sentence),
        "right_role": role[right] + 9 * (sentence[right] == sentence),
        "before": share_of(before, worth),
        "after": share_of(after, worth),
        "around": share_of(np.maximum(before, after), worth),
        "echo": in_question + 2 * echoes[-1] + 4 * (said["word"] == number_of(question.opening)),
    }


def grammar(
    words: Rows, like: Array, nearness: Array, terms: list[Word], question: Question
) -> Rows:
    """Whether a clause uses the terms as the question does, and what else it says."""
    clauses, which = Units.opening_at(words["clause"]), like.argmax(axis=0)
    is_same = words["match"] >= RELATED
    is_spare = (words["atom"] != 0) & ~is_same
    places = {word.atom: at for at, word in enumerate(question.words)}
    parts = np.array([part_of(question.words, places.get(term.atom, 0)) for term in terms] or [0])
    differing = (words["part"] ^ parts[which]) * is_same

    columns = np.arange(len(which))
    last = shifted(np.maximum.accumulate(columns * is_same), 1)
    step = (which - which[last]) * (
        is_same & (clauses.of_word[last] == clauses.of_word) & (last > 0)
    )
    first_content = np.minimum.reduceat(
        np.where(words["atom"] != 0, columns, columns[-1]), clauses.starts
    )
    # A spare word that is like a missing term either says the same, or is its rival.
    is_missing = (clauses.most(like) < RELATED)[:, clauses.of_word]
    likest = clauses.most(((nearness * is_missing).max(axis=0) << 16 | words["word"]) * is_spare)
    counts = np.add.reduceat(
        [
            is_spare, is_spare & (words["tag"] == _NAME), is_spare & words["part"],
            differing & 1, differing > 1, is_same & (differing == 0), step < 0,
            (step == 1) & (columns - last <= 2),
        ],
        clauses.starts, axis=1, dtype=np.int32,
    )  # fmt: skip
    names = "spare spare_names spare_owners owns_otherwise hangs_otherwise agrees reversed phrases"
    rows = dict(zip(names.split(), np.minimum(counts, 7)[:, clauses.of_word], strict=True))
    spares = is_spare.cumsum() - is_spare
    return rows | {
        "spare_before": np.minimum(spares - spares[clauses.starts][clauses.of_word], 7),
        "subject": words["match"][first_content][clauses.of_word],
        "subject_tag": words["tag"][first_content][clauses.of_word],
        "instead": (likest & 0xFFFF)[clauses.of_word],
        "contrast": (likest >> 19)[clauses.of_word],
    }
