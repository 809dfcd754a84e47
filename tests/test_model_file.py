import errno
import os
import pickle
import random

import numpy as np
import pytest
import safetensors.numpy

import cubbylm
from cubbylm import ModelFileError


def test_a_loaded_or_sent_model_gives_the_same_output(model, model_path, unseen):
    ids = model.encode(unseen[0])
    for twin in (cubbylm.load(model_path), pickle.loads(pickle.dumps(model))):
        assert (twin.predict(ids, 3) == model.predict(ids, 3)).all()
        assert twin.suggest("I would ") == model.suggest("I would ")
        assert twin.info() == model.info()


def test_the_safetensors_library_reads_the_file(model, model_path):
    theirs, ours = safetensors.numpy.load_file(model_path), model.parts.tensors()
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
        (lambda whole: whole.replace(b'"version":"1"', b'"version":"9"'), "newer"),
    ],
)
def test_each_kind_of_damage_has_its_own_error(model_path, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(model_path.read_bytes()))
    with pytest.raises(ModelFileError, match=message):
        cubbylm.load(tmp_path / "bad")


def test_any_flipped_bit_is_refused(model_path, tmp_path):
    dice, whole = random.Random(0), model_path.read_bytes()
    for limit in (2500, 2500, 150, len(whole)) * 50:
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


def test_saving_over_a_mapped_model_does_not_disturb_it(model, tmp_path):
    model.save(tmp_path / "model")
    mapped = cubbylm.load(tmp_path / "model")
    cubbylm.train(["Something else."]).save(tmp_path / "model")
    assert mapped.score("Thank you") == model.score("Thank you")
