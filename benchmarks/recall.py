"""Recall: its answers on human text and on the panels, and its speed by version and by size."""

import argparse
import functools
import gc
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cubbylm
from benchmarks.common import print_table, read, seconds
from benchmarks.release import beside_release
from cubbylm.evaluation.recall import COUNTS, grade
from cubbylm.recall.rows import Row, read_rows
from cubbylm.recall.teaching.labelled import SETS

SIZES = 1_000, 100_000  # messages
OWNERS, STRANGERS, QUESTIONS = 1_000, 50, 500
Chat = list[tuple[str, str]]


def dev_rows(data: Path, name: str) -> list[Row]:
    return list(read_rows(data / "recall" / name / "dev.jsonl.gz"))


def by_chat(rows: Iterable[Row]) -> dict[tuple[tuple[str, str], ...], list[Row]]:
    chats = {}
    for row in rows:
        chats.setdefault(tuple(row.messages[:-1]), []).append(row)
    return chats


def print_grades(grades: dict[str, dict[str, int]]) -> None:
    rows = {}
    for name, counts in grades.items():
        answerable, unanswerable = counts["answerable"], counts["unanswerable"]
        total = answerable + unanswerable
        rows[name] = [
            f"{counts['right']} of {answerable} ({counts['right'] / answerable:.0%})",
            f"{counts['wrong']} of {total} ({counts['wrong'] / total:.0%})",
            f"{counts['missed']}",
            f"{counts['abstained']} of {unanswerable}",
        ]
    print_table(["", "Right", "Wrong, of all", "Missed", "Rightly silent"], rows)


def people(data: Path) -> None:
    print_grades({name: grade(dev_rows(data, name), Row.recalled)["all"] for name in SETS})


def panels(data: Path) -> None:
    rows = {}
    for path in (data / "recall/everyday.jsonl", *sorted(Path(__file__).parent.glob("panels/*"))):
        rows[path.stem] = grade(read_rows(path), Row.recalled)["all"]
    rows |= grade(read_rows(data / "recall/babi.jsonl"), Row.recalled)
    del rows["all"]
    print_table(["", *COUNTS], {name: list(map(str, row.values())) for name, row in rows.items()})


def release(data: Path) -> None:
    beside_release(dev_rows(data, "sgd"))


def made_up(count: int, dice: random.Random) -> list[str]:
    syllables = [a + b for a in "bdfgklmnprtvz" for b in "aiou"]
    return dice.sample(list(map("".join, itertools.product(syllables, repeat=3))), count)


def caches() -> list[Callable[..., object]]:
    """Recall's caches of text. Those with no bound hold what is loaded once, such as weights."""
    kind = type(functools.cache(print))
    found = (each for each in gc.get_objects() if type(each) is kind and each.cache_info().maxsize)
    return [each for each in found if each.__module__.startswith("cubbylm.recall")]


def timed(told: Chat, questions: list[str]) -> tuple[dict[str, float], list[str | None]]:
    """Seconds, and the answers.

    Caches hold all of a small memory and little of a large one, but emptying them adds a cost to
    both that shrinks their ratio. So each question is timed when it is new, and again without them.
    """
    new, uncached, values = [], [], []
    with cubbylm.Memory() as memory:
        telling = seconds(lambda: [memory.tell(text, speaker) for speaker, text in told])
        for question in questions:
            began = time.perf_counter()
            fact = memory.ask(question)
            new.append(time.perf_counter() - began)
            values.append(fact and fact.value)
        filled = caches()
        for question in questions:
            for cache in filled:
                cache.cache_clear()
            uncached.append(seconds(functools.partial(memory.ask, question)))
    return {
        "`ask`, a new question, median": statistics.median(new),
        "`ask`, caches emptied, median": statistics.median(uncached),
        "`tell`, mean": telling / len(told),
    }, values


def print_growth(title: str, times: list[dict[str, float]], more: dict[str, list[str]]) -> None:
    small, large = times
    rows = {
        name: [f"{1e3 * each:.2f} ms", f"{1e3 * large[name]:.2f} ms", f"{large[name] / each:.2f}"]
        for name, each in small.items()
    }
    print_table([title, *(f"{size:,} messages" for size in SIZES), "Ratio"], rows | more)


def crowd(_: Path) -> None:
    """Every owner has every attribute, and some questions name a stranger."""
    times, exact = [], []
    for size in SIZES:
        dice = random.Random(0)
        words = made_up(OWNERS + STRANGERS + size // OWNERS - 1, dice)
        names = [word.title() for word in words[: OWNERS + STRANGERS]]
        slots = list(itertools.product(names[:OWNERS], ["locker", *words[len(names) :]]))
        dice.shuffle(slots)
        known = {slot: str(dice.randrange(10**6)) for slot in slots}
        told = [("user", f"{owner}'s {thing} is {known[owner, thing]}.") for owner, thing in slots]
        asked = dice.sample(slots, QUESTIONS) + [(name, "locker") for name in names[OWNERS:]]
        taken, values = timed(told, [f"What is {owner}'s {thing}?" for owner, thing in asked])
        right = sum(value == known.get(slot) for slot, value in zip(asked, values, strict=True))
        times.append(taken)
        exact.append(f"{right} of {len(asked)}")
    print_growth("Tidy facts", times, {"Exact answers": [*exact, ""]})


def first_messages(chats: Iterable[Chat], count: int) -> list[Chat]:
    """The first chats, cut to hold this many messages in all."""
    taken = []
    for messages in chats:
        taken.append(list(messages[:count]))
        if not (count := count - len(taken[-1])):
            return taken
    raise ValueError(f"the chats are {count:,} messages short")


def chat(data: Path) -> None:
    """The same questions at both sizes, about chats that are scattered among other chats."""
    labelled = by_chat(dev_rows(data, "chitchat"))
    asked_about = first_messages(labelled, SIZES[0])
    rows = (row for messages in asked_about for row in labelled.get(tuple(messages), ()))
    questions = list(dict.fromkeys(row.messages[-1][1] for row in rows))
    others, times = [each.messages for each in read(data / "chitchat", "train")], []
    for size in SIZES:
        chats = first_messages([*asked_about, *others], size)
        random.Random(0).shuffle(chats)
        times.append(timed([*itertools.chain(*chats)], questions)[0])
    print_growth(f"`chitchat`, {len(questions)} questions", times, {})


PARTS = {part.__name__: part for part in (people, panels, release, crowd, chat)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    for name in given.only:
        PARTS[name](given.data)
