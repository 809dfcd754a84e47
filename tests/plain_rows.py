"""A plain reader of packed rows, written from the layout that `format.rows` describes."""

from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    bucket: int
    roots: dict[int, int]  # by seat: the square root of its votes
    centre: np.ndarray | None = None  # a long row has one


def numbers(memory, start, count, kind):
    return np.frombuffer(memory, kind, count, start).tolist()


def set_bits(word):
    return [bit for bit in range(16) if word >> bit & 1]


def long_row(engine, bucket, place):
    memory, roots = engine.rows.long, {}
    total, first_root = numbers(memory, place + 16, 2, "<u4")
    tops = numbers(memory, place + 24, -(-len(engine.board.tokens) // 256), "<u4")
    for number, top in enumerate(tops):
        words = numbers(memory, place + 4 * (top >> 16), len(set_bits(top)), "<u4")
        for shelf, word in zip(set_bits(top), words, strict=True):
            for at, lane in enumerate(set_bits(word), place + first_root + (word >> 16)):
                roots[256 * number + 16 * shelf + lane] = int(memory[at])
    assert total == sum(root**2 for root in roots.values())
    return Row(bucket, roots, np.array(numbers(memory, place, 16, "i1")))


def short_row(rows, bucket, place, length):
    halves = numbers(rows.lines, place, length, "<u2")
    if rows.link_size == 2:
        return Row(bucket, {half >> 4: (half % 16 + 1) ** 2 for half in halves})
    roots = numbers(rows.lines, place + 2 * length, length, "u1")
    return Row(bucket, dict(zip(halves, roots, strict=True)))


def rows_in(engine, line):
    """By fingerprint."""
    rows, found, first = engine.rows, {}, 0
    start = int(rows.starts[line])
    heads = numbers(rows.lines, start + 1, int(rows.lines[start]), "<u4")
    for head in heads:
        fingerprint, is_long, bucket, end = head >> 18, head >> 17 & 1, head >> 9 & 255, head & 511
        place = start + 1 + 4 * len(heads) + first * rows.link_size
        if is_long:
            row = long_row(engine, bucket, *numbers(rows.lines, place, 1, "<u4"))
        else:
            row = short_row(rows, bucket, place, end - first)
        found.setdefault(fingerprint, row)
        first = end
    return found
