"""The reader's arithmetic against plain references, and the kinds of talk that it must follow."""

import numpy as np
import pytest

from cubbylm.recall import features
from cubbylm.recall.answering import read
from cubbylm.recall.ranker import shipped_lanes, shipped_ranker
from cubbylm.recall.spans import LONGEST, best_spans, scored
from tests.test_memory import answer, told


@pytest.fixture(scope="module")
def evidence():
    memory = told("Hi! Where do you study?", "A: In Leeds, since 2021. You?", "I teach music.")
    return read(memory.ranker, *memory.admitted("What do I teach?", "user"))


def test_a_spans_score_is_the_sum_of_its_words_weights(evidence):
    starts, ends, insides = shipped_lanes()[features.places(*evidence)].sum(axis=0).T
    scores, tags = (
        scored(shipped_ranker().weights, *evidence)[0],
        evidence[0][features.ROWS.index("tag")],
    )
    for first, length in np.ndindex(len(tags), LONGEST):
        last = first + length
        if last < len(tags) and tags[first : last + 1].all():
            assert (
                scores[first, length]
                == starts[first] + ends[last] + insides[first : last + 1].sum()
            )
        else:
            assert scores[first, length] < -(10**8)


def test_the_forest_scores_as_a_plain_walk_does(evidence):
    forest = shipped_ranker().forest

    def walk(node, row):
        following = forest.children[node] + (row[forest.features[node]] > forest.thresholds[node])
        return forest.values[node] if following == node else walk(following, row)

    rows = best_spans(shipped_ranker().weights, *evidence).features
    assert forest.score(rows).tolist() == [
        sum(walk(root, row) for root in forest.roots) for row in rows
    ]


def test_the_reader_is_all_integers(evidence):
    ranker = shipped_ranker()
    arrays = *evidence, ranker.weights, *ranker.forest, *best_spans(ranker.weights, *evidence)
    assert {each.dtype.kind for each in arrays} <= set("iu")


@pytest.mark.parametrize(
    ("said", "question", "expected"),
    [
        (["I love Thai food.", "I hate Thai food."], "What food do I love?", None),
        (['Omar told me, "My locker is 12."'], "What is my locker?", None),
        (["A: I live in Lisbon."], "Where do I live?", None),
        (["My phone is 202-555-0171.", "My phone is not 202-555-0171."], "What is my phone?", None),
        (
            ["My flight is on Monday.", "If my flight is on Friday, I will miss the party."],
            "When is my flight?",
            "Monday",
        ),
        (["My PIN is 4821.", "I thought my PIN was 1111."], "What is my PIN?", "4821"),
        (
            ["My appointment is on Tuesday.", "My appointment was cancelled."],
            "When is my appointment?",
            None,
        ),
        (["The wifi password is Ab3!xY?9z"], "What is the wifi password?", "Ab3!xY?9z"),
        (["I can't eat peanuts."], "What can't I eat?", "peanuts"),
        (["Can you book me a table at Nopa for 7pm on Friday?"], "What time is my table?", "7pm"),
        (
            [
                "I'd like my appointment at 3 pm.",
                "A: 3 pm is taken, so your appointment is at 4 pm.",
                "Fine.",
            ],
            "When is my appointment?",
            "4 pm",
        ),
        (["Always answer in French.", "Call me Sam."], "What's my name?", "Sam"),
        (
            ["I have a dentist appointment tomorrow at 3."],
            "When is my dentist appointment?",
            "tomorrow at 3",
        ),
        (["I am 34 years old and I work at Acme.", "Actually, I am 35."], "How old am I?", "35"),
        (["My email is jo@example.com."], "What is my home address?", None),
        (
            ["My flight is BA117 and my seat is 14C.", "No, my seat is 22A."],
            "What's my seat?",
            "22A",
        ),
        (
            ["A: so what are you studying", "nursing haha, you?", "A: econ"],
            "What's my major?",
            "nursing",
        ),
    ],
)
def test_it_follows_what_people_mean(said, question, expected):
    assert answer(told(*said), question) == expected
