"""`suggest`, `complete`, `score` and `info`."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cubbylm.cli import options, terminal

if TYPE_CHECKING:
    from cubbylm.session import Session

Text = Annotated[str, Argument(help="What has been typed so far.")]
Context = Annotated[
    list[str] | None,
    Option(help='An earlier message; repeat for more. Speakers alternate, or write "user: ...".'),
]
ProfilePath = Annotated[
    Path | None, Option(metavar="FILE", help="Draw on this profile. It learns nothing here.")
]


def suggest(
    model: options.ModelPath,
    text: Text,
    k: Annotated[int, Option("-k", help="How many words.")] = 3,
    context: Context = None,
    role: options.Role = None,
    profile: ProfilePath = None,
    json: options.Json = False,
) -> None:
    """Suggest whole words. A final space asks for the next one."""
    with _session(model, context or [], role, profile) as session:
        suggestions = session.suggest(text, k, role)
    if json:
        terminal.say_json([suggestion._asdict() for suggestion in suggestions])
    else:
        terminal.say_table([(each.text, f"{each.probability:.1%}") for each in suggestions])


def complete(
    model: options.ModelPath,
    text: Text,
    max_tokens: Annotated[int, Option(help="Stop after this many tokens.")] = 32,
    seed: Annotated[int | None, Option(help="Sample with this seed; otherwise greedy.")] = None,
    temperature: Annotated[
        float, Option(help="With --seed: below 1 is more focused, above 1 more varied.")
    ] = 1,
    context: Context = None,
    role: options.Role = None,
    profile: ProfilePath = None,
    json: options.Json = False,
) -> None:
    """Print what follows the text, to the end of its message."""
    with _session(model, context or [], role, profile) as session:
        tokens = session.generate(text, max_tokens, seed, role, temperature=temperature)
        completion = "".join(token.text for token in tokens)
    if json:
        terminal.say_json({"completion": completion})
    else:
        terminal.say(completion)


@contextlib.contextmanager
def _session(
    model: Path, context: list[str], role: str | None, profile: Path | None
) -> Iterator["Session"]:
    if profile:
        profile.stat()  # a mistyped name must not make an empty one
    with options.open_profile(profile) as taught:
        session = options.open_model(model).session(profile=taught)
        _add_context(session, context, role)
        yield session


def _add_context(session: "Session", context: list[str], role: str | None) -> None:
    """Unlabelled messages alternate, and the last is by whoever `role` answers."""
    from cubbylm.corpus.documents import ROLES, role_named

    speakers = ["user", "assistant"]
    if role and speakers[len(context) % 2] != role_named(role):
        speakers.reverse()
    for speaker, message in zip(itertools.cycle(speakers), context):
        label, colon, rest = message.partition(":")
        if colon and label.lower() in ROLES:
            session.add(label, rest.lstrip())
        else:
            session.add(speaker, message)


def score(
    model: options.ModelPath,
    paths: options.Paths,
    lines: Annotated[bool, Option("--lines", help="One result a line, row or group.")] = False,
    copy: Annotated[
        bool, Option("--copy", help="Score as the model predicts, so that repetition is cheap.")
    ] = False,
    column: options.Column = None,
    role_column: options.RoleColumn = None,
    group_column: options.GroupColumn = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Say how well text fits the model. Fewer bits per byte are a better fit."""
    from cubbylm.corpus.files import Prose
    from cubbylm.results import Score

    loaded = options.open_model(model)
    columns = column, role_column, group_column
    is_by_row = lines and column and not group_column  # results must line up with the rows
    files = options.open_files(
        paths, lines, *columns, encoding=encoding, guess_columns=not is_by_row
    )
    total = Score.of(0, 0, 0)
    for document in files.streamed():
        if isinstance(document, Prose):
            result = loaded.score_lines(document.lines, copy=copy)
        else:
            result = loaded.score(document, copy=copy)
        total = Score.of(
            total.bits + result.bits, total.bytes + result.bytes, total.tokens + result.tokens
        )
        if lines and json:
            terminal.say_json(result._asdict())
        elif lines:
            terminal.say(f"{result.bits_per_byte:.4f}")
    options.note_skipped(files)
    if json and not lines:
        terminal.say_json(total._asdict())
    elif not lines:
        terminal.say_fields({name: round(value, 4) for name, value in total._asdict().items()})


def info(model: options.ModelPath, json: options.Json = False) -> None:
    """Describe a model file."""
    fields = options.open_model(model).info()
    if json:
        terminal.say_json(fields)
        return
    if held := fields.pop("held_out", None):
        floats, integers = (held[kind] / held["bytes"] for kind in ("float_bits", "integer_bits"))
        fields["held-out bits per byte"] = f"{integers:.5f} ({floats:.5f} with float weights)"
    fields["board"] = " x ".join(map(str, fields["board"]))
    lists = {name: ", ".join(value) for name, value in fields.items() if isinstance(value, list)}
    terminal.say_fields(fields | lists)
