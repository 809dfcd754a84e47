"""`train`."""

import re
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from cubbylm.cli import options, terminal
from cubbylm.errors import CubbyError


def train(
    paths: options.Paths,
    output: Annotated[Path, Option("--output", "-o", help="Where to write the model.")],
    lines: options.Lines = False,
    column: options.Column = None,
    role_column: options.RoleColumn = None,
    group_column: options.GroupColumn = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    max_size: Annotated[str | None, Option(help="Prune the model to fit, such as 5MB.")] = None,
    memory: Annotated[str, Option(help="The most memory that training may use.")] = "4GB",
    keep_private: Annotated[
        bool,
        Option(
            "--keep-private",
            help="Also learn what privacy withholds: what one conversation alone holds,"
            " identifiers and secrets.",
        ),
    ] = False,
    tokenizer: Annotated[
        str | None,
        Option(help="Train a drafter in this LLM's ids: a hub's name, or a tokenizer.json."),
    ] = None,
    vocabulary: Annotated[
        int | None, Option(help="The most tokens: 4096, or 16384 on a drafter's board.")
    ] = None,
    board: Annotated[
        str | None, Option(help="Rows x columns, each 4, 8, 16 or 32: 16x16, or a drafter's 32x32.")
    ] = None,
    quota: Annotated[int | None, Option(help="The most tokens in a cell.")] = None,
    cells: Annotated[int, Option(help="How many cells a step opens.")] = 8,
    placement: Annotated[
        str, Option(help="refit, predecessor, neighbour, shuffled, prime-zeta or random.")
    ] = "refit",
    routes: Annotated[
        str, Option(help="The pointer's routes: any of nlet, shared-atom, identity, recency.")
    ] = "nlet,recency",
    dask: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Count on this Dask cluster, whose workers share TMPDIR."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Train a model on text, JSON, sheets, Parquet, chat exports or mail, compressed or not."""
    from cubbylm.training.pipeline import train as train_model

    options.check_output(output, "model")
    sides = re.fullmatch(r"(\d{1,9})x(\d{1,9})", board or "")
    if board is not None and not sides:
        raise CubbyError(f"a board is written like 16x16, not {board!r}")
    terminal.announce_compiling()
    files = options.open_files(paths, lines, column, role_column, group_column, encoding=encoding)
    began = time.perf_counter()
    with terminal.progress() as progress:
        model = train_model(
            files, seed, progress=progress, max_size=max_size, memory=memory,
            keep_private=keep_private, tokenizer=tokenizer, vocabulary=vocabulary, dask=dask,
            board=(int(sides[1]), int(sides[2])) if sides else None,
            quota=quota, cells=cells, placement=placement, routes=routes.replace(",", " ").split(),
        )  # fmt: skip
        model.save(output)
    options.note_skipped(files)
    info = model.info()
    if json:
        skipped = [each.fields() for each in files.skipped]
        count = sum(not each.is_hidden for each in files.skipped)
        terminal.say_json({**info, "skipped_files": count, "skipped": skipped})
    else:
        size, seconds = output.stat().st_size / 1e6, time.perf_counter() - began
        read = f"chats: {info['chats']:,}; plain texts: {info['documents'] - info['chats']:,}"
        terminal.say(f"Wrote {output}: {size:.1f} MB in {seconds:.1f} s ({read})")
    _note_withheld(info["private_tokens"], info["tokens"])


def _note_withheld(private: int, tokens: int) -> None:
    if private:
        terminal.note(f"privacy withheld {private:,} of {tokens:,} tokens ({private / tokens:.1%})")
    if 2 * private > tokens:
        terminal.note(
            "that is most of the text, as what one conversation alone holds is not learned;"
            " add more conversations, or --keep-private if only its writers will use the model"
        )
