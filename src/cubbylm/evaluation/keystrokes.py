"""Keystroke savings: how much typing three suggestions spare a careful typist."""

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

import regex

from cubbylm.corpus.documents import ROLES, Parsed
from cubbylm.model import Model
from cubbylm.session import Session
from cubbylm.tokens.words import UNSPACED, WORD

SHOWN = 3
SAMPLE = 100_000  # characters
_LONGEST = 5_000  # characters typed of any one message
_UNSPACED_RUN = regex.compile(f"{UNSPACED}+")

Suggester = Callable[[str], Iterable[str]]


def keys_to_type(message: str, suggest: Suggester) -> int:
    """Suggestions show before each character. Accepting one, with its space, is a key."""
    keys = len(message)
    for word in WORD.finditer(message):
        start, end = word.span()
        for typed in range(start, end):
            if word[0] in suggest(message[:typed]):
                keys -= end - typed - 1 + message.startswith(" ", end)
                break
    return keys


def keys_with(session: Session, role: str, message: str) -> int:
    """In a script without spaces, each character is a key, and the longest right unit is taken."""
    keys = keys_to_type(message, suggester(session, role))
    for run in _UNSPACED_RUN.finditer(message):
        typed = run.start()
        while typed < run.end():
            units = session.suggest(message[:typed], SHOWN, role)
            right = (each for each in units if message.startswith(each.text, each.start, run.end()))
            further = max([typed + 1, *(each.start + len(each.text) for each in right)])
            keys, typed = keys - (further - typed - 1), further
    return keys


def sampled_messages(
    model: Model,
    documents: Sequence[Parsed],
    characters: int = SAMPLE,
    roles: Container[str] = ROLES,
) -> Iterator[tuple[Session, str, str]]:
    """Evenly spaced messages by these roles, each with a session that holds those before it."""
    said = (content for each in documents for role, content in each.messages if role in roles)
    size = sum(min(len(content), _LONGEST) for content in said)
    chosen = itertools.cycle([True] + [False] * (size // characters))
    for document in documents:
        messages = document.messages
        sampled = [at for at, (role, _) in enumerate(messages) if role in roles and next(chosen)]
        session = model.session()
        for told, at in itertools.pairwise([0, *sampled]):
            for role, content in messages[told:at]:
                session.add(role, content)
            yield session, messages[at][0], messages[at][1][:_LONGEST]


def suggester(session: Session, role: str) -> Suggester:
    return lambda draft: [word.text.lstrip() for word in session.suggest(draft, SHOWN, role)]


def keystroke_savings(model: Model, documents: Sequence[Parsed]) -> float:
    keys = characters = 0
    for session, role, message in sampled_messages(model, documents):
        keys += keys_with(session, role, message)
        characters += len(message)
    return 1 - keys / characters if characters else 0.0
