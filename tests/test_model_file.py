import errno
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import cubbylm
from cubbylm import ModelFileError
from cubbylm.format.packing import FINE_TOTAL, LooseRows, pack
from cubbylm.format.rows import NARROW, WIDE
from cubbylm.format.schema import VERSION, tensors_of
from cubbylm.tokens.spelling import BOUNDARY, OPENS
from tests.fuzzing import contents, fuzz, is_refused, signed

VERSION_1 = Path(__file__).parent / "released" / "0.1.0.cubby"


def test_a_loaded_or_sent_model_gives_the_same_output(model, model_path, unseen):
    ids = model.encode(unseen[0])
    for twin in (cubbylm.load(model_path), pickle.loads(pickle.dumps(model))):
        assert (twin.predict(ids, 3) == model.predict(ids, 3)).all()
        assert twin.suggest("I would ") == model.suggest("I would ")
        assert twin.info() == model.info()


def test_the_safetensors_library_reads_the_file(model, model_path):
    theirs, ours = safetensors.numpy.load_file(model_path), tensors_of(model.engine)
    assert theirs.keys() == ours.keys()
    assert all(np.array_equal(theirs[name], ours[name]) for name in ours)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda _: b"", "not a CubbyLM model"),
        (lambda _: b"Dear diary,\n" * 50, "not a CubbyLM model"),
        (lambda _: safetensors.numpy.save({"a": np.zeros(3)}), "not a CubbyLM model"),
        (lambda whole: whole[:200], "cut off"),
        (lambda whole: whole[:-1], "cut off"),
        (lambda whole: whole + b"\0", "altered"),
        (lambda whole: whole.replace(b'"version":"%d"' % VERSION, b'"version":"9"'), "newer"),
    ],
)
def test_each_kind_of_damage_has_its_own_error(model_path, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(ModelFileError, match=message):
        cubbylm.load(tmp_path / "bad")


def test_any_flipped_bit_is_refused(model_path, tmp_path):
    dice, whole = random.Random(0), model_path.read_bytes()
    for limit in (5000, 5000, 150, len(whole)) * 50:
        altered = bytearray(whole)
        altered[dice.randrange(limit)] ^= 1 << dice.randrange(8)
        (tmp_path / "bad").write_bytes(altered)
        with pytest.raises(ModelFileError):
            cubbylm.load(tmp_path / "bad")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_an_unfinished_write_leaves_the_old_file_alone(model, tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "old").write_bytes(b"the old model")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        model.save(tmp_path / "old")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the old model"]


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda path: cubbylm.train(["Something else."]).save(path),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff" * path.stat().st_size),
    ],
    ids=["saved over", "emptied", "copied over"],
)
def test_overwriting_a_loaded_file_does_not_disturb_its_model(model, tmp_path, overwrite):
    model.save(tmp_path / "model")
    loaded = cubbylm.load(tmp_path / "model")
    overwrite(tmp_path / "model")
    assert loaded.score("Thank you") == model.score("Thank you")
    assert loaded.suggest("Thank ") == model.suggest("Thank ")


@pytest.fixture(params=["version 1", "narrow links", "wide links"])
def original(request, model_path, chats, tmp_path):
    if request.param == "wide links":
        routes = "nlet", "shared-atom", "identity", "recency"
        cubbylm.train(chats[:60], quota=32, routes=routes).save(tmp_path / "wide")
        return tmp_path / "wide"
    return VERSION_1 if request.param == "version 1" else model_path


def test_damage_under_a_valid_checksum_is_refused_or_harmless(original, tmp_path):
    (tmp_path / "whole").write_bytes(signed(*contents(original)))
    assert not is_refused(tmp_path / "whole")
    refused = list(fuzz(original, tmp_path / "bad", range(200)))
    assert 0.2 < np.mean(refused) < 0.8


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        pytest.param("registry.logs", 0, 2000, id="a prime for no token"),
        pytest.param("lexicon.tokens", -1, BOUNDARY, id="a boundary inside a word"),
        pytest.param("spelling.edges", BOUNDARY, OPENS, id="a boundary that opens a word"),
    ],
)
def test_a_value_that_is_in_range_but_misleads_is_refused(model_path, tmp_path, name, at, value):
    tensors, metadata = contents(model_path)
    tensors[name][at] = value
    (tmp_path / "bad").write_bytes(signed(tensors, metadata))
    assert is_refused(tmp_path / "bad")


@pytest.mark.parametrize("link_size", [NARROW, WIDE])
@pytest.mark.parametrize(
    ("tokens", "shares", "is_sound"),
    [
        (range(36), [1 / 36] * 36, True),  # narrow links round this up the most
        (range(36), [0.9] * 36, False),
        ([*range(16), 0], [0.7, *[0] * 15, 0.7], False),
    ],
)
def test_a_row_that_could_overflow_a_step_is_refused(
    model, tmp_path, link_size, tokens, shares, is_sound
):
    links = {"starts": [0, len(tokens)], "tokens": tokens, "votes": np.multiply(shares, FINE_TOTAL)}
    loose = LooseRows(line_count=1, lines=[0], fingerprints=[0], buckets=[1], **links)
    engine = model.engine.replaced(rows=pack(loose, model.engine.board, link_size))
    cubbylm.Model(engine, model.notes).save(tmp_path / "model")
    assert is_refused(tmp_path / "model") != is_sound
