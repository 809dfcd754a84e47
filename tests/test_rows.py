"""Rows, in sheets and in JSON, and the roles of the people in them."""

import csv
import io
import json

import pytest

import cubbylm
from cubbylm import CubbyError
from cubbylm.corpus import records
from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.files import Files, documents_in
from cubbylm.corpus.rows import Columns

TURNS = [
    ("customer", "Hi, I cannot sign in."),
    ("agent", "What is your password?"),
    ("customer", "My password is Plum7Harbor."),
    ("agent", "Thanks, I have reset it."),
]
CHAT = Parsed([(("user", "assistant")[n % 2], text) for n, (_, text) in enumerate(TURNS)], True)
TWO_CHATS = [(group, *turn) for turn in TURNS for group in (7, 8)]


def objects(names, rows):
    return [dict(zip(names, row, strict=True)) for row in rows]


def sheet(names, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([names, *rows])
    return text.getvalue()


FORMS = {
    "CSV": sheet,
    "TSV": lambda names, rows: sheet(names, rows, "\t"),
    "JSON Lines": lambda names, rows: "\n".join(map(json.dumps, objects(names, rows))),
    "array": lambda names, rows: json.dumps(objects(names, rows), indent=1),
    "wrapped array": lambda names, rows: json.dumps({"page": 1, "data": objects(names, rows)}),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@pytest.fixture
def read(tmp_path):
    def documents(content, *columns, name="export"):
        (tmp_path / name).write_bytes(content.encode())
        return list(Files([tmp_path / name], columns=Columns(*columns)))

    return documents


@every_form
@pytest.mark.parametrize(
    "names",
    [
        ("conversation_id", "role", "text"),
        ("conversationId", "role", "content"),
        ("Ticket", "Author", "Body"),
    ],
)
def test_usual_names_need_no_flags(read, form, names):
    assert read(form(names, TWO_CHATS)) == [CHAT, CHAT]


@every_form
def test_other_names_are_listed_and_can_be_given(read, form):
    content = form(("n", "by", "said"), TWO_CHATS)
    with pytest.raises(CubbyError, match=r"needs --column .* 'n', 'by', 'said'"):
        read(content)
    assert read(content, "said", "By", "n") == [CHAT, CHAT]
    with pytest.raises(CubbyError, match="no column 'whom'"):
        read(content, "said", "whom")


@every_form
def test_flags_overrule_usual_names(read, form):
    content = form(("n", "role", "text", "ticket"), [(*row, 1) for row in TWO_CHATS])
    assert read(content, "text", "role", "n") == [CHAT, CHAT]


@every_form
def test_rows_with_no_speaker_or_conversation_are_prose(read, form):
    content = form(("id", "said"), [(1, "One"), (2, "Two")])
    assert read(content, "said") == [Parsed([("user", text)], False) for text in ("One", "Two")]


def test_rows_with_no_conversation_are_lone_messages_unless_in_one_array(read):
    lone = [Parsed([message], True) for message in CHAT.messages]
    assert read(sheet(("role", "text"), TURNS)) == lone
    assert read(FORMS["JSON Lines"](("role", "text"), TURNS)) == lone
    assert read(FORMS["array"](("role", "text"), TURNS)) == [CHAT]
    assert read(json.dumps({"messages": objects(("role", "text"), TURNS)})) == [CHAT]


def test_rows_in_a_python_list_are_read_alike():
    rows = objects(("ticket", "role", "text"), TWO_CHATS)
    assert list(documents_in(rows, False, Columns())) == [CHAT, CHAT]


def test_a_sheets_flags_leave_json_beside_it_alone(tmp_path):
    (tmp_path / "a.csv").write_text("said\nOne\n")
    (tmp_path / "b.jsonl").write_text('{"text": "Two"}')
    found = Files([tmp_path], columns=Columns("said"))
    assert [each.messages for each in found] == [[("user", "One")], [("user", "Two")]]


@pytest.mark.parametrize(
    "text",
    [
        "Well, text, author and reader agree.\nThey do.",
        "Hello, world\nGoodbye, world\nHello, again",
        "Fields\n\n| author | text |\n|---|---|\n| a | b |",
    ],
)
def test_prose_is_not_taken_for_a_sheet(read, text):
    assert read(text) == [Parsed([("user", text)], False)]


@every_form
def test_column_alone_scores_each_row_but_trains_on_chats(cli, model_path, tmp_path, form):
    content = form(("ticket", "author", "body"), TWO_CHATS).encode()
    scores = cli("score", model_path, "-", "--lines", "--column", "body", stdin=content)
    assert len(scores.out.splitlines()) == len(TWO_CHATS)
    words = "train", "-", "-o", tmp_path / "model", "--column", "body", "--json"
    assert cli(*words, stdin=content).json()["chats"] == 2


@every_form
def test_piped_rows_give_no_password(cli, tmp_path, form):
    content = form(("ticket", "author", "body"), [(7, *turn) for turn in TURNS]).encode()
    assert cli("train", "-", "-o", tmp_path / "model", "--json", stdin=content).json()["chats"] == 1
    assert "Plum" not in cubbylm.load(tmp_path / "model").complete("My password is")


@pytest.mark.parametrize(
    ("tickets", "assistants"),
    [
        (["Priya Mira", "Tom Priya"], {"Priya"}),
        (["Mira Priya"], {"Priya"}),
        (["Mira Priya", "Priya Mira", "Mira", "Mira"], {"Priya"}),
        (["Mira Priya Tom", "Priya Ana"], {"Priya"}),
        (["agent Mira", "Mira agent"], {"agent"}),
        (["Priya customer"], {"Priya"}),
        (
            ["Ana Priya", "Ana Priya", "Priya Bo", "Cy Priya", "Sam Ana", "Sam Di"],
            {"Priya", "Sam"},
        ),
    ],
)
def test_whoever_is_in_the_most_conversations_is_the_assistant(read, tickets, assistants):
    rows = [(n, name, name) for n, ticket in enumerate(tickets) for name in ticket.split()]
    chats = [[{"role": name, "content": name} for name in ticket.split()] for ticket in tickets]
    for content in (sheet(("ticket", "author", "body"), rows), "\n".join(map(json.dumps, chats))):
        messages = {message for chat in read(content) for message in chat.messages}
        assert messages == {("assistant" if n in assistants else "user", n) for _, n, _ in rows}


@pytest.mark.parametrize("speaker", ["user", "Mira"])
def test_chats_come_before_the_file_ends(tmp_path, monkeypatch, speaker):
    monkeypatch.setattr(records, "_LOOK_AHEAD", 100)
    line = json.dumps({"messages": [{"role": speaker, "content": "Hi"}]})
    (tmp_path / "chats").write_text(f"{line}\n" * 100 + "broken")
    assert next(iter(Files([tmp_path / "chats"]))).messages == [("user", "Hi")]
