"""Training keeps its text on disk and counts it in parts, here or on a cluster."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from tokenizers import ByteLevelBPETokenizer

import cubbylm
from benchmarks.canaries import VALUES, WORDS, planted
from cubbylm.corpus import counts, private, scratch
from cubbylm.corpus.documents import parse
from cubbylm.corpus.holders import PUBLIC
from cubbylm.format.schema import tensors_of
from cubbylm.tokens.spelling import BOUNDARY, MARKS
from cubbylm.training import borrowing, budget, corpus, learning, partitions, stream
from cubbylm.training.contexts import CONTEXTS
from cubbylm.training.counting import Terms, joined
from cubbylm.training.held_out import hold_out
from cubbylm.training.partitions import Partitions
from cubbylm.training.preparing import prepare
from cubbylm.training.settings import Settings
from cubbylm.training.sightings import Text
from cubbylm.training.workers import Threads


@pytest.fixture(scope="module")
def mixed(chats):
    """Chats with secrets and a copy, lone rows, and prose that is longer than a shard."""
    text, _ = planted(chats[:260], VALUES + WORDS, random.Random(0))
    prose = "\n".join(message["content"] for chat in chats[300:400] for message in chat)
    return [*text, prose, text[3], *([message] for message in chats[500])]


@pytest.fixture(scope="module")
def prepared(mixed):
    return prepare(mixed, Settings(), lambda _: None)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """For temporary files."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_TASK", 3000)
    monkeypatch.setattr(budget, "_PIECE", 1)


def partitions_of(prepared, size):
    engine, workers = prepared.engine, Threads(2)
    text = Text.of(prepared.stream, engine.traits, engine.registry.atoms, size, workers)
    return Partitions(text, workers)


def tallies(prepared, size, price=0.05):
    parted, vocabulary = partitions_of(prepared, size), len(prepared.engine.registry.atoms)
    for context in CONTEXTS:
        parted.sight(context)
        yield joined(parted.count(Terms(context, vocabulary, 2, price, price, np.zeros(16))))


def file_of(model, path):
    model.save(path)
    return path.read_bytes()


def test_counts_do_not_depend_on_how_the_text_and_its_rows_are_cut(prepared, monkeypatch):
    whole = list(tallies(prepared, 1 << 20))
    monkeypatch.setattr(partitions, "_LEAST_ROOM", 300)  # so that many rows come in pieces
    monkeypatch.setattr(partitions, "_SKEW", 0)
    for one, other in zip(whole, tallies(prepared, 9001), strict=True):
        assert len(one.keys)
        for name, each in one._asdict().items():
            assert np.array_equal(each, getattr(other, name)), name


def test_a_witness_is_counted_once_however_many_shards_hold_it(prepared):
    tokens = prepared.stream.tokens.read((0, len(prepared.stream)))
    is_hidden = tokens["level"] == private.HIDDEN
    ids = np.where(is_hidden, -1, tokens["id"]).tolist()
    pairs = {(ids[at - 1], ids[at]) for at in range(1, len(ids)) if not is_hidden[at]}
    assert next(tallies(prepared, 2000, price=0)).seen.tolist() == [len(pairs)]


def test_the_file_is_the_same_when_everything_overflows_to_disk(mixed, folder, monkeypatch):
    usual = file_of(cubbylm.train(mixed), folder.parent / "usual")
    monkeypatch.setattr(scratch, "ITEMS_IN_MEMORY", 100)
    monkeypatch.setattr(counts, "MOST_IN_MEMORY", 20)
    monkeypatch.setattr(private, "MOST_IN_MEMORY", 20)
    monkeypatch.setattr(corpus, "_ENCODED_AT_ONCE", 3000)
    monkeypatch.setattr(stream, "_BATCH", 777)
    named = []
    model = cubbylm.train(iter(mixed), progress=lambda _: named.extend(folder.iterdir()))
    assert file_of(model, folder.parent / "spilled") == usual
    assert model.info()["private_tokens"] and not named


def test_a_drafter_is_the_same_however_its_text_is_batched(mixed, tmp_path, monkeypatch):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(map(str, mixed[:20]), 300, show_progress=False)
    tokenizer.save(path := str(tmp_path / "tokenizer.json"))
    options = {"tokenizer": path, "vocabulary": 512, "board": (8, 4)}
    usual = file_of(cubbylm.train(mixed[:100], **options), tmp_path / "usual")
    monkeypatch.setattr(borrowing, "_BATCH", 7)
    model = cubbylm.train(mixed[:100], **options)
    assert file_of(model, tmp_path / "batched") == usual
    assert model.info()["private_tokens"] and "held_out" in model.info()


def test_counts_that_overflow_stay_exact(monkeypatch):
    monkeypatch.setattr(counts, "MOST_IN_MEMORY", 8)
    keys = random.Random(0).choices(["a\0b", "a\0c", "1", "01", "É", *"qwertyuiop"], k=500)
    ours = counts.Counts()
    for at in range(0, len(keys), 7):
        ours.update(keys[at : at + 7])
    assert {key: ours[key] for key in ours} == Counter(keys)
    assert ours["absent"] == 0


def test_held_out_text_is_whole_and_opens_like_documents(prepared):
    [held], ids = hold_out(prepared.stream, seed=0), prepared.stream.ids()
    taken = ids[stream.is_within(held.ranges, 0, len(ids))]
    added = Counter(held.ids.tolist())
    added.subtract(taken.tolist())
    assert min(added.values()) == 0 and max(+added) < MARKS
    assert held.ids[0] == BOUNDARY
    assert (held.ids[1:][held.ids[:-1] == BOUNDARY] < MARKS).all()


def test_each_token_knows_its_conversation(monkeypatch):
    monkeypatch.setattr(corpus, "_ENCODED_AT_ONCE", 5)
    one, other = ([{"role": "user", "content": text}] * 2 for text in ("one chat", "another"))
    read = corpus.Corpus(map(parse, [one, "some prose", other, one]), 10**9, keep_private=False)
    laid = read.stream(read.learn_vocabulary(300))
    tokens = laid.tokens.read((1, len(laid)))
    documents = np.split(tokens["holder"], 1 + np.flatnonzero(tokens["id"] == BOUNDARY)[:-1])
    assert [set(each.tolist()) for each in documents] == [{0}, {PUBLIC}, {1}, {0}]


def test_a_large_text_is_sampled_counted_once_and_pruned_as_it_goes(chats, monkeypatch):
    plan = budget.plan
    monkeypatch.setattr(budget, "plan", lambda *given: plan(*given)._replace(model_bytes=30_000))
    monkeypatch.setattr(learning, "_NOT_MISSED", 2)
    monkeypatch.setattr(corpus, "_WORDS_SAMPLE", 50_000)
    monkeypatch.setattr(stream, "_BIGRAM_SAMPLE", 20_000)
    monkeypatch.setattr(stream, "_BATCH", 1000)
    model = cubbylm.train(chats[:400])
    rows = [each for name, each in tensors_of(model.engine).items() if name.startswith("rows.")]
    assert 20_000 < sum(each.nbytes for each in rows) <= 30_100
    assert model.complete("Thank you v", max_tokens=3) == "ery much."


def test_more_chats_than_the_budget_can_compare_are_refused(chats, monkeypatch):
    monkeypatch.setattr(budget, "BYTES_FOR_A_CHAT", 10**9)
    with pytest.raises(cubbylm.CubbyError, match="3 chats from their copies"):
        cubbylm.train(chats)


def test_a_full_disk_is_a_clear_error(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (6_000_000, limits[1]))
    try:
        with pytest.raises(cubbylm.CubbyError, match=f"no room .* in {folder}; .* TMPDIR"):
            cubbylm.train(iter(lambda: "word " * 10_000, None))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


class DiesOnce(WorkerPlugin):
    """The first worker to begin its tenth partition is killed."""

    def __init__(self, flag):
        self.flag, self.begun = flag, 0

    def transition(self, key, _start, finish, **_):
        self.begun += finish == "executing" and "reduce" in str(key)
        if self.begun == 10 and not self.flag.exists():
            self.flag.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.usefixtures("small_tasks")
def test_a_cluster_that_loses_a_worker_gives_the_same_file(cli, mixed, folder):
    records = ({"messages": each} for each in mixed[:80])
    here, there, flag = (folder.parent / name for name in ("here", "there", "killed"))
    (text := folder.parent / "text.jsonl").write_text("\n".join(map(json.dumps, records)))
    words = "train", text, "--json", "-o"
    cli(*words, here).json()
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, local_directory=folder.parent, **options) as cluster,
        Client(cluster) as client,
    ):
        client.register_plugin(DiesOnce(flag))
        cli(*words, there, "--dask", cluster.scheduler_address).json()
    assert flag.exists() and there.read_bytes() == here.read_bytes()
    assert not list(folder.glob("cubbylm-*"))


def test_a_clusters_folder_is_private_and_goes_even_if_training_is_killed(folder):
    program = """
import sys
from cubbylm.training.workers import swept_folder
with swept_folder() as folder:
    (folder / "text").write_text("private")
    print(folder.stat().st_mode & 0o777, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as child:
        assert int(child.stdout.readline()) == 0o700 and list(folder.glob("*/text"))
        child.kill()
        child.stdout.read()  # the sweeper holds it open until it has done
    assert not list(folder.iterdir())
