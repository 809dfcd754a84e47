"""`eval`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cubbylm.cli import options, terminal


def evaluate(
    model: options.ModelPath,
    paths: options.Paths,
    cells: Annotated[int | None, Option(help="How many cells a step opens.")] = None,
    lines: options.Lines = False,
    column: options.Column = None,
    role_column: options.RoleColumn = None,
    group_column: options.GroupColumn = None,
    encoding: options.Encoding = None,
    ranker: options.Ranker = None,
    json: options.Json = False,
) -> None:
    """Measure the model on text that it was not trained on, or grade a recall panel.

    A drafter replays the answers of a log, beside prompt lookup.
    """
    from cubbylm.evaluation.prediction import evaluate
    from cubbylm.evaluation.recall import is_panel
    from cubbylm.evaluation.replay import drafting_figures

    loaded = options.open_model(model)
    if all(is_panel(path, encoding) for path in paths):
        _grade(paths, encoding, ranker, json)
        return
    files = options.open_files(paths, lines, column, role_column, group_column, encoding=encoding)
    with terminal.progress() as progress:
        progress("Measuring")
        documents, is_drafter = list(files), loaded.borrowed is not None
        figures = (
            drafting_figures(loaded, documents)
            if is_drafter
            else evaluate(loaded, documents, cells)
        )
    options.note_skipped(files)
    if json:
        terminal.say_json(figures)
    else:
        (_show_drafting if is_drafter else _show_typing)(figures)


def _show_drafting(figures: dict[str, float]) -> None:
    shown = {name: f"{value:.2f}" for name, value in figures.items()}
    sparing = f"with {shown['confident_proposed_a_step']}, at the default confidence"
    terminal.say_table([
        ("tokens", f"{figures['tokens']:,}", f"in {figures['answers']:,} answers"),
        ("tokens a step", shown["tokens_a_step"], "with 8 proposed"),
        ("", shown["confident_tokens_a_step"], sparing),
        ("prompt lookup", shown["prompt_lookup_tokens_a_step"], "with up to 8"),
        ("bits per byte", f"{figures['bits_per_byte']:.3f}", "of prompts and answers"),
    ])  # fmt: skip


def _show_typing(figures: dict[str, float]) -> None:
    rate = {name: f"{value:.1%}" for name, value in figures.items()}
    terminal.say_table([
        ("tokens", f"{figures['tokens']:,}", ""),
        ("bits per byte", f"{figures['bits_per_byte']:.3f}", ""),
        ("top-1", rate["top1"], f"successor table {rate['successor_table_top1']}"),
        ("top-3", rate["top3"], ""),
        ("reach", rate["reach"], f"fixed list of 128 {rate['fixed_list_reach']}"),
        ("keystroke savings", rate["keystroke_savings"], "with three suggestions"),
        ("ghost text shown", rate["ghost_shown"], "of keystrokes"),
        ("ghost text right", rate["ghost_right"], "of those shown"),
        ("ghost text savings", rate["ghost_savings"], "of characters"),
    ])  # fmt: skip


def _grade(paths: list[Path], encoding: str | None, ranker_path: Path | None, json: bool) -> None:
    from cubbylm.evaluation.recall import COUNTS, grade
    from cubbylm.recall.ranker import Ranker
    from cubbylm.recall.rows import read_rows

    ranker = Ranker.read(ranker_path) if ranker_path else None
    rows = (row for path in paths for row in read_rows(path, encoding))
    counts = grade(rows, lambda row: row.recalled(ranker))
    if json:
        terminal.say_json({**counts.pop("all"), "kinds": counts})
    else:
        terminal.say_table([("", *COUNTS), *((kind, *of.values()) for kind, of in counts.items())])
