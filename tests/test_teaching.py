import json
from random import Random

import pytest

from cubbylm import CubbyError, Memory
from cubbylm.evaluation.recall import grade
from cubbylm.recall.ranker import Ranker
from cubbylm.recall.spans import joined
from cubbylm.recall.teaching import boosting, building, labelled
from cubbylm.recall.teaching.cases import cases_of
from cubbylm.recall.teaching.generated import generated_rows
from cubbylm.recall.teaching.values import fit_values
from cubbylm.recall.teaching.written import written_rows


def test_every_written_answer_stands_in_its_dialogue():
    for rows in written_rows().values():
        for row in rows:
            assert row.answer is None or any(row.answer in said for _, said in row.messages[:-1])


def test_a_users_rows_teach_their_own_wording(cli, tmp_path):
    def row(name, asked, answer):
        said = f"{name}'s blick is 41{len(name)}.", f"What is {name}'s {asked}?"
        return {"messages": [{"role": "user", "content": each} for each in said], "answer": answer}

    names = "Ana Bruno Cy Dmitri Esperanza Farid Greta Hiro Imani Jonas Keiko Luis".split()
    rows = [row(name, "florp", f"41{len(name)}") for name in names]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    assert cli("teach", tmp_path / "rows", "-o", tmp_path / "ranker").status == 0

    ranker = Ranker.read(tmp_path / "ranker")
    for chosen, expected in ((None, None), (ranker, "77")):
        memory = Memory(ranker=chosen)
        memory.tell("Maeve's blick is 77.")
        fact = memory.ask("What is Maeve's florp?")
        assert (fact and fact.value) == expected
    others = grade(written_rows()["plain"][:100], lambda row: row.recalled(ranker))["all"]
    assert others["right"] + others["abstained"] > 85


def test_a_reader_built_from_nothing_learns(monkeypatch):
    monkeypatch.setattr(boosting, "_TREES", 40)
    rows, unseen = generated_rows(600, Random(0)), generated_rows(100, Random(1))
    ranker = Memory().ranker._replace(values=fit_values(rows, Random(0)))
    lanes, forest = building.fitted(cases_of(ranker, rows), lambda _: None)
    ranker = ranker._replace(weights=joined(lanes), forest=forest)
    counts = grade(unseen, lambda row: row.recalled(ranker))["all"]
    assert counts["right"] + counts["abstained"] > 70


def test_labels_find_their_text_by_digest(tmp_path):
    chat = [("user", "Hi"), ("assistant", "I grew up in Quito, Ecuador"), ("user", "Nice")]
    path, key = tmp_path / "chitchat.tsv", labelled.digest(chat)
    path.write_text(f"#\t{key}\t1\t3\nYour hometown?\t0\t13:18\t13:27\nYour age?\n")
    known, unknown = labelled._labelled(path, {key: chat})
    assert (known.answers, known.at, unknown.answer) == (["Quito", "Quito, Ecuador"], 0, None)
    assert known.messages == [*chat[1:], ("user", "Your hometown?")]
    with pytest.raises(CubbyError, match="lacks the chat"):
        list(labelled._labelled(path, {}))


@pytest.mark.parametrize(
    "content", ['{"format": "else"}', '{"format": "cubbylm ranker 2", "changes": [[1e9, 0, 0, 0]]}']
)
def test_another_file_is_no_ranker(tmp_path, content):
    (tmp_path / "ranker").write_text(content)
    with pytest.raises(CubbyError, match="not a ranker"):
        Memory(ranker=tmp_path / "ranker")
