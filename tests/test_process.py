"""Forks, newer Pythons, and a kernel cache that has come to harm."""

import multiprocessing
import sqlite3

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

import cubbylm
from cubbylm.compiled.cache import cached


def _train():
    assert cubbylm.train(["The cat sat."]).complete("The c") == "at sat."


def test_training_in_a_child_forked_after_the_parent_trained():
    _train()
    child = multiprocessing.get_context("fork").Process(target=_train)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_sqlite_gets_only_its_path_by_position(monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, /, **named: connect(path, **named))
    assert cubbylm.Memory().tell("My locker is 4.")


def doubled(number):
    return 2 * number


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return lambda: cached(numba.njit(doubled))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_compiled_again(fresh_kernel, tmp_path, suffix, kept):
    fresh_kernel()(1)
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert fresh_kernel()(2) == 4
    mended = fresh_kernel()
    assert mended(3) == 6 and mended.stats.cache_hits


def test_a_full_cache_disk_stops_nothing(fresh_kernel, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert fresh_kernel()(2) == 4
