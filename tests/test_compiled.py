"""Each thing that `cubbylm.compiled` asks of Numba's and LLVM's internals, so it fails by name."""

import operator
import pickle
import re
from typing import Annotated

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from cubbylm.compiled import cache, lanes, powers
from cubbylm.compiled.arrays import F32, I8, I32, I64, U8, U16, U32, Bytes
from cubbylm.compiled.kernels import kernel, offline
from cubbylm.compiled.lanes import load, store
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import literal, viewed
from cubbylm.compiled.structs import CACHE_LINE, Struct, reserved

INTEGERS = pytest.mark.parametrize(
    "span", [I8, U8, U16, I32, I64], ids=lambda span: span.__metadata__[0].__name__
)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """A kernel from an earlier run would prove nothing."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    yield
    monkeypatch.undo()
    numba.config.reload_config()


def drawn(span, count, seed=0):
    """From the whole range of the span's items, with both of its ends."""
    limits = np.iinfo(span.__metadata__[0])
    numbers = np.random.default_rng(seed).integers(limits.min, limits.max, count, limits.dtype)
    numbers[[3, 5]] = limits.min, limits.max
    return numbers


def compilation(function):
    [result] = function.compiled().overloads.values()
    return result


# Spans


@pytest.mark.parametrize("span", [I8, U8, U32, I64], ids=["int8", "uint8", "uint32", "int64"])
def test_a_span_reads_its_items_as_signed_words(span):
    @kernel
    def negate(numbers: span, out: I64):
        for at in range(len(numbers)):
            out[at] = -numbers[at] >> 1

    numbers, out = drawn(span, 9), np.zeros(9, np.int64)
    negate(numbers, out)
    assert out.tolist() == (-numbers.astype(np.int64) >> 1).tolist()


def test_a_span_writes_only_its_items_width():
    @kernel
    def put(narrow: U8, real: F32):
        narrow[1], real[1] = 0x1234, real[0] / 4

    narrow, real = np.zeros(3, np.uint8), np.float32([3, 0, 0])
    put(narrow, real)
    assert (narrow.tolist(), real.tolist()) == ([0, 0x34, 0], [3, 0.75, 0])


def test_a_span_slices_and_iterates():
    @kernel
    def sums(numbers: I32, start: int, stop: int):
        summed = 0
        for number in numbers[start:stop]:
            summed += number
        return summed, len(numbers[start:]), len(numbers[:stop])

    numbers = drawn(I32, 9)
    for start, stop in [(0, 9), (2, 5), (4, 4), (9, 9), (3, 99)]:
        expected = numbers[start:stop].sum(), len(numbers[start:]), len(numbers[:stop])
        assert sums(numbers, start, stop) == expected


def test_a_slice_is_filled_or_copied_even_onto_itself():
    @kernel
    def shift(numbers: I32):
        numbers[1:5] = numbers
        numbers[5:7] = numbers[6:]
        numbers[8:] = -1

    numbers = np.arange(10, dtype=np.int32)
    shift(numbers)
    assert numbers.tolist() == [0, 0, 1, 2, 3, 6, 7, 7, -1, -1]


def test_bytes_are_viewed_as_words_at_any_alignment():
    @kernel
    def last_word(text: Bytes):
        words = viewed(text[1:], np.int64)
        return len(words), words[len(words) - 1]

    assert last_word(bytes(range(20))) == (2, np.frombuffer(bytes(range(9, 17)), np.int64)[0])


def test_a_literal_is_its_utf8():
    @kernel
    def spell(out: U8):
        out[: len(literal("a\0’"))] = literal("a\0’")

    spell(out := bytearray(b"......"))
    assert out == "a\0’.".encode()


def test_a_span_takes_a_contiguous_buffer_of_the_right_items_and_lets_it_go():
    @kernel
    def size(text: Bytes):
        return len(text)

    growing = bytearray(3)
    assert [size(each) for each in (b"", growing, np.zeros((2, 3), np.uint8))] == [0, 3, 6]
    growing.append(0)  # a buffer that is still exported cannot grow
    with pytest.raises(TypeError, match="array of uint8"):
        size(np.zeros(4, np.int32))
    with pytest.raises(TypeError, match="bytes-like"):
        size("text")
    with pytest.raises(ValueError, match="contiguous"):
        size(np.zeros(4, np.uint8)[::2])


def test_numbas_switch_turns_on_bounds_checks(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")

    @inlined
    def item_of(numbers, at):
        return numbers[at]

    @kernel
    def reach(numbers: I32, item: int, start: int, vector: int):
        return item_of(numbers, item) + len(numbers[start:]) + lanes.total(load(numbers, vector, 4))

    numbers = np.ones(8, np.int32)
    assert reach(numbers, 7, 8, 4) == 5
    for outside in [(8, 0, 0), (-1, 0, 0), (0, 9, 0), (0, -1, 0), (0, 0, 5), (0, 0, -1)]:
        with pytest.raises(IndexError):
            reach(numbers, *outside)


# Structs


class Point(Struct):
    x: int
    tag: Annotated[U8, 3]


class Shape(Struct):
    extent: int
    centre: Point
    corners: Annotated[list[Point], 2]
    weights: I32
    spare: list[Point]


class Weighted(Struct):
    centre: Point
    weights: I32


def test_a_kernel_reads_the_fields_that_python_wrote():
    @kernel
    def fields(shape: Shape):
        return shape.centre.x, shape.centre.tag[2], shape.corners[1].x, shape.weights[1]

    shape = Shape(centre=Point(x=-(2**40), tag=[1, 2, 3]), weights=[7, -8])
    shape.corners[1].x = 5
    assert fields(shape) == (-(2**40), 3, 5, -8)
    with pytest.raises(TypeError):
        fields(None)


def test_python_reads_the_fields_that_a_kernel_wrote():
    @kernel
    def fill(shape: Shape):
        shape.centre.x, shape.centre.tag[1], shape.weights[0] = 4, 9, -1
        shape.corners[1] = shape.centre
        for corner in shape.corners:
            corner.x += 1

    fill(shape := Shape(weights=[0, 0]))
    corners = [(corner.x, corner.tag.tolist()) for corner in shape.corners]
    assert corners == [(1, [0, 0, 0]), (5, [0, 9, 0])]
    assert (shape.centre.x, shape.weights.tolist()) == (4, [-1, 0])


def test_a_pickled_struct_has_its_own_arrays_and_a_replaced_one_shares_them():
    @kernel
    def bump(weighted: Weighted):
        weighted.weights[0] += weighted.centre.x

    first = Weighted(centre=Point(x=2), weights=[5])
    bump(second := pickle.loads(pickle.dumps(first)))
    bump(first.replaced(centre=Point(x=10)))
    assert (first.weights[0], second.weights[0]) == (15, 7)


def test_a_misspelled_field_does_not_compile():
    @kernel
    def misspelled(point: Point):
        return point.y

    with pytest.raises(TypingError, match="'y'"):
        misspelled(Point())


def test_reserved_room_is_aligned_apart_and_inside_the_block():
    @kernel
    def lay_out(shape: Shape):
        shape.weights = reserved(shape, shape.weights, 17)
        shape.spare = reserved(shape, shape.spare, 3)

    @kernel
    def fill(shape: Shape):
        shape.weights[:] = -1
        for point in shape.spare:
            point.x = 6

    lay_out(layout := Shape())
    fill(shape := layout.with_room())
    assert (shape.weights.tolist(), [point.x for point in shape.spare]) == ([-1] * 17, [6] * 3)
    assert shape.weights.ctypes.data % CACHE_LINE == shape.spare[0] % CACHE_LINE == 0
    assert shape.spare[2] + Point.byte_size <= shape + len(shape.memory)


# Parts


@inlined
def copied_part(number):
    return number * number + 1


@called
def shared_part(numbers, start):
    while start < len(numbers) and copied_part(numbers[start]) < 50:
        start += 1
    return start, numbers[start:]


def test_an_inlined_part_is_copied_and_a_called_one_is_not():
    @kernel
    def skip(numbers: I32):
        start, rest = shared_part(numbers, 1)
        return start, copied_part(rest[0])

    assert skip(np.int32([9, 2, 3, 8, 1])) == (3, 65)
    calls = " ".join(re.findall(r"\bcall .*", compilation(skip).library.get_llvm_str()))
    assert "shared_part" in calls and "copied_part" not in calls


def test_a_part_is_compiled_once_for_all_integers_and_constants():
    @called
    def halved(number):
        return number // 2

    @kernel
    def halves(number: int):
        return halved(4), halved(-7), halved(np.uint8(number)), halved(np.int32(number))

    assert halves(9) == (2, -4, 4, 4)
    assert len(re.findall(r"define .*halved", compilation(halves).library.get_llvm_str())) == 1


def test_two_kernels_share_a_part():
    @kernel
    def one(numbers: I32):
        return shared_part(numbers, 0)[0]

    @kernel
    def other(numbers: I32):
        return shared_part(numbers, 2)[0]

    numbers = np.int32([1, 9, 1, 1, 9])
    assert (one(numbers), other(numbers), one(numbers)) == (1, 4, 1)


# Kernels


def test_a_kernel_is_typed_by_its_annotations_alone():
    @kernel
    def scaled(number: int, factor: float, is_wanted: bool):
        return number * factor if is_wanted else 0.0

    assert [scaled(3, 0.5, True), scaled(np.uint8(3), 2, 1), scaled(3, 1, False)] == [1.5, 6, 0]
    assert compilation(scaled).signature.args == (numba.int64, numba.float64, numba.boolean)
    with pytest.raises(TypeError):
        scaled(3)


def test_a_kernel_releases_the_interpreters_lock():
    @kernel
    def same(number: int):
        return number

    assert "PyEval_SaveThread" in compilation(same).library.get_llvm_str()


def test_dividing_by_zero_gives_zero():
    @called
    def remainder(number, divisor):
        return number % divisor

    @kernel
    def divided(number: int, divisor: int):
        return number // divisor, remainder(number, divisor)

    assert (divided(-7, 2), divided(7, 0)) == ((-4, 1), (0, 0))


def test_an_offline_loop_allocates_and_takes_lanes_of_numpys_arrays():
    @offline
    def last_row(table):
        row = np.empty(4, np.int32)
        store(row, 0, load(table, 4, 4))
        return row

    assert last_row(np.arange(8, dtype=np.uint16).reshape(2, 4)).tolist() == [4, 5, 6, 7]


# The cache. `test_process` damages it.


def test_a_kernel_comes_back_from_our_folder_with_its_parts_and_structs(tmp_path):
    def first_large(shape: Shape):
        return shared_part(shape.weights, 0)[0]

    first, second, shape = kernel(first_large), kernel(first_large), Shape(weights=[1, 2, 9])
    assert first(shape) == second(shape) == 2
    assert [len(each.compiled().stats.cache_hits) for each in (first, second)] == [0, 1]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def cache_folder():
    return cache.cached(numba.njit(powers.raise_all.__wrapped__)).stats.cache_path


@pytest.mark.parametrize(
    ("edited", "is_stale"),
    [("compiled.powers", True), ("compiled.spans", True), ("compiled.primes", False)],
)
def test_a_kernel_is_stale_when_a_file_that_it_imports_changes(monkeypatch, edited, is_stale):
    before, source = cache_folder(), cache._source
    monkeypatch.setattr(cache, "_source", lambda module: source(module) + b"#" * (module == edited))
    assert (cache_folder() != before) == is_stale


def test_kernels_with_bounds_checks_are_kept_apart(monkeypatch):
    before = cache_folder()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert cache_folder() != before


def test_other_users_of_numba_keep_their_folder(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "theirs")
    assert "theirs" not in cache_folder() and numba.config.CACHE_DIR == "theirs"


# Lanes


@INTEGERS
def test_load_gather_and_spread_widen_each_item(span):
    @kernel
    def fetch(numbers: span, places: I32, mask: int, out: I64):
        store(out, 0, load(numbers, 1, 16))
        store(out, 16, lanes.gather(numbers, load(places, 0, 16)))
        store(out, 32, lanes.spread(numbers, 16, mask))

    dice, numbers, out = np.random.default_rng(0), drawn(span, 32), np.zeros((3, 16), np.int64)
    for mask in (0, 0xFFFF, 0x8001, *dice.integers(1 << 16, size=9).tolist()):
        places, dealt = dice.integers(18, size=16, dtype=np.int32), np.zeros(16, np.int64)
        dealt[mask >> np.arange(16) & 1 == 1] = numbers[16 : 16 + mask.bit_count()]
        fetch(numbers, places, mask, out)
        np.testing.assert_array_equal(out, [numbers[1:17], numbers[places], dealt])


def test_store_narrows_and_leaves_its_neighbours():
    @kernel
    def narrow(numbers: I64, out: U16):
        store(out, 1, load(numbers, 0, 8))

    numbers, out = drawn(I64, 8), np.ones(10, np.uint16)
    narrow(numbers, out)
    assert out.tolist() == [1, *numbers.astype(np.uint16), 1]


def test_the_number_of_lanes_must_be_constant():
    @kernel
    def summed(numbers: I32, size: int):
        return lanes.total(load(numbers, 0, size))

    with pytest.raises(TypingError, match="constant"):
        summed(np.zeros(4, np.int32), 4)


def test_prefetch_is_emitted_and_harmless_out_of_bounds():
    @kernel
    def first(numbers: I32, at: int):
        lanes.prefetch(numbers, at)
        return numbers[0]

    assert first(np.int32([7]), 1 << 40) == first(np.int32([7]), -(1 << 40)) == 7
    assert "llvm.prefetch" in compilation(first).library.get_llvm_str()


def test_numbered_repeated_and_wide():
    @kernel
    def make(number: int, out: I64):
        store(out, 0, lanes.numbered(4))
        store(out, 4, lanes.repeated(number, 4) << 8)
        store(out, 8, lanes.wide(lanes.repeated(number, 4)) << 8)

    make(number := -(2**30) - 1, out := np.zeros((3, 4), np.int64))
    assert out.tolist() == [[0, 1, 2, 3], [np.int32(number) << 8] * 4, [number << 8] * 4]


def test_chosen_by_bits_and_where():
    @kernel
    def choose(mask: int, short: I32, long: I64, out: I64):
        chosen = lanes.chosen_by(mask, 16)
        store(out, 0, lanes.where(chosen, load(short, 0, 16), load(long, 0, 16)))
        store(out, 16, lanes.where(chosen, -3, load(short, 0, 16)))
        return lanes.bits(chosen)

    short, long, out = drawn(I32, 16), drawn(I64, 16), np.zeros((2, 16), np.int64)
    for mask in (0, -1, 0x8001, 0x35A6C):
        assert choose(mask, short, long, out) == mask & 0xFFFF
        chosen = mask >> np.arange(16) & 1
        expected = [np.where(chosen, short, long), np.where(chosen, -3, short)]
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("span", [I32, I64], ids=["int32", "int64"])
def test_total_least_and_most(span):
    @kernel
    def reduce(numbers: span):
        loaded = load(numbers, 0, 16)
        return lanes.total(loaded), lanes.least(loaded), lanes.most(loaded)

    for numbers in (drawn(span, 16, seed) >> seed for seed in range(9)):
        assert reduce(numbers) == (numbers.sum(dtype=numbers.dtype), numbers.min(), numbers.max())


def test_set_bits_lowest_bit_and_bit_length():
    @kernel
    def count(number: int):
        return lanes.set_bits(number), lanes.lowest_bit(number), lanes.bit_length(number)

    for number in [0, -1, *(drawn(I64, 64) >> np.arange(64)).tolist()]:
        word = number % 2**64
        lowest = (word & -word).bit_length() - 1 if word else 64
        assert count(number) == (word.bit_count(), lowest, word.bit_length())


@pytest.mark.parametrize("name", "add iadd sub mul and_ iand or_ ior xor lshift rshift".split())
def test_arithmetic_with_lanes_or_a_number(name):
    operation = getattr(operator, name)

    @kernel
    def apply(short: I32, long: I64, right: I32, out: I64):
        store(out, 0, operation(load(short, 0, 8), load(right, 0, 8)))
        store(out, 8, operation(load(long, 0, 8), load(right, 0, 8)))
        store(out, 16, operation(load(short, 0, 8), right[0]))

    short, long, out = drawn(I32, 8), drawn(I64, 8), np.zeros((3, 8), np.int64)
    right = drawn(I32, 8, 1) & (31 if "shift" in name else -1)
    apply(short, long, right, out)
    pairs = (short, right), (long, right), (short, right[0])
    np.testing.assert_array_equal(out, [operation(one.copy(), other) for one, other in pairs])


@pytest.mark.parametrize("name", "eq ne lt le gt ge".split())
def test_comparison_with_lanes_or_a_number(name):
    operation = getattr(operator, name)

    @kernel
    def compare(left: I32, right: I32):
        loaded = load(left, 0, 32)
        return lanes.bits(operation(loaded, load(right, 0, 32))), lanes.bits(operation(loaded, -1))

    left, right, places = drawn(I32, 32) >> 30, drawn(I32, 32, 1) >> 30, 1 << np.arange(32)
    expected = places[operation(left, right)].sum(), places[operation(left, -1)].sum()
    assert compare(left, right) == expected
