"""The caches on disk stay whole and bounded. tests/sim/test_build.py interrupts a build, and runs several at once."""

import errno
import os
import runpy
import time
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

from bitflume import cache
from bitflume.spec.errors import InputError, ToolError


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BITFLUME_CACHE", str(tmp_path))


def build(name, days_ago=0):
    product = cache.cached(name, [], "product", lambda folder: (folder / "product").write_bytes(bytes(1000)))
    if days_ago:
        os.utime(product.parent, (time.time() - days_ago * 86400,) * 2)
    return product


def full_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_the_least_recently_used_go_first():
    products = {name: build(name, days) for name, days in {"a": 9, "b": 8, "c": 7, "d": 6}.items()}
    build("a")
    cache.prune(2500)
    assert [name for name, path in products.items() if path.exists()] == ["a", "d"]
    assert build("b").stat().st_size == 1000


def test_what_was_used_in_the_last_day_stays_whatever_the_limit():
    recent, old = build("recent", 0.9), build("old", 1.1)
    cache.prune(0)
    assert (recent.exists(), old.exists()) == (True, False)


def test_a_new_build_prunes_at_most_once_an_hour(tmp_path, monkeypatch):
    monkeypatch.setenv("BITFLUME_CACHE_GB", "0")
    old = build("old", 2)
    build("soon after")
    assert old.exists()
    os.utime(tmp_path / "pruned", (0, 0))
    build("later")
    assert not old.exists()


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("BITFLUME_CACHE_GB", "lots")
    with pytest.raises(InputError, match="BITFLUME_CACHE_GB"):
        build("a")


def test_a_product_that_a_full_disk_cut_short_is_not_kept(tmp_path, monkeypatch):
    def careless_tool(folder):
        (folder / "product").write_text("hal")
        disk.setattr(Path, "write_bytes", full_disk)

    with monkeypatch.context() as disk, pytest.raises(ToolError, match="No space left"):
        cache.cached("a", [], "product", careless_tool)
    assert not list(tmp_path.rglob("product"))
    assert build("a").stat().st_size == 1000


def test_what_a_killed_build_left_is_cleared():
    product = build("a")
    product.unlink()
    (abandoned := product.parent / "scratch-abandoned").mkdir()
    assert build("a").exists() and not abandoned.exists()


def test_numba_never_runs_old_code_after_a_write_that_failed(tmp_path, monkeypatch):
    def compiled(result):
        text = f"from bitflume.jit import cached_njit\n@cached_njit()\ndef f():\n    return {result}\n"
        (tmp_path / "module.py").write_text(text)
        return runpy.run_path(str(tmp_path / "module.py"), run_name="__main__")["f"]

    assert compiled(1)() == 1
    with monkeypatch.context() as disk:
        disk.setattr(IndexDataCacheFile, "_save_data", full_disk)
        assert compiled(22)() == 22
    assert compiled(22)() == 22
    assert (again := compiled(22))() == 22 and again.stats.cache_hits
