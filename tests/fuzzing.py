"""Model files that are damaged, but signed again so that the checksum does not give them away.

Kernels check no bounds, so a stray read shows for certain only with NUMBA_BOUNDSCHECK=1.
"""

import json
import math
import warnings
import zlib

import numpy as np
import safetensors.numpy

import cubbylm

TEXT = "Hello, I don't see my kettle 55-1. I don’t see my Kéttle 日本語, my zebu, my ze"


def contents(path):
    """Its tensors, and its metadata."""
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata()
    return dict(sorted(safetensors.numpy.load_file(path).items())), metadata


def signed(tensors, metadata):
    whole = safetensors.numpy.save(tensors)
    start = 8 + int.from_bytes(whole[:8], "little")
    metadata = {"format": "cubbylm"} | metadata | {"crc32": "unsigned"}
    text = json.dumps({"__metadata__": metadata} | json.loads(whole[8:start]), separators=",:")
    whole = len(text).to_bytes(8, "little") + text.encode() + whole[start:]
    checksum = zlib.crc32(whole.replace(b"unsigned", b"00000000", 1))
    return whole.replace(b"unsigned", b"%08x" % checksum, 1)


def mutated(tensor, dice):
    """A change of length, type or values. Often many values change, so that a step meets one."""
    flat, limits = tensor.flatten(), np.iinfo(tensor.dtype)
    count = dice.choice([1, 1, 3, 1 + flat.size // 20, flat.size])
    places = dice.integers(flat.size or 1, size=count * (flat.size > 0))
    if dice.random() < 0.3:  # the first entries are the marks', and are always read
        places %= 6
    match dice.integers(12):
        case 0:
            return np.resize(flat, dice.choice([0, flat.size // 2, max(flat.size - 1, 0)]))
        case 1:
            return np.resize(flat, dice.choice([flat.size + 1, flat.size + 8, 2 * flat.size]))
        case 2:
            return tensor.astype(dice.choice(["u1", "i2", "i4", "u8", "f4"]))
        case 3:
            flat[places] = dice.choice(np.array([limits.min, limits.max, 0, 1], tensor.dtype))
        case 4:
            flat[places] = dice.integers(limits.min, limits.max, len(places), tensor.dtype)
        case 5:
            flat[places] += 1
        case 6:
            flat[places] -= 1
        case 7:
            flat[places] = flat[dice.permutation(flat.size)[: len(places)]][:1]
        case 8:
            flat[places] = np.resize(dice.permutation(flat), len(places))
        case 9:
            flat[places] = flat[places - 1]
        case _:
            flat[places] ^= np.left_shift(1, dice.integers(limits.bits)).astype(tensor.dtype)
    return flat.reshape(tensor.shape)


def exercise(model):
    size = len(model.vocabulary)
    ids = np.append(model.encode(TEXT), np.random.default_rng(0).integers(size, size=40))
    predicted = model.predict(ids, 3)
    assert predicted[:, 0].min() >= 0 and predicted.max() < size
    assert (model.bits(ids) >= 0).all()
    assert 0 <= model.score(TEXT).bits < math.inf
    for draft in ("", "I would ", "i don’t s", "Thank you.", "日本", TEXT):
        assert all(0 <= each.probability <= 1 for each in model.suggest(draft))
        model.session().complete(draft, confidence=0.1)
        model.complete(draft, 8, seed=len(draft) or None, temperature=0.7)


def is_refused(path):
    """If not, it has served without an error or a warning."""
    with warnings.catch_warnings(action="error"):
        try:
            model = cubbylm.load(path)
        except cubbylm.ModelFileError:
            return True
        exercise(model)
    return False


def fuzz(original, scratch, seeds):
    """Each seed damages the next tensor in turn. Yields whether the file was refused."""
    tensors, metadata = contents(original)
    for seed in seeds:
        name = list(tensors)[seed % len(tensors)]
        damaged = tensors | {name: mutated(tensors[name], np.random.default_rng(seed))}
        scratch.write_bytes(signed(damaged, metadata))
        try:
            yield is_refused(scratch)
        except Exception as error:
            error.add_note(f"seed {seed} damaged {name}")
            raise
