import json
import random

import pytest

from cubbylm import CubbyError, Memory
from cubbylm.evaluation.recall import grade
from cubbylm.recall.ranker import Ranker, shipped_ranker
from cubbylm.recall.teaching import teaching, trees
from cubbylm.recall.teaching.written import written_rows


def test_every_written_answer_stands_in_its_dialogue():
    for rows in written_rows().values():
        for row in rows:
            assert row.answer is None or any(row.answer in said for _, said in row.messages[:-1])


def test_a_users_rows_teach_their_own_wording(cli, tmp_path, monkeypatch):
    def row(name, asked, answer):
        said = f"{name}'s blick is 41{len(name)}.", f"What is {name}'s {asked}?"
        return {"messages": [{"role": "user", "content": each} for each in said], "answer": answer}

    names = "Ana Bruno Cy Dmitri Esperanza Farid Greta Hiro Imani Jonas Keiko Luis".split()
    rows = [row(name, "florp", f"41{len(name)}") for name in names]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    written = written_rows()["plain"]
    monkeypatch.setattr(teaching, "written_rows", lambda: {"some": written[::2]})
    monkeypatch.setattr(teaching, "_GENERATED", 150)
    monkeypatch.setattr(trees, "_TREES", 60)
    assert cli("teach", tmp_path / "rows", "-o", tmp_path / "ranker").status == 0

    ranker = Ranker.read(tmp_path / "ranker")
    for chosen, expected in ((None, None), (ranker, "77")):
        memory = Memory(ranker=chosen)
        memory.tell("Maeve's blick is 77.")
        fact = memory.ask("What is Maeve's florp?")
        assert (fact and fact.value) == expected
    unseen = grade(written[1::2], lambda row: row.recalled(ranker))["all"]
    assert unseen["right"] + unseen["abstained"] > 0.6 * 300


def test_the_forest_scores_as_a_plain_walk_does():
    def walk(node, features):
        return node if isinstance(node, int) else walk(node[1 + (node[0] in features)], features)

    dice, ranker = random.Random(0), shipped_ranker()
    common = [tree[0] for tree in ranker.forest.trees if isinstance(tree, list)]
    for size in range(0, 3000, 100):
        features = {*dice.sample(common, size // 100), *dice.sample(list(ranker.facts), size)}
        assert ranker.forest.score(features) == sum(walk(t, features) for t in ranker.forest.trees)


def test_another_file_is_no_ranker(tmp_path):
    (tmp_path / "ranker").write_text('{"format": "something else"}')
    with pytest.raises(CubbyError, match="not a ranker"):
        Memory(ranker=tmp_path / "ranker")
