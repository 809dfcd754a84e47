"""What the course of the conversation says of each word, whatever the question's terms."""

from collections.abc import Sequence

import numpy as np

from cubbylm.recall.english.questions import Question
from cubbylm.recall.english.tokens import ME, TAGS, THIRD, YOU
from cubbylm.recall.english.words import party
from cubbylm.recall.evidence.columns import Admitted, Rows, Units, shifted


def voices(
    said: Rows, question: Question, about: str, admitted: Sequence[Admitted], passages: Units
) -> Rows:
    """Who says each passage, and what is said just before and after it."""
    speakers = [each.passage.speaker for each in admitted]
    is_theirs = np.array([party(each) == about for each in speakers])
    askers = (question.asker, "system", "tool")
    is_other = [
        each == "assistant" or (each not in askers and question.asker != "assistant")
        for each in speakers
    ]
    places = np.arange(len(said["tag"]))
    lengths = passages.total(places >= 0) - 1
    first = said["word"][np.minimum(passages.starts + 1, places[-1])]
    cued = passages.most(places * said["asks"] * (said["atom"] != 0))
    last = passages.most(places * (said["tag"] < TAGS.index("mark")))
    side = np.array(is_other, np.int32)
    return {
        "side": side,
        "by_party": (2 - is_theirs) * bool(about),
        "turn": side != shifted(side, 1),
        "length": np.minimum(lengths, 31),
        "from_end": np.minimum(np.arange(len(side))[::-1], 31),
        "answers": shifted(said["asks"][last] + passages.most(said["asks"]), 1),
        "asked_word": shifted(said["word"][cued], 1),
        "asked_cue": shifted(said["cue"][cued], 1),
        "asked_opener": shifted(said["opener"][passages.most(places * said["asks"])], 1),
        "last_heard": shifted(said["word"][last], 1),
        "first_word": first,
        "next_word": shifted(first, -1),
        "next_corrects": shifted(passages.most(said["corrects"] + 2 * said["negated"]), -1),
        "later_corrects": shifted(
            np.maximum.accumulate(passages.most(said["corrects"])[::-1])[::-1], -1
        ),
    }


def owners(words: Rows, about: str) -> Rows:
    """Whom the sentence last spoke of: 1 for the one asked about, 2 the other, 3 a third."""
    person = words["person"]
    is_about = (person == ME) == (words["by_party"] == 1)
    owner = np.where((person == ME) | (person == YOU), 2 - is_about, person)
    return {"owner": owner if about else np.where(person == THIRD, THIRD, 4 * (person > 0))}


def repeats(said: Rows) -> Rows:
    """How often each word is said in all and later, and how often its shape is."""
    found = {}
    for name in ("atom", "shape"):
        order = said[name].argsort(kind="stable")
        ordered = said[name][order]
        first, end = ordered.searchsorted(ordered), ordered.searchsorted(ordered, "right")
        for label, counts in (("all", end - first), ("later", end - 1 - np.arange(len(order)))):
            found[f"{name}_{label}"] = row = np.empty_like(order)
            row[order] = np.minimum(counts, 7)
        if name == "atom":
            denials = said["negated"][order].cumsum()
            found["denied_later"] = row = np.empty_like(order)
            row[order] = (denials[end - 1] > denials) & (ordered != 0)
    return found


def themes(words: Rows, passages: Units) -> Rows:
    """By passage, a noun that says what the talk is about: one that is not common, and recurs."""
    is_noun = (words["tag"] == TAGS.index("word")) & (words["rarity"] > 4)
    salience = np.minimum(words["atom_all"], 4) << 4 | 15 - abs(words["rarity"] - 8)
    own = passages.most((salience << 16 | words["word"]) * is_noun)
    pair = np.maximum(own, shifted(own, 1))
    earlier = np.maximum(shifted(pair, 2), shifted(pair, 4))
    return {
        "theme": pair & 0xFFFF,
        "old_theme": earlier & 0xFFFF,
        "next_theme": shifted(pair, -2) & 0xFFFF,
    }


def successions(words: Rows) -> Rows:
    """Among words of one shape: how well the earlier ones fit, and whether a later one corrects."""
    order = words["shape"].argsort(kind="stable")
    floor = words["shape"][order].astype(np.int64) << 8  # so that no shape's rows reach the next's
    sentence = words["sentence"].cumsum()[order]
    leans = 2 * words["corrects"] + ((words["person"] == THIRD) | (words["spare_before"] == 0))
    rows = np.zeros((3, len(order)), np.int64)
    fits = np.maximum.accumulate(floor + words["exact"][order])
    rows[0, order] = np.maximum(shifted(fits, 1) - floor, 0)
    later = np.maximum.accumulate((leans[order] - floor)[::-1])[::-1]
    is_apart = (shifted(floor, -1) == floor) & (shifted(sentence, -1) > sentence)
    rows[1, order] = np.maximum(shifted(later, -1) + floor, 0) * (shifted(floor, -1) == floor)
    rows[2, order] = is_apart * (1 + shifted(words["spare_before"][order], -1))
    return dict(zip(("earlier_fit", "later_leans", "next_spare"), rows, strict=True))
