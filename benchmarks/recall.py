"""Recall on text that people wrote, on the panels, and from 1,000 stored facts to 100,000."""

import argparse
import gzip
import itertools
import json
import random
import statistics
from collections import Counter
from functools import partial
from pathlib import Path

import cubbylm
from benchmarks.common import print_columns, print_table, seconds
from cubbylm.evaluation.recall import COUNTS, Row, grade, outcomes, read_rows

BY_PEOPLE = ("chitchat", "sgd", "restaurants", "qamr")
OWNERS, QUESTIONS = 1_000, 500


def graded(path: Path) -> Counter[str]:
    """A value is right if it is right for the answer, or for any span in `accept`."""
    counts: Counter[str] = Counter()
    with gzip.open(path) as lines:
        for row, record in zip(read_rows(path), map(json.loads, lines), strict=True):
            value = row.recalled()
            others = (row._replace(answer=span) for span in record.get("accept", ()))
            accepted = (other for other in others if value and other.is_right(value))
            counts.update(outcomes(next(accepted, row), value))
    return counts


def by_people(data: Path) -> None:
    rows = {}
    for name in BY_PEOPLE:
        counts = graded(data / "recall" / name / "dev.jsonl.gz")
        answerable, unanswerable = counts["answerable"], counts["unanswerable"]
        rows[name] = [
            f"{counts['right']} of {answerable} ({counts['right'] / answerable:.0%})",
            f"{counts['wrong']} of {answerable + unanswerable}",
            f"{counts['missed']}",
            f"{counts['abstained']} of {unanswerable}",
        ]
    print_table(["", "Right", "Wrong, of all", "Missed", "Rightly silent"], rows)


def panels(data: Path) -> None:
    rows = {}
    for path in (data / "recall/everyday.jsonl", *sorted(Path(__file__).parent.glob("panels/*"))):
        rows[path.stem] = grade(read_rows(path), Row.recalled)["all"]
    rows |= grade(read_rows(data / "recall/babi.jsonl"), Row.recalled)
    del rows["all"]
    print_table(["", *COUNTS], {name: list(map(str, row.values())) for name, row in rows.items()})


def made_up(count: int, dice: random.Random) -> list[str]:
    syllables = [a + b for a in "bdfgklmnprtvz" for b in "aiou"]
    return dice.sample(list(map("".join, itertools.product(syllables, repeat=3))), count)


def crowd(attributes: int) -> dict[str, str]:
    """Every owner has every attribute, and one in ten questions names a stranger."""
    dice, memory = random.Random(0), cubbylm.Memory()
    words = made_up(OWNERS + 100 + attributes, dice)
    owners, strangers = [word.title() for word in words[:OWNERS]], words[OWNERS : OWNERS + 100]
    slots = list(itertools.product(owners, ["locker", *words[OWNERS + 101 :]]))
    dice.shuffle(slots)
    known = {slot: str(dice.randrange(10**6)) for slot in slots}
    told = [f"{owner}'s {thing} is {value}." for (owner, thing), value in known.items()]
    telling = seconds(lambda: list(map(memory.tell, told)))

    asked = dice.sample(slots, QUESTIONS) + [(name.title(), "locker") for name in strangers[:50]]
    times, right = [], 0
    for slot in [slots[0], *asked[1:]]:
        question = "What is {}'s {}?".format(*slot)
        times.append(min(seconds(partial(memory.ask, question)) for _ in range(3)))
        fact = memory.ask(question)
        right += (fact and fact.value) == known.get(slot)
    return {
        "Exact answers": f"{right} of {len(asked)}",
        "`ask`, median": f"{1e3 * statistics.median(times):.2f} ms",
        "`tell`, mean": f"{1e3 * telling / len(told):.2f} ms",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    by_people(data)
    panels(data)
    print_columns({f"{OWNERS * count:,} facts": crowd(count) for count in (1, 100)})
