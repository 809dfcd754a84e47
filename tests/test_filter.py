"""`cubbylm filter`."""

import csv
import datetime
import io
import json
import os
import random
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster

import cubbylm
from cubbylm.corpus.compression import compressor
from cubbylm.corpus.decoding import open_text
from cubbylm.filtering import lines, pipeline
from cubbylm.filtering.cut import cut_for_share, state_counts
from cubbylm.filtering.judging import FIGURES, State
from cubbylm.filtering.repetition import LONGEST_RUN, SHORTEST_COPY, repeated_shares
from cubbylm.tokens.spelling import MARKS

GOOD, ODD = "I would like a refund, café", "Zq xjv “wkp” gfh"


@pytest.fixture(autouse=True)
def small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lines, "BATCH_BYTES", 2_000)


@pytest.fixture(scope="module")
def texts(unseen):
    said = [message["content"] for chat in unseen for message in chat][:200]
    return [text[::-1] if number % 3 else text for number, text in enumerate(said)]


@pytest.fixture(scope="module")
def records(texts):
    """Spaced and escaped as no writer of ours would."""
    return [
        b'{ "id":%d.50,"text" :%b}\r\n' % (n, json.dumps(t).encode()) for n, t in enumerate(texts)
    ]


@pytest.fixture
def filtered(cli, model_path, tmp_path):
    def run(content, *words, name="in.jsonl", output="out"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        run.outcome = cli("filter", model_path, name, "-o", output, "--overwrite", *words)
        assert run.outcome.status == 0, run.outcome.err
        return (tmp_path / output).read_bytes()

    return run


def best(scores, count):
    return sorted(np.argsort(np.round(scores, 6), kind="stable")[:count].tolist())


def bits(model, texts):
    return np.array([model.score(text).bits_per_byte for text in texts])


def test_kept_records_are_the_best_whole_and_in_order(filtered, model, texts, records, tmp_path):
    scores, whole = bits(model, texts), b"".join(records)
    assert filtered(whole, "--keep", "30%") == b"".join(records[at] for at in best(scores, 60))
    below = best(scores, np.sum(scores < 3))
    assert filtered(whole, "--below", 3, "--jobs", 1) == b"".join(records[at] for at in below)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.jsonl", "out"]


def test_against_ranks_by_the_difference(filtered, model, texts, records):
    general = cubbylm.train(texts)
    general.save("general.cubby")
    expected = best(bits(model, texts) - bits(general, texts), 100)
    assert expected != best(bits(model, texts), 100)
    kept = filtered(b"".join(records), "--keep", "50%", "--against", "general.cubby")
    assert kept == b"".join(records[at] for at in expected)


def test_of_two_samples_the_one_that_lacks_a_record_judges_it(filtered, model, texts, records):
    halves = [cubbylm.train(texts[at::2]) for at in range(2)]
    for at, half in enumerate(halves):
        half.save(f"{at}.cubby")
    expected = best(bits(model, texts) - np.maximum(*(bits(half, texts) for half in halves)), 100)
    words = "--keep", "50%", "--against", "0.cubby", "--against", "1.cubby"
    assert filtered(b"".join(records), *words) == b"".join(records[at] for at in expected)


@pytest.mark.parametrize("seed", range(20))
def test_a_share_is_exact_whatever_the_ties(seed):
    dice = np.random.default_rng(seed)
    figures, spread = np.zeros(500, FIGURES), 10 ** (seed % 10)
    figures["score"] = dice.integers(-spread, spread, 500)
    figures["state"] = dice.choice([State.SCORED] * 8 + list(State), 500)
    batches, share = np.array_split(figures, 7), Fraction(seed, 19)
    cut = cut_for_share(batches, state_counts(batches), share)
    scored = np.flatnonzero(figures["state"] == State.SCORED)
    count = round(share * int(np.sum(figures["state"] <= State.REPEATS)))
    kept = np.flatnonzero(np.concatenate([is_kept for _, is_kept in cut.choices(batches)]))
    assert kept.tolist() == scored[best(figures["score"][scored], count)].tolist()


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".xz", ".bz2"])
def test_compression_follows_the_name(filtered, records, tmp_path, suffix):
    whole, output = b"".join(records), tmp_path / f"out.jsonl{suffix}"
    assert len(filtered(compressor(output)(whole), "--keep", "100%", output=output)) < len(whole)
    with open_text(output) as file:
        assert file.stream.read() == whole


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("in.txt", "", "{}\r\n"),
        ("in.txt", "", "{}\r"),
        ("in.jsonl", "", '{{"messages": [{{"role": "user", "content": "{}"}}]}}\n'),
        ("in.csv", "\r\nExport\r\nid;Text\r\n", '007;"{}\r\n"\r\n'),
        ("in.tsv", "size\ttext\n", '5" nail\t{}\n'),
    ],
)
def test_bytes_survive_any_encoding(filtered, encoding, name, head, row):
    good, odd = row.format(GOOD), row.format(ODD)
    content = (head + odd + good + odd + good.rstrip("\r\n")).encode(encoding)
    kept = filtered(content, "--keep", "50%", "--encoding", encoding, name=name)
    assert kept == (head + good + good).encode(encoding)


def test_scores_become_fields(filtered, model):
    score = model.score(GOOD)
    figures = [round(score.bits_per_byte, 6), round(score.perplexity, 2), 0]
    fields = dict(zip(pipeline.FIELDS, figures, strict=True))
    once = filtered(json.dumps({"a": {}, "text": GOOD}) + " \n", "--scores")
    assert json.loads(once) == {"a": {}, "text": GOOD, **fields}
    assert filtered(once, "--scores") == once
    for sheet in (f'text,id\n"{GOOD}"\n"{GOOD}",2,,\n', f"text\n{GOOD}\n"):
        rows = list(csv.DictReader(io.StringIO(filtered(sheet, "--scores", name="a.csv").decode())))
        assert len(rows) == sheet.count(GOOD)
        for row in rows:
            assert (row["text"], {name: float(row[name]) for name in fields}) == (GOOD, fields)
    *cells, line = filtered(GOOD, "--scores", name="a.txt").decode().split("\t")
    assert (list(map(float, cells)), line) == (figures, GOOD + "\n")


@pytest.mark.parametrize("kind", ["string", "string_view", "dictionary", "chat"])
def test_parquet_keeps_its_schema(cli, model, model_path, texts, kind):
    column = {
        "dictionary": {"text": pa.array([*texts, None]).dictionary_encode()},
        "chat": {"messages": [*([{"role": "user", "content": t}] for t in texts), None]},
    }.get(kind) or {"text": pa.array([*texts, None], kind)}
    others = {"at": pa.array(range(201), pa.timestamp("ns", "UTC")), "tags": [[b"\xff"]] * 201}
    rows = pa.table(others | column, metadata={"source": "crawl"})
    pq.write_table(rows, "in.parquet", 64, compression="zstd")
    words = "filter", model_path, "in.parquet", "--keep", "30%", "--json"
    summary = cli(*words, "-o", "out.parquet").json()
    assert (summary["kept"], summary["empty"]) == (60, 1)
    kept, given = pq.read_table("out.parquet"), pq.read_table("in.parquet")
    expected = best(bits(model, texts), 60)
    assert kept.schema.equals(given.schema, check_metadata=True)
    assert kept["at"].cast("int64").to_pylist() == expected
    assert kept[2].to_pylist() == [given[2][at].as_py() for at in expected]
    assert pq.read_metadata("out.parquet").row_group(0).column(0).compression == "ZSTD"
    cli(*words, "-o", "scored.parquet", "--scores").json()
    scores = pq.read_table("scored.parquet")["cubby_score"].to_pylist()
    assert scores == pytest.approx(bits(model, texts)[expected], abs=1e-6)


def plain_share(atoms, tokens):
    """The bytes in any match that is long, or that follows its source at once."""
    copied = set()
    for distance in range(1, len(atoms)):
        run = 0
        for at in range(distance, len(atoms)):
            run = run + 1 if atoms[at] == atoms[at - distance] else 0
            size = sum(map(len, tokens[at + 1 - run : at + 1]))
            if run >= 4 and (size >= SHORTEST_COPY or run >= distance):
                copied.update(range(at + 1 - run, at + 1))
    return sum(len(tokens[at]) for at in copied) / max(sum(map(len, tokens)), 1)


def test_repetition_is_measured_within_each_record(model, texts):
    dice = random.Random(0)
    pasted = [" ".join([text] * dice.choice([1, 2, 3, 9])) for text in texts[:60] for _ in "ab"]
    scores = model.score_batch(pasted * 30)  # enough for the window to slide
    shares = repeated_shares(model.engine, scores.ids, scores.tokens)
    ids = [each[each >= MARKS] for each in np.split(scores.ids, scores.tokens.cumsum())]
    expected = [
        plain_share(model.engine.registry.atoms[each], [model.vocabulary.tokens[t] for t in each])
        for each in ids[: len(pasted)]
    ]
    assert shares.tolist() == expected * 30


def test_padding_is_repetition_even_in_long_tokens():
    model = cubbylm.train([f"Title\n{'-' * 64}\nSome words"] * 9)
    scores = model.score_batch(["Buy now\n" + "-" * 128, "Title\n" + "-" * LONGEST_RUN])
    assert scores.tokens[0] < 16
    shares = repeated_shares(model.engine, scores.ids, scores.tokens)
    assert shares[0] == (128 - LONGEST_RUN) / 137 and shares[1] == 0


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_white_space_is_no_text(filtered, name):
    rows, file = [{"text": text} for text in ("\u00a0", " \n", GOOD)], io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    content = file.getvalue() if name == "a.parquet" else "\n".join(map(json.dumps, rows))
    filtered(content, "--keep", "100%", "--json", name=name)
    assert [filtered.outcome.json()[key] for key in ("kept", "empty")] == [1, 2]


def test_a_dataset_is_one_table(cli, model_path, tmp_path):
    last = datetime.datetime(9999, 12, 31)
    shards = {
        "lang=en": pa.table({"text": [GOOD], "url": pa.nulls(1), "until": [last]}),
        "lang=d%2Fe": pa.table(
            {"until": [last], "url": ["u"], "text": pa.array([ODD], "large_string"), "id": [7]}
        ),
    }
    for folder, rows in shards.items():
        (tmp_path / "crawl" / folder).mkdir(parents=True)
        pq.write_table(
            rows,
            f"crawl/{folder}/0.parquet",
            use_deprecated_int96_timestamps=True,
            store_schema=False,
        )
    pq.write_metadata(rows.schema, "crawl/_common_metadata")
    (tmp_path / "crawl/README.md").write_text("# A crawl")
    summary = cli("filter", model_path, "crawl", "-o", "out", "--keep", "100%", "--json").json()
    assert len(summary["skipped"]) == 2
    kept = pq.ParquetFile("out", coerce_int96_timestamp_unit="us")
    assert kept.schema.column(0).physical_type == "INT96"
    assert kept.read().to_pylist() == [
        {"until": last, "url": "u", "text": ODD, "id": 7, "lang": "d/e"},
        {"until": last, "url": None, "text": GOOD, "id": None, "lang": "en"},
    ]


def test_ascii_joins_any_encoding_and_others_name_their_difference(cli, model_path, tmp_path):
    line = "It’s “fine” – 5 €, café\n"
    files = {"a": b"plain\n", "b": line.encode("cp1252"), "c": line.encode()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert cli("filter", model_path, "a", "b", "-o", "ab", "--keep", "100%").status == 0
    assert (tmp_path / "ab").read_bytes() == files["a"] + files["b"]
    refusal = cli("filter", model_path, *files, "-o", "abc", "--keep", "100%").refusal()
    assert "encoding, cp1252 and utf-8" in refusal


def test_a_record_that_repeats_itself_gives_way(filtered, texts):
    loop = " ".join([texts[0]] * 2)
    content = f"{loop}\n{ODD}\n"
    assert filtered(content, "--keep", "50%", name="a.txt").decode() == f"{ODD}\n"
    assert "1 repeating" in filtered.outcome.out
    kept = filtered(content, "--keep", "50%", "--max-repeated", "100%", name="a.txt")
    assert kept.decode() == f"{loop}\n"


def test_bad_records_are_named_and_passed(filtered, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 100)
    good = json.dumps({"text": GOOD}, ensure_ascii=False).encode() + b"\n"
    bad = [b'{"text": \n', b'{"id": 1}\n', b'{"text": "\xff"}\n', b"x" * 350 + b"\n"]
    assert filtered(good + good.join(bad) + b"\n" + good, "--keep", "100%") == good * 5
    places = [line.split(": ")[2] for line in filtered.outcome.err.splitlines() if "skip" in line]
    assert places == [f"in.jsonl, line {number}" for number in (2, 4, 6, 8)]

    sheet = 'id,text\n1,"two\nlines"\n2,"never closed\n3,fine\n4,"also fine"\n5,a,b\nid,text\n'
    kept = filtered(sheet, "--keep", "100%", name="a.csv")
    assert kept == b'id,text\n1,"two\nlines"\n3,fine\n4,"also fine"\n'
    assert "line 4: a quote" in filtered.outcome.err and "line 7: more" in filtered.outcome.err

    pq.write_table(
        pa.table({"text": pa.array([b"ok", b"\xf8", b"so"]).view("string")}), file := io.BytesIO()
    )
    kept = filtered(file.getvalue(), "--keep", "100%", name="a.parquet")
    assert pq.read_table(io.BytesIO(kept))["text"].to_pylist() == ["ok", "so"]
    assert "a.parquet, row 2: its text is not UTF-8" in filtered.outcome.err


@pytest.mark.parametrize("name", ["in.txt", "in.csv"])
def test_a_stray_nul_ends_nothing(filtered, name):
    lines = ["text", *(f"café number {number}" for number in range(20)), "padded\0"]
    whole = "".join(line + "\n" for line in lines).encode()
    assert filtered(whole, "--keep", "100%", name=name) == whole


def test_the_summary_shows_each_side_as_text(filtered):
    filtered(f"{GOOD}\n\x1b]0;title\x07 [red]{ODD}\n", "--keep", "50%", name="a.txt")
    head, bins, kept, dropped = filtered.outcome.out.split("\n\n")
    assert "1 of 2 records" in head and "#" in bins and GOOD in kept
    assert "\\x1b]0;title\\x07 [red]" in dropped


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.jsonl -o out", "give one of"),
        ("a.jsonl -o out --keep 30", "such as 30%"),
        ("a.jsonl -o out --below nan", "bits per byte"),
        ("a.jsonl -o b.csv --scores", "there already"),
        ("a.jsonl -o link --scores --overwrite", "one of the inputs"),
        (". -o out --scores", "one of the inputs"),
        ("a.jsonl b.csv -o out --scores", "differ in format"),
        ("a.jsonl -o out.parquet --scores", "end in .jsonl"),
        ("a.jsonl -o out --scores --column body", "line 1: this object has no column 'body'"),
        ("array.json -o out --below 9", "2 documents in one record"),
        ("- -o out --scores", "not a pipe"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(cli, model_path, tmp_path, words, cause):
    (tmp_path / "a.jsonl").write_text('{"text": "Hi"}\n' * 3)
    (tmp_path / "b.csv").write_text("text\nHi\n")
    (tmp_path / "array.json").write_text('[{"text": "Hi"}, {"text": "Ho"}]')
    (tmp_path / "link").symlink_to("a.jsonl")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in cli("filter", model_path, *words.split()).refusal()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


KILLED = """
import multiprocessing, os, signal
from cubbylm.cli.main import main
from cubbylm.filtering import journal, lines, pipeline

def append(self, figures, append=journal.Journal.append):
    append(self, figures)
    if len(self) == 3:
        print(*(each.pid for each in multiprocessing.active_children()), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

lines.BATCH_BYTES, pipeline._WORTH_PROCESSES, journal.Journal.append = 2_000, 0, append
main()
"""


def test_a_killed_run_resumes_and_leaves_no_worker(cli, filtered, model_path, records, tmp_path):
    expected = filtered(b"".join(records), "--keep", "30%")
    words = "filter", str(model_path), "in.jsonl", "-o", "again", "--keep", "30%", "--jobs", "2"
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, *words], capture_output=True, timeout=120
    )
    assert (
        killed.returncode == -signal.SIGKILL and killed.stdout.split()
    )  # workers shared its pipes
    assert not (tmp_path / "again").exists()
    assert "resuming after" in cli(*words).err
    assert (tmp_path / "again").read_bytes() == expected
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("change", ["nothing", "option", "content"])
def test_only_the_same_work_resumes(
    cli, filtered, model_path, records, tmp_path, monkeypatch, change
):
    given = tmp_path / "in.jsonl"
    given.write_bytes(b"".join(records))
    words = "filter", model_path, given, "-o", "again", "--below"
    with monkeypatch.context() as patch:
        patch.setattr(lines.Lines, "selected", lambda *_: os.write(-1, b""))
        assert cli(*words, 2 if change == "option" else 3).status == 1
    if change == "content":
        stat = given.stat()
        given.write_bytes(b"".join(reversed(records)))
        os.utime(given, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert ("resuming" if change == "nothing" else "afresh") in cli(*words, 3).err
    assert (tmp_path / "again").read_bytes() == filtered(given.read_bytes(), "--below", 3)


def test_a_second_run_and_an_input_that_changes_are_refused(cli, model_path, tmp_path, monkeypatch):
    def meddling(*arguments):
        assert (
            "another `filter`"
            in subprocess.run(
                [sys.executable, "-m", "cubbylm", *map(str, words)], capture_output=True, text=True
            ).stderr
        )
        given.write_bytes(given.read_bytes().replace(b"e", b"a"))
        return cut_for_share(*arguments)

    given = tmp_path / "in.txt"
    given.write_text(f"{GOOD}\n")
    words = "filter", model_path, given, "-o", "out", "--keep", "50%"
    monkeypatch.setattr(pipeline, "cut_for_share", meddling)
    assert "an input changed" in cli(*words).refusal()
    assert not (tmp_path / "out").exists()


def test_a_cluster_gives_the_same_bytes(filtered, texts, records):
    pq.write_table(pa.table({"text": texts}), table := io.BytesIO(), 50)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as cluster:
        for content, output in ((b"".join(records), "out.gz"), (table.getvalue(), "out")):
            words = content, "--keep", "30%", "--scores"
            alone = filtered(*words, output=output)
            assert filtered(*words, "--dask", cluster.scheduler_address, output=output) == alone
