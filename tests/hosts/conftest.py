import itertools
import json

import pytest
import tokenizers
import torch

import cubbylm
from benchmarks import smollm
from cubbylm.format.answers import read_answers
from cubbylm.hosts.pacing import LENGTHS, Pacer

SENTENCE = "The ferry to Inverie leaves Mallaig at ten, and returns at four."
COPYING = [{"role": "user", "content": f"Repeat this sentence exactly: {SENTENCE}"}]
CODING = [{"role": "user", "content": "Write a Python function that adds two numbers."}]

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def tokenizer():
    return smollm.load_tokenizer()


@pytest.fixture(scope="session")
def trained(tokenizer):
    """Its proposals are partly right."""
    answer = "Here is a Python function that adds two {0}:\n\n```python\ndef add_{0}(a, b):\n"
    things = ("lists", "numbers", "strings", "dates", "sets") * 8
    chats = [[*CODING, {"role": "assistant", "content": answer.format(each)}] for each in things]
    return cubbylm.train(chats, tokenizer=tokenizer, keep_private=True)


@pytest.fixture(scope="session")
def foreign_tokenizer(tokenizer):
    """As many ids and the same tokens, in another order."""
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    ids = description["model"]["vocab"]
    ids.update(zip(list(ids)[1000:], list(ids.values())[:999:-1], strict=True))
    return tokenizers.Tokenizer.from_str(json.dumps(description))


@pytest.fixture(scope="session")
def foreign(foreign_tokenizer):
    return cubbylm.train([SENTENCE] * 20, tokenizer=foreign_tokenizer, keep_private=True)


@pytest.fixture
def eager(monkeypatch):
    """Proposals of many lengths are checked, whatever this machine's timings."""
    limits = itertools.cycle([5, 1, 0, 11, 3])

    def best_length(_, probabilities):
        most = min(next(limits), len(probabilities))
        return max((each for each in LENGTHS if each <= most), default=0)

    monkeypatch.setattr(Pacer, "best_length", best_length)
    monkeypatch.setattr(Pacer, "record", lambda *_: None)


@pytest.fixture
def history(tmp_path):
    """The answers that a drafter holds."""

    def answers_of(drafter):
        drafter.save(tmp_path / "history")
        runs = itertools.groupby(read_answers(tmp_path / "history")[0].tolist(), (0).__le__)
        return [list(ids) for is_answer, ids in runs if is_answer]

    return answers_of
