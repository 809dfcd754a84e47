"""Parquet, Zstandard and logs of calls to an LLM, wherever text is read."""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cubbylm
from cubbylm import CubbyError
from cubbylm.corpus.compression import compressor
from cubbylm.corpus.files import Files
from cubbylm.corpus.rows import Columns

ASKED = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Café?"}]
ANSWER = {"role": "assistant", "content": "Oui"}
CHOICES = {"choices": [{"index": 0, "message": ANSWER}, {"index": 1, "message": ASKED[1]}]}
CHAT = [("system", "Be brief"), ("user", "Café?"), ("assistant", "Oui")]
LOGS = [
    ({"request": {"model": "m", "messages": ASKED}, "response": CHOICES}, CHAT),
    ({"request": {"body": {"messages": ASKED}}, "response": {"body": CHOICES}}, CHAT),
    ({"request": json.dumps({"messages": ASKED}), "response": json.dumps(CHOICES)}, CHAT),
    ({"message": "served", "request": {"messages": ASKED}, "response": CHOICES}, CHAT),
    ({"custom_id": "1", "body": {"messages": ASKED}}, CHAT[:2]),
    ({"custom_id": "1", "response": {"status_code": 200, "body": CHOICES}}, CHAT[2:]),
    ({"custom_id": "1", "response": None, "error": {"message": "Too long"}}, []),
    ({"request": {"messages": ASKED}, "response": {"error": {"message": "Busy"}}}, CHAT[:2]),
    ({"messages": ASKED, "response": "Oui"}, CHAT),
    ({"messages": ASKED, "response": ANSWER}, CHAT),
    ({"messages": [*ASKED, ANSWER], "response": CHOICES}, CHAT),
    ({"messages": ASKED, **CHOICES}, CHAT),
    ({"prompt": "Café?", "completion": "Oui"}, CHAT[1:]),
    ({"system": "Be brief", "prompt": "Café?", "response": "Oui"}, CHAT),
    ({"prompt": ASKED, "completion": [ANSWER]}, CHAT),
    ({"prompt": "Café?", "choices": [{"text": "Oui", "finish_reason": "stop"}]}, CHAT[1:]),
    ({"prompt": "Café?", "response": '{"text": 1}'}, [CHAT[1], ("assistant", '{"text": 1}')]),
]


def read(path, **options):
    return [each.messages for each in Files([path], **options)]


def table(path, rows):
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), path, 2)
    return path


@pytest.mark.parametrize(("record", "messages"), LOGS)
def test_a_logged_call_is_a_chat_in_json_and_in_parquet(tmp_path, record, messages):
    (tmp_path / "log").write_text(json.dumps(record))
    for path in (tmp_path / "log", table(tmp_path / "table", [record])):
        assert list(Files([path])) == [(messages, True)]


def test_rows_that_only_resemble_a_call_stay_rows(tmp_path):
    rows = [
        {"text": "Whole", "prompt": "Café?", "response": "Oui"},
        {"text": "Whole", "choices": [{"index": 0, "text": "A"}]},
        {"body": "Whole", "request": "refund", "response": "Oui"},
    ]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    assert read(tmp_path / "rows") == [[("user", "Whole")]] * 3
    assert read(table(tmp_path / "t", rows[:1]), columns=Columns("Prompt")) == [[CHAT[1]]]


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]
)
def test_parquet_rows_are_read_as_json_rows_are(tmp_path, kind):
    texts = pa.array(["Café?", "Other", None, "Oui"], kind)
    prose = table(tmp_path / "prose", pa.table({"id": range(4), "Text": texts}))
    assert read(prose) == [[("user", "Café?")], [("user", "Other")], [], [("user", "Oui")]]
    rows = {"Text": texts, "ticket": [7, 8, 8, 7], "from": ["customer"] * 3 + ["agent"]}
    assert read(table(tmp_path / "rows", pa.table(rows))) == [CHAT[1:], [("user", "Other")]]
    with pytest.raises(CubbyError, match="row 1: this object has no column 'who'; it has 'id'"):
        read(prose, columns=Columns("text", "who"))


def test_parquet_chats_may_have_times_and_any_name(tmp_path):
    fields = {"role": pa.string(), "content": pa.string(), "at": pa.timestamp("ns")}
    chat = [each | {"at": 1_700_000_000_123_456_789} for each in (*ASKED, ANSWER)]
    chats = pa.array([chat, None, chat], pa.list_(pa.struct(fields)))
    assert read(table(tmp_path / "a", pa.table({"messages": chats}))) == [CHAT, [], CHAT]
    named = table(tmp_path / "b", pa.table({"chosen": chats[:1]}))
    assert read(named, columns=Columns("chosen")) == [CHAT]
    [[(speaker, _), *_]] = read(named, columns=Columns("chosen", bylines=True))
    assert speaker.at.year == 2023


def test_every_command_reads_both(cli, model_path, unseen, chat_files, tmp_path):
    packed, plain = tmp_path / "dev.jsonl.zst", chat_files[1].read_bytes()
    packed.write_bytes(b"".join(map(compressor(packed), (plain[:100], plain[100:]))))
    rows = table(tmp_path / "dev.parquet", [{"messages": chat} for chat in unseen])
    expected = cli("score", model_path, chat_files[1], "--json").json()
    for path in (packed, rows):
        assert cli("score", model_path, path, "--json").json() == expected
        assert cli("profile", tmp_path / "ana.db", "learn", path).status == 0
        with pytest.raises(CubbyError, match="pass Path"):
            cubbylm.train([str(path)])
    assert cli("score", model_path, "-", "--json", stdin=packed.read_bytes()).json() == expected
    assert "is Parquet" in cli("score", model_path, "-", stdin=rows.read_bytes()).refusal()


@pytest.mark.parametrize(("name", "kind"), [("a.zst", "Zstandard"), ("a.parquet", "Parquet")])
def test_damage_and_a_missing_extra_are_each_one_line(
    cli, model_path, tmp_path, monkeypatch, name, kind
):
    path = table(tmp_path / name, [{"text": "Some text"}])
    if kind == "Zstandard":
        path.write_bytes(compressor(path)(b"Some text"))
    path.write_bytes(path.read_bytes()[:-6])
    assert f"damaged or cut-off {kind} file" in cli("score", model_path, path).refusal()
    for module in ("pyarrow.parquet", "backports.zstd", "compression.zstd"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f"reading {path} needs the data extra" in cli("score", model_path, path).refusal()
