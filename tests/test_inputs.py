"""Files and corpora as people really have them."""

import gzip
import json
import math

import pytest

import cubbylm
from cubbylm import CubbyError
from cubbylm.corpus import decoding, files
from cubbylm.corpus.files import Files
from cubbylm.corpus.rows import Columns

PROSE = "Café prices rose 5 € — “oh”, said Zoë.\n\nShe didn’t mind.\n"
CHAT = [("user", "Hi, it’s “late”;\nsorry, café"), ("assistant", "No problem")]
ROWS = [
    ("Ticket", "From", "Body"),
    ("7", "customer", f'"{CHAT[0][1]}"'),
    ("8", "customer", "Other"),
    ("7", "agent", CHAT[1][1]),
]
SHEETS = {separator: "".join(separator.join(row) + "\n" for row in ROWS) for separator in ",;\t|"}
SHEET = SHEETS[","]
SAVINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last line break": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n{text}\n\n".encode(),
}


@pytest.fixture
def read(tmp_path):
    def documents(content, name="file.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [each.messages for each in Files([tmp_path / name], **options)]

    return documents


@pytest.fixture
def sheet(read):
    return lambda content: read(content, "export.csv", columns=Columns("body", "From", " TICKET"))


@pytest.mark.parametrize(
    ("corpus", "prompt", "rest"),
    [
        (["The cat sat on the mat."], "The cat s", "at on the mat."),
        (["I like tea.", "You like jam.", "We sing.", "They run fast."], "They r", "un fast."),
        (['Bring (two) "spare" keys.'], "Bring (tw", 'o) "spare" keys.'),
        (["Rain falls on quiet roofs.\n" * 500], "Rain falls on q", "uiet roofs.\nRain"),
        (["Привет, как дела?\nСегодня тепло.\nДо свидания!"], "Сегодня т", "епло.\nДо"),
        (["今日は天気がいいですね。明日は雨です。"], "今日は天", "気がいいですね。"),
        (["so good 🎉🎉 thanks 👍🏽"], "so good 🎉", "🎉 thanks 👍🏽"),
    ],
)
def test_a_tiny_corpus_trains_and_completes(corpus, prompt, rest):
    model = cubbylm.train(corpus)
    assert model.complete(prompt, max_tokens=40).startswith(rest)
    best = model.suggest(prompt)[0]
    assert (prompt + rest).startswith(prompt[: best.start] + best.text)
    for seed in range(20):
        assert "\ufffd" not in model.complete(prompt, max_tokens=seed, seed=seed)
    assert math.isfinite(model.score("Something else: 語").bits)


@pytest.mark.parametrize("prompt", ["", " ", "zxqv ", "qq", "one\ntwo\t", "\n\n", "語", "\0 "])
def test_any_prompt_gets_suggestions(model, prompt):
    assert model.suggest(prompt)
    assert math.isfinite(model.score(prompt).bits)


@pytest.mark.parametrize("text", ["<unk> </s> <|im_start|> <user> <end>", " a\r\n\tb  ▁\0 ", ""])
def test_text_round_trips_and_never_becomes_a_mark(model, text):
    ids = model.encode(text)
    assert model.decode(ids) == text
    assert (ids[2:-1] > 4).all()


def test_tokens_that_hold_spaces_and_line_breaks_survive_saving(tmp_path):
    model = cubbylm.train(["a  b\n\n\tc   d\n" * 9])
    model.save(tmp_path / "model")
    assert cubbylm.load(tmp_path / "model").complete("a") == model.complete("a") != ""


@pytest.mark.parametrize("saving", SAVINGS)
def test_however_a_file_is_saved_it_reads_the_same(read, sheet, saving):
    save = SAVINGS[saving]
    messages = [{"role": role, "content": text} for role, text in CHAT]
    assert read(save(PROSE)) == [[("user", PROSE.strip())]]
    assert read(save(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")) == [CHAT]
    assert sheet(save(SHEET)) == [CHAT, [("user", "Other")]]


def test_a_file_from_windows_gives_the_same_model(cli, tmp_path):
    for name, content in (("clean", PROSE.encode()), ("notepad", SAVINGS["UTF-16"](PROSE))):
        (tmp_path / f"{name}.txt").write_bytes(content)
        cli("train", tmp_path / f"{name}.txt", "-o", tmp_path / name)
    assert (tmp_path / "clean").read_bytes() == (tmp_path / "notepad").read_bytes()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Dobrý den, chtěl bych vrátit konvici.\nDěkuji, přeji hezký den.", "cp1250"),
        ("It’s “fine” – 5 €.", "cp1252"),
        ("Привет, как дела? Сегодня тепло.", "cp1251"),
        ("今日は天気がいいですね。明日は雨です。", "cp932"),
        (PROSE.strip(), "utf-16-le"),
    ],
)
def test_the_encoding_is_detected(read, text, encoding):
    assert read(text.encode(encoding)) == [[("user", text)]]


def test_the_encoding_can_be_named(cli, tmp_path):
    (tmp_path / "dos.txt").write_bytes("Grüße aus München".encode("cp850"))
    cli("train", tmp_path / "dos.txt", "-o", tmp_path / "named", "--encoding", "cp850")
    cubbylm.train(tmp_path / "dos.txt", encoding="cp850").save(tmp_path / "keyword")
    cubbylm.train(["Grüße aus München"]).save(tmp_path / "clean")
    assert len({(tmp_path / name).read_bytes() for name in ("named", "keyword", "clean")}) == 1
    for command in ("score", "eval"):
        words = command, tmp_path / "clean", tmp_path / "dos.txt", "--encoding"
        assert "line 1: character 3 is not in utf-8" in cli(*words, "utf8").refusal()
        assert "'base64' is not an encoding" in cli(*words, "base64").refusal()


def test_a_stray_byte_is_named_with_its_line(tmp_path):
    (tmp_path / "good.txt").write_text("The shop opens at nine.")
    (tmp_path / "bad.txt").write_bytes("You’ll get a mail.\n".encode() * 200 + b"The caf\xe9.\n")
    with pytest.raises(CubbyError, match=r"bad\.txt, line 201: character 8 is not in utf-8"):
        list(Files([tmp_path]))


def test_half_an_emoji_is_dropped(read):
    line = r'{"text": "a\ud83d b\ud83d\ude00 \\ud83d \uDE00c"}'
    assert read(line) == [[("user", "a b😀 \\ud83d c")]]


@pytest.mark.parametrize(
    "texts",
    [['"Hello" she said', "Hi"], ['"Open', "Between", 'It is 5"'], ['"Never closed', "Hi"]],
)
@pytest.mark.parametrize("row", ["{}\n", "1\t{}\n", "{}\t1\n"])
def test_a_quote_in_a_tsv_is_only_text(read, texts, row):
    content = "".join(map(row.format, ["said", *texts]))
    assert read(content, "a.tsv", columns=Columns("said")) == [[("user", each)] for each in texts]


def test_json_in_its_usual_shapes(read):
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}]
    chat = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "42"},
    ]
    shared = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]
    records = [{"messages": chat}, {"messages": []}, {"conversations": shared}, {"text": "Prose"}]
    expected = [
        [("system", "Be brief"), ("user", "Look"), ("tool", "42")],
        [],
        [("user", "Hi"), ("assistant", "Hello")],
        [("user", "Prose")],
    ]
    for text in (
        "\n".join(map(json.dumps, records)),
        json.dumps(records),
        json.dumps(records, indent=2),
    ):
        assert read(text) == read(text, "file.json") == expected


@pytest.mark.parametrize(
    "variant",
    [
        *SHEETS.values(),
        "Support export, March\n,,\n" + SHEET.replace("\n8", "\n,,\n\n8"),
        "sep=,\n" + SHEET,
    ],
)
def test_a_sheet_in_its_usual_shapes(sheet, variant):
    assert sheet(variant) == sheet(SHEET)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Ticket,From,Text\n1,a,b\n", "no column 'body'"),
        ("Ticket,From,Body,Body\n1,a,b,c\n", "two columns"),
        ("Ticket,From,Body\n1,a,Hi, there\n", "line 2: more fields"),
        ('Ticket,From,Body\n1,a,"Hi\n2,b,c\n', "line 2: a quote is never closed"),
        ("Ticket,From,Body\n1,a,b\n,a,c\n", "line 3: .* is empty"),
    ],
)
def test_an_ambiguous_sheet_names_the_cause(sheet, content, cause):
    with pytest.raises(CubbyError, match=cause):
        sheet(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "file.txt holds no text"),
        (b"\n  \r\n", "file.txt holds no text"),
        (bytes(range(256)) * 9, "file.txt is not text"),
        (gzip.compress(PROSE.encode())[:-9], "cut-off gzip"),
        (b'{"text": "a"}\n\n{"text": }\n', "file.txt, line 3: not valid JSON"),
        (b'{"said": "a"}\n', "line 1: .* has 'said'"),
        (b'{"text": ' + b"[" * 100_000, "nested over 200"),
        (b'// exported today\n[{"role": "user", "text": "a"}]', "JSON below a comment"),
        (b"PK\3\4\x14\0", "zip archive"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named(read, content, cause):
    with pytest.raises(CubbyError, match=cause):
        read(content)


def test_input_past_a_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_LINE", 100)
    monkeypatch.setattr(files, "LONGEST_DOCUMENT", 1000)
    with pytest.raises(CubbyError, match="line 2: over 100 characters"):
        read("short\n" + "a" * 101)
    with pytest.raises(CubbyError, match="use --lines"):
        read("short\n" * 200)
    assert len(read("short\n" * 200, lines=True)) == 200


def test_a_folder_skips_and_names_what_is_not_text(cli, tmp_path):
    (tmp_path / "docs/deep").mkdir(parents=True)
    contents = {
        "a.txt": b"One.",
        "deep/b.md": b"Two.",
        "c.png": b"\x89PNG\0\0\0\r" * 9,
        ".hid": b"No.",
    }
    for name, content in contents.items():
        (tmp_path / "docs" / name).write_bytes(content)
    info = cli("train", tmp_path / "docs", "-o", tmp_path / "model", "--json").json()
    assert (info["documents"], info["skipped_files"]) == (2, 1)
    reasons = [f"{tmp_path}/docs/.hid is hidden", f"{tmp_path}/docs/c.png is not text"]
    assert [each["reason"] for each in info["skipped"]] == reasons
    printed = cli("train", tmp_path / "docs", "-o", tmp_path / "model").err
    assert all(reason in printed for reason in reasons)
    with pytest.warns(UserWarning, match="skipped") as caught:
        cubbylm.train(tmp_path / "docs")
    assert [str(each.message) for each in caught] == [f"skipped: {each}" for each in reasons]


def test_a_document_past_the_memory_budget_is_refused_as_it_is_read():
    endless = iter(lambda: "word " * 6_000_000, None)
    with pytest.raises(CubbyError, match=r"document 1: .* memory budget"):
        cubbylm.train(endless, memory="800MB")


def test_a_megabyte_of_one_character(model):
    text = "a" * 1_000_000
    assert cubbylm.train([text]).score(text).bits_per_byte < 0.1
    session = model.session([{"role": "user", "content": text}])
    assert session.reply().fact is None
    assert all(each.start <= len(text) for each in session.suggest(text))


def test_a_sheet_in_a_folder_is_a_sheet_by_any_name(tmp_path):
    (tmp_path / "export.txt").write_bytes(SHEETS["\t"].encode("utf-16"))
    (tmp_path / "notes.txt").write_text(PROSE, "utf-8")
    info = cubbylm.train(tmp_path, column="Body", group_column="Ticket").info()
    assert (info["documents"], info["chats"]) == (3, 2)


def test_a_files_name_or_raw_lines_are_not_learned(chat_files, tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_bytes(chat_files[1].read_bytes())
    with path.open() as file:
        for source in ([str(path)], file):
            with pytest.raises(CubbyError, match="pass"):
                cubbylm.train(source)
