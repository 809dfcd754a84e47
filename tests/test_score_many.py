import pyarrow as pa
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import cubbylm
from cubbylm import CubbyError

TEXTS = ["I’d like a refund", "", " ", "😀 é\n\n", "x" * 1000, "It's late. " * 40, "", "end"]


@pytest.fixture(scope="module")
def borrowing(unseen):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.ByteLevel(False),
        decoders.ByteLevel(),
    )
    trainer = trainers.BpeTrainer(
        vocab_size=400, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator((each["content"] for chat in unseen for each in chat), trainer)
    return cubbylm.train(unseen, tokenizer=tokenizer)


def test_a_batch_has_the_very_figures_of_its_documents(model, unseen):
    documents = [*TEXTS, *unseen, [], {"text": "Hello"}]
    assert model.score_many(iter(documents)) == list(map(model.score, documents))
    assert model.score_many([]) == []


def test_so_it_has_in_an_llms_ids(borrowing):
    scores = borrowing.score_many(pa.array(TEXTS))
    assert scores == list(map(borrowing.score, TEXTS))
    for text, score in zip(TEXTS, scores, strict=True):
        assert score == pytest.approx(borrowing.score_lines([text]))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_arrow_strings_are_read_in_place(model, kind, monkeypatch):
    monkeypatch.delattr("cubbylm.corpus.parquet.python_values")
    column, expected = pa.array(TEXTS, kind), list(map(model.score, TEXTS))
    assert model.score_many(column) == expected
    assert model.score_many(column[1:-2]) == expected[1:-2]
    assert model.score_many(column[1:2]) == expected[1:2]
    assert model.score_many(pa.chunked_array([column[:3], column[3:]])) == expected


def test_arrow_chats_are_read_too(model, unseen):
    assert model.score_many(pa.array(unseen)) == model.score_many(unseen)


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ("one text", "a list of documents, not str"),
        (["fine", "\ud83d"], "document 2: text holds half a character"),
        (pa.array(["fine", None]), "document 2: .* not NoneType"),
        (pa.array([b"\xf8"]).view(pa.string()), "not UTF-8"),
    ],
)
def test_refusals(model, batch, cause):
    with pytest.raises(CubbyError, match=cause):
        model.score_many(batch)


def test_perplexity_is_no_fifth_field(model):
    bits, _, tokens, _ = score = model.score("I would like a refund")
    assert score.perplexity == pytest.approx(2 ** (bits / tokens))
