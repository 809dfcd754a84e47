"""The dialogues in this folder, which are model-written and model-labelled, and variants of them.

A line is `kind || message | ... | question || answer || distractor ; ...`, with `-` for none and
`A: ` before what the assistant says.
"""

import random
import re
from collections.abc import Iterator
from importlib import resources

from cubbylm.recall import english
from cubbylm.recall.english.clauses import is_correction
from cubbylm.recall.english.intents import DO_NOT_KNOW
from cubbylm.recall.english.questions import GENERAL, Question, read_question
from cubbylm.recall.english.values import family_of, kind_of
from cubbylm.recall.english.words import CONTENT, read_words
from cubbylm.recall.forgetting import mentions
from cubbylm.recall.rows import Row
from cubbylm.recall.teaching.generated import made_up_name

_PUNCTUATION = re.compile(r"[.,?!](?=\s|$)|['’](?=s\b|t\b|m\b)")
_DOUBTS = [
    "I wonder if {}.", "Not sure whether {}.", "Do you know if {}?", "Find out whether {}.",
    "She asked me if {}, no clue.", "Suppose {}.", "Could you see if {}?",
]  # fmt: skip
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
    if row.answer and dice.random() < 0.5:
        yield from _corrected_later(row, row.answer, dice.sample(others, 300))
    if row.answer and dice.random() < 0.5:
        yield from _beside_a_twin(row, row.answer, others, dice)
    if row.answer and dice.random() < 0.18:
        yield from _unasserted(row, row.answer, dice)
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


def _only_mention(row: Row, answer: str) -> int | None:
    """The message that alone states the answer, if it leans on no other."""
    found = [
        at for at, (_, said) in enumerate(row.messages[:-1]) if mentions([answer]).search(said)
    ]
    is_plain = len(found) == 1 and row.kind not in ("update", "pronoun")
    return found[0] if is_plain and row.messages[found[0]][0] == "user" else None


def _beside_a_twin(row: Row, answer: str, others: list[Row], dice: random.Random) -> Iterator[Row]:
    """The answer's message again, about another person or thing: beside it, or in its place."""
    if (at := _only_mention(row, answer)) is None:
        return
    text, question = row.messages[at][1], row.messages[-1]
    asked = read_question(question[1], "user", lambda _: ())
    named = {term.atom for term in asked.terms if term.tag in ("name", "word")} - GENERAL
    keys = [w for w in read_words(text, "user") if w.atom in named and w.text not in answer.lower()]
    some = dice.sample(others, 30)
    kind = kind_of(read_words(answer, "user"))
    values = [o.answer for o in some if o.answer and kind_of(read_words(o.answer, "user")) == kind]
    nouns = [w.text for o in some for w in read_words(o.messages[-1][1], "user") if w.tag == "word"]
    if not (keys and values and nouns) or answer in values[0] or values[0] in answer:
        return
    key = dice.choice(keys)
    instead = made_up_name(dice) if key.tag == "name" else dice.choice(nouns)
    twin = mentions([text[key.start : key.end]]).sub(lambda _: instead, text)
    said = row.messages[:-1]
    if dice.random() < 0.5:
        twin = mentions([answer]).sub(lambda _: values[0], twin)
        if not any(each in text for each in row.distractors):
            said.insert(dice.choice([at, len(said), len(said)]), ("user", twin))
            yield row._replace(messages=[*said, question])
        return
    said[at] = "user", twin
    # What is asked about did come up, with something else said of it.
    other = next(
        (o for o in some if o.kind != "update" and _only_mention(o, o.answer or "?") == 0), None
    )
    swapped = (
        [w for w in read_words(other.messages[0][1], "user") if w.tag == key.tag] if other else []
    )
    if (
        other
        and swapped
        and read_question(other.messages[-1][1], "user", lambda _: ()).form != asked.form
    ):
        aside = other.messages[0][1]
        aside = aside[: swapped[0].start] + text[key.start : key.end] + aside[swapped[0].end :]
        said.insert(dice.choice([0, len(said)]), ("user", aside))
    yield Row("near_miss", [*said, question], None, [])


def _corrected_later(row: Row, answer: str, others: list[Row]) -> Iterator[Row]:
    """With another chat's correction, if that names nothing but a value of the same kind."""
    if (at := _only_mention(row, answer)) is None or any(
        each in row.messages[at][1] for each in row.distractors
    ):
        return
    kind = kind_of(read_words(answer, "user"))
    for other in others:
        new = other.answer if other.kind == "update" else None
        if new and answer not in new and kind_of(read_words(new, "user")) == kind:
            *told, (_, correction) = [
                ("user", ""),
                *(m for m in other.messages[:-1] if m[0] == "user"),
            ]
            earlier = {word.atom for _, text in told for word in read_words(text, "user")}
            named = {word.atom for word in read_words(correction, "user") if word.tag in CONTENT}
            spare = named - english.CHANGES - {word.atom for word in read_words(new, "user")}
            is_bare = len(spare) <= (0 if family_of(kind) in ("text", "name") else 2)
            if told[1:] and new in correction and is_bare and earlier.isdisjoint(named):
                said = [*row.messages[: at + 1], ("user", correction), *row.messages[at + 1 :]]
                yield Row("update", said, new, [answer])
                return


def _unasserted(row: Row, answer: str, dice: random.Random) -> Iterator[Row]:
    """The answer's message only wonders, or denies."""
    at = _only_mention(row, answer)
    words = [] if at is None else read_words(row.messages[at][1], "user")
    if (
        at is None
        or len(words) > 14
        or any(w.tag in ("and", "but", "mark", "not", "stop") for w in words[:-1])
    ):
        return
    text = row.messages[at][1].rstrip(".!")
    verb = next((word for word in words if word.tag in ("be", "verb", "have")), None)
    if verb and dice.random() < 0.5:
        if verb.tag == "be":
            text = text[: verb.end] + dice.choice([" not", "n't", " never"]) + text[verb.end :]
        else:
            text = (
                text[: verb.start]
                + dice.choice(["never ", "didn't ", "no longer "])
                + text[verb.start :]
            )
    elif verb and verb.text in ("is", "was", "are") and dice.random() < 0.5:
        text = f"{verb.text.title()} {text[0].lower()}{text[1 : verb.start]}{text[verb.end + 1 :]}?"
    else:
        text = dice.choice(_DOUBTS).format(
            text if words[0].tag == "name" else text[0].lower() + text[1:]
        )
    yield Row("near_miss", [*row.messages[:at], ("user", text), *row.messages[at + 1 :]], None, [])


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
