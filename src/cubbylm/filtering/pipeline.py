"""Run the stages. The input is read twice: to judge every record, and to copy those kept."""

import contextlib
import hashlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from cubbylm import __version__
from cubbylm.atomic import replacing
from cubbylm.cluster import usable_cores
from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError
from cubbylm.filtering import workers
from cubbylm.filtering.cut import Cut, cut_for_share, state_counts
from cubbylm.filtering.formats import Batch, Fields
from cubbylm.filtering.inputs import Inputs, Shape, check_apart, find_inputs
from cubbylm.filtering.journal import Journal, open_journal
from cubbylm.filtering.judging import BIT, Judge, State
from cubbylm.filtering.summary import Sampler, Summary, summary_of
from cubbylm.model import load

FIELDS = ("cubby_score", "cubby_perplexity", "cubby_repeated")
_WORTH_PROCESSES = 8 << 20  # bytes of files; less is done before they have started
_PATIENCE = 1_000  # bad records, before the first good one


@dataclass(frozen=True)
class Task:
    """All that the output depends on. With neither `keep` nor `below`, nothing is cut."""

    model: Path
    paths: list[Path]
    output: Path
    shape: Shape
    keep: Fraction | None = None
    below: float | None = None
    against: tuple[Path, ...] = ()
    most_repeated: float = 1
    adds_scores: bool = False


class Listener(NamedTuple):
    progress: Callable[[str], None]
    note: Callable[[str], None]


def run(
    task: Task, listener: Listener, jobs: int | None = None, dask: str | None = None
) -> Summary:
    """The output is the same, however the work is shared and however often it is cut short."""
    models = [task.model, *task.against]
    _check_output(task.output, models)
    inputs = find_inputs(task.paths, task.output, task.shape, FIELDS * task.adds_scores)
    for skipped in inputs.skipped:
        listener.note(f"skipped: {skipped.reason}")
    files, jobs = [*models, *inputs.sizes], jobs or usable_cores()
    plan, cut = _plan(task, files), Cut(math.inf if task.below is None else round(task.below * BIT))
    with open_journal(_beside(task.output, "scores"), plan) as journal:
        if journal.was_stale:
            listener.note("starting afresh, as the files or options of an unfinished run differ")
        model, *against = map(load, models)
        judge = Judge(inputs.format, model, tuple(against), task.most_repeated)
        judge.compile()
        with _workers_for(judge, inputs, jobs, dask, listener) as pool:
            _judge_all(inputs, pool, journal, listener)
        counts = state_counts(journal)
        if task.keep is not None:
            cut = cut_for_share(journal, counts, task.keep)
        sampler = Sampler(inputs.format)
        draft = _beside(task.output, "draft")
        draft.unlink(missing_ok=True)  # as a killed run leaves one
        with replacing(task.output, draft) as file:
            choices = _choices(inputs, journal, cut, sampler, listener)
            _write(inputs, choices, file, task.adds_scores, jobs)
            if _plan(task, files) != plan:
                raise _changed()
        return summary_of(journal, counts, cut, sampler.samples, inputs.skipped)


def _check_output(output: Path, models: list[Path]) -> None:
    if not output.resolve().parent.is_dir():
        raise CubbyError(f"cannot write {output}: there is no folder {output.parent}")
    if output == Path("-") or output.exists() and not output.is_file():
        raise CubbyError(f"cannot write {output}: it is not a file")
    for model in models:
        check_apart(model, output)


def _plan(task: Task, files: list[Path]) -> str:
    """Differs if the output might. Any write to a file moves its time of change."""
    stamps = [
        (path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for path, stat in zip(files, map(Path.stat, files), strict=True)
    ]
    return hashlib.sha256(repr((__version__, task, stamps)).encode()).hexdigest()


def _changed() -> CubbyError:
    return CubbyError("an input changed while it was being filtered, so nothing was written")


def _beside(output: Path, purpose: str) -> Path:
    """Hidden, so that it is not taken for data."""
    target = output.resolve()
    return target.with_name(f".{target.name}.cubby-{purpose}")


def _workers_for(
    judge: Judge, inputs: Inputs, jobs: int, dask: str | None, listener: Listener
) -> contextlib.AbstractContextManager[workers.Workers]:
    if dask:
        return workers.cluster(judge, dask, listener.note)
    if jobs == 1 or inputs.format.is_columnar or sum(inputs.sizes.values()) < _WORTH_PROCESSES:
        return workers.threads(judge, jobs)
    return workers.processes(judge, jobs)


def _judge_all(inputs: Inputs, pool: workers.Workers, journal: Journal, listener: Listener) -> None:
    counts, unsaid = state_counts(journal), []
    if counts.any():
        listener.note(f"resuming after {counts.sum():,} records")
    batches = itertools.islice(inputs.batches(is_whole=False), len(journal), None)
    for judged, share in pool.in_order(batches):
        counts += state_counts([judged.figures])
        unsaid += judged.problems
        if counts[State.SCORED] or counts[State.REPEATS]:
            for problem in unsaid:
                listener.note(f"skipped: {problem}")
            unsaid = []
        elif len(unsaid) > _PATIENCE:
            break
        journal.append(judged.figures)
        listener.progress(f"Scoring: {share:.0%}, {counts.sum():,} records")
    if unsaid:  # most likely the column is wrong, and one line says so better than millions
        raise CubbyError(unsaid[0])


_Choice = tuple[Batch, Array, Array]  # with its figures, and which records are kept


def _choices(
    inputs: Inputs, journal: Journal, cut: Cut, sampler: Sampler, listener: Listener
) -> Iterator[_Choice]:
    for read, chosen in itertools.zip_longest(inputs.batches(is_whole=True), cut.choices(journal)):
        if not read or not chosen or len(read[0].records) != len(chosen[0]):
            raise _changed()
        (batch, share), (figures, is_kept) = read, chosen
        sampler.add(batch, figures, is_kept)
        listener.progress(f"Writing: {share:.0%}")
        yield batch, figures, is_kept


def _write(
    inputs: Inputs, choices: Iterator[_Choice], file: IO[bytes], adds_scores: bool, jobs: int
) -> None:
    def selected(choice: _Choice) -> Any:
        batch, figures, is_kept = choice
        fields = _fields(figures[is_kept]) if adds_scores else {}
        return inputs.format.selected(batch, is_kept, fields)

    with inputs.format.writer(file) as write, workers.threads(selected, jobs) as pool:
        for records, _ in pool.in_order((choice, None) for choice in choices):
            write(records)


def _fields(figures: Array) -> Fields:
    perplexity, repeated = (figures[name].astype(np.float64) for name in ("perplexity", "repeated"))
    values = figures["score"] / BIT, perplexity.round(2), repeated.round(3)
    return dict(zip(FIELDS, values, strict=True))
