"""The dialogues in this folder, which are model-written and model-labelled, and variants of them.

A line is `kind || message | ... | question || answer || distractor ; ...`, with `-` for none and
`A: ` before what the assistant says.
"""

import random
import re
from collections.abc import Iterator
from importlib import resources

from cubbylm.recall.english.clauses import is_correction
from cubbylm.recall.english.intents import DO_NOT_KNOW
from cubbylm.recall.english.questions import GENERAL, Question, read_question
from cubbylm.recall.english.values import family_of, kind_of
from cubbylm.recall.english.words import read_words
from cubbylm.recall.forgetting import mentions
from cubbylm.recall.rows import Row
from cubbylm.recall.teaching.generated import made_up_name

_PUNCTUATION = re.compile(r"[.,?!](?=\s|$)|['’](?=s\b|t\b|m\b)")
_EXPECTED = {  # the families of value that can answer each form of question
    "who": "name text",
    "where": "name text address number link",
    "when": "day clock number duration",
    "what time": "clock number",
    "what day": "day",
    "how old": "number duration",
    "how far": "length duration",
    "how long": "duration length number day clock",
    "how many": "number duration length weight volume temperature speed data",
    "how much": "money number duration length weight volume temperature speed data",
}


def written_rows() -> dict[str, list[Row]]:
    """By file. Each file has an author of its own."""
    folder = resources.files("cubbylm.recall.teaching") / "dialogues"
    return {
        file.name.removesuffix(".txt"): list(map(_row, file.read_text("utf-8").splitlines()))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
    }


def _row(line: str) -> Row:
    kind, chat, answer, distractors = (part.strip() for part in line.split("||"))
    messages = [
        ("assistant", said[3:]) if said.startswith("A: ") else ("user", said)
        for said in chat.split(" | ")
    ]
    others = [] if distractors == "-" else distractors.split(" ; ")
    return Row(kind, messages, None if answer == "-" else answer, others)


def variants(row: Row, others: list[Row], dice: random.Random) -> Iterator[Row]:
    """The row as it is; and sometimes typed carelessly, asked in vain, or among other talk."""
    yield row
    if dice.random() < 0.25:
        yield _careless(row)
    if row.answer and dice.random() < 0.35:
        yield from _untold(row, row.answer)
    if row.answer and dice.random() < 0.15:
        yield from _about_a_stranger(row, dice)
    if row.answer and dice.random() < 0.3:
        yield from _of_another_kind(row, row.answer, dice.choice(others).answer or row.answer)
    if dice.random() < 0.25:
        yield from _about_something_else(row, dice.sample(others, 12))
    if row.answer and dice.random() < 0.05:
        yield _forgotten(row, row.answer)
    if dice.random() < 0.15:
        yield from _asked_before(row, dice)
    if dice.random() < 0.25:
        yield from _among(row, dice.choice(others), dice)


def _careless(row: Row) -> Row:
    def typed(text: str) -> str:
        return _PUNCTUATION.sub("", text).lower()

    messages = [(role, typed(content)) for role, content in row.messages]
    return Row(
        row.kind, messages, row.answer and typed(row.answer), list(map(typed, row.distractors))
    )


def _untold(row: Row, answer: str) -> Iterator[Row]:
    """Without the answer's message. An older value or a stray pronoun could still be right."""
    pattern, rivals = mentions([answer]), mentions(row.distractors)
    left = [each for each in row.messages[:-1] if not pattern.search(each[1])]
    words = [word for role, content in row.messages[:-1] for word in read_words(content, role)]
    is_tangled = is_correction(words) or any(word.tag == "it" for word in words)
    if row.kind != "update" and not is_tangled and any(rivals.search(each[1]) for each in left):
        yield Row("near_miss", [*left, row.messages[-1]], None, row.distractors)


def _about_a_stranger(row: Row, dice: random.Random) -> Iterator[Row]:
    role, question = row.messages[-1]
    if names := [word for word in read_words(question, role)[1:] if word.tag == "name"]:
        name = dice.choice(names)
        asked = question[: name.start] + made_up_name(dice) + question[name.end :]
        yield Row("near_miss", [*row.messages[:-1], (role, asked)], None, [row.answer or ""])


def _of_another_kind(row: Row, answer: str, other: str) -> Iterator[Row]:
    """With a time where a place was asked for, say."""
    role, question = row.messages[-1]
    expected = _EXPECTED.get(read_question(question, role, lambda _: ()).form, "").split()
    family = family_of(kind_of(read_words(other, role)))
    if row.kind != "update" and expected and family not in expected:
        pattern = mentions([answer])
        messages = [(role, pattern.sub(lambda _: other, said)) for role, said in row.messages]
        yield Row("near_miss", messages, None, [])


def _about_something_else(row: Row, others: list[Row]) -> Iterator[Row]:
    """With another chat's question of the same form, none of whose words was said."""

    def read(each: Row) -> Question:
        return read_question(each.messages[-1][1], "user", lambda _: ())

    said = {word.atom for role, content in row.messages for word in read_words(content, role)}
    for other in others:
        theirs = {term.atom for term in read(other).terms} - GENERAL
        if read(other).form == read(row).form and theirs and theirs.isdisjoint(said):
            yield Row("never_told", [*row.messages[:-1], other.messages[-1]], None, [])
            return


def _forgotten(row: Row, answer: str) -> Row:
    """The answer is gone, with the values that it replaced."""
    pattern = mentions([answer, *row.distractors * (row.kind == "update")])
    messages = [(role, pattern.sub(" ", said)) for role, said in row.messages[:-1]]
    return Row("forgotten", [*messages, row.messages[-1]], None, [])


def _asked_before(row: Row, dice: random.Random) -> Iterator[Row]:
    """A client that sends the whole chat each time sends earlier answers too."""
    question, first = row.messages[-1], row.messages[0]
    stale = [each for each in row.distractors if row.kind == "update" and each in first[1]]
    if stale:
        yield row._replace(messages=[first, question, ("assistant", stale[0]), *row.messages[1:]])
    elif dice.random() < 0.5:
        yield row._replace(messages=[question, ("assistant", DO_NOT_KNOW), *row.messages])


def _among(row: Row, other: Row, dice: random.Random) -> Iterator[Row]:
    """With another chat's statements before or after, if they are about something else."""
    role, question = row.messages[-1]
    asked = {
        word.atom for word in read_words(question, role) if word.tag in ("word", "name", "verb")
    }
    said = {word.atom for role, content in other.messages for word in read_words(content, role)}
    if asked and asked.isdisjoint(said):
        parts = [row.messages[:-1], other.messages[:-1]]
        dice.shuffle(parts)
        yield row._replace(messages=[*parts[0], *parts[1], row.messages[-1]])


def blanks(row: Row, dice: random.Random) -> Iterator[Row]:
    """Statements to finish: the answer's again, and one that is being made for the first time."""
    told = row.messages[:-1]
    if row.answer and row.kind not in ("update", "pronoun"):
        for role, content in told:
            if (found := mentions([row.answer]).search(content)) and found.start():
                yield row._replace(
                    messages=[*told, (role, content[: found.start()])], is_blank=True
                )
                break
    statements = [at for at, (role, _) in enumerate(told) if role == "user"]
    if len(statements) > 1 and row.kind != "update":
        at = dice.choice(statements[1:])
        words = read_words(told[at][1], "user")[1:]
        earlier = " ".join(content for _, content in told[:at]).lower()
        starts = [w.start for w in words if w.tag in ("number", "name") and w.text not in earlier]
        for start in dice.sample(starts, min(len(starts), 1)):
            yield Row(
                "never_told", [*told[:at], ("user", told[at][1][:start])], None, [], is_blank=True
            )
