"""`bitflume fuzz`, and a short seeded run of what it does."""

import hashlib
import importlib
import json
import signal
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bitflume import InputError, Packings, compile_kernel, load_matrix
from bitflume.catalogue import BLOCKS
from bitflume.cli import main
from bitflume.compiler.fabric import Bitstream, attach
from bitflume.verif.fuzz import blocks, campaign, readers
from bitflume.verif.fuzz.search import search
from bitflume.verif.stencil.programs import ModelRunner


@pytest.mark.parametrize("reader", readers.READERS)
def test_a_spoilt_file_is_read_or_refused(reader):
    search(given(st.just(reader), st.data())(readers.check), 100, seed=0)


@pytest.mark.parametrize("claim", [0, pytest.param(1, marks=pytest.mark.long)], ids=["model", "rtl"])
@pytest.mark.parametrize("target", ["packer", "fortran", "opencl"])
def test_whole_jobs_equal_their_oracles(target, claim):
    search(importlib.import_module(f"bitflume.verif.fuzz.{target}").CLAIMS[claim][0], 2 - claim, seed=0)


def test_a_chained_stencil_whose_single_step_reads_fewer_arrays_is_scheduled(tmp_path):
    (path := tmp_path / "k.cl").write_text(
        "kernel void k(global const float *a, global float *f, uint n) {"
        "int i = get_global_id(0); float last = 0, s = 0;"
        "if (f[i] > 0) for (int k = 1; k < n; k += 2) { s += a[i]; last = a[i + 1]; }"
        "f[i] = last - s; }"
    )
    arguments = {"a": np.arange(4, dtype="f4"), "f": np.array([1, 0, 1], "f4"), "n": np.uint32(6)}
    with compile_kernel(path) as kernel:
        assert kernel.run(arguments, [3], ModelRunner(kernel.program)).outputs["f"].tolist() == [1, 0, -3]


def test_the_caps_stop_a_reader(monkeypatch):
    monkeypatch.setattr(readers, "CPU_SECONDS", 0.02)
    with pytest.raises(AssertionError, match="s of CPU"), readers.capped():
        all(each >= 0 for each in range(10**9))
    with pytest.raises(MemoryError), readers.capped():
        np.empty(2 * readers.MORE_BYTES, np.uint8)


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: {"0_0": arrays["0_0"].view(np.uint8)},
        lambda arrays: {"data": arrays["data"].view(">f8")},
        lambda arrays: {"bitflume_packings": str(arrays["bitflume_packings"]).replace('"free"', '"sequential"')},
    ],
)
def test_a_packed_matrix_with_the_same_bytes_and_another_meaning_is_refused(tmp_path, change):
    readers.sample_packings().save(path := tmp_path / "a.npz")
    arrays = dict(np.load(path))
    np.savez(path, **arrays | change(arrays))
    with pytest.raises(InputError, match=r"damaged|changed"):
        Packings.load(path)


def test_a_big_endian_matrix_is_read(tmp_path):
    sparse.save_npz(path := tmp_path / "a.npz", sparse.csc_array([[1.5, 0], [2, 3]]))
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"data": arrays["data"].astype(">f8")})
    assert load_matrix(path).toarray().tolist() == [[1.5, 0], [2, 3]]


@pytest.mark.parametrize("configurations", [[], [["-1", []]], [["0", [["nothing", 0]]]], [["0", [["a", 1e999]]]]])
def test_a_bitstream_with_a_right_checksum_and_wrong_contents_is_refused(configurations):
    mapped = readers.sample_mapping()
    data = mapped.bitstream.to_bytes()
    body = json.dumps(json.loads(data[40:]) | {"configurations": configurations}).encode()
    with pytest.raises(InputError, match="damaged"):
        attach(mapped.routine, Bitstream.from_bytes(data[:8] + hashlib.sha256(body).digest() + body), [mapped.context])


def test_every_block_gets_parameters_beside_its_defaults():
    for block in BLOCKS.values():
        drawn = set()
        search(given(blocks.parameters(block))(lambda params: drawn.add(params)), 5, seed=0)  # noqa: B023
        assert len(drawn) > 1, block.name


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_failure_is_shrunk_kept_and_tried_first_until_it_passes(tmp_path, monkeypatch, capsys):
    def fails_when_deep(block, params, **_):
        yield "a test", "too deep" * (params.depth >= 8)

    monkeypatch.setenv("BITFLUME_CACHE", str(tmp_path))
    with monkeypatch.context() as broken:
        broken.setattr(blocks, "verify_block", fails_when_deep)
        broken.setattr(type(BLOCKS["fifo"]), "export", lambda *_: None)
        broken.setattr(blocks, "lint", lambda design: "")
        failure = next(each for each in campaign.run(campaign.plan(["fifo"], 0), 600) if each.outcome == "failed")
        smallest = "bitflume verify fifo --set width=8 --set depth=8 --examples 6 --seed 1"
        assert f"{smallest} --waves" in failure.report
        assert main(["fuzz", "fifo", "--replay", str(failure.number), "--json"]) == 1
    [replayed] = json.loads(capsys.readouterr().out)["failures"]
    assert replayed["report"].startswith(smallest) and replayed["replay"] == failure.replay
    [first] = campaign.run([next(campaign.plan(["fifo"]))])
    assert (first.number, first.outcome) == (failure.number, "passed")
    assert not list(tmp_path.glob("fuzz/*/*"))


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize(
    ("mishap", "status", "counts"),
    [
        (lambda: time.sleep(600), 0, "0 passed, 0 failed, 1 unfinished"),
        (lambda: signal.raise_signal(signal.SIGKILL), 1, "0 unfinished"),
    ],
    ids=["slow", "killed"],
)
def test_a_trial_that_is_cut_short_is_not_a_pass(tmp_path, monkeypatch, capsys, mishap, status, counts):
    monkeypatch.setenv("BITFLUME_CACHE", str(tmp_path))
    monkeypatch.setattr(blocks, "claims", lambda block: mishap())
    assert main(["fuzz", "fork", "--minutes", "0.005", "--jobs", "1"]) == status
    assert counts in capsys.readouterr().out


@pytest.mark.parametrize(
    "words", ["fifoo", "--minutes 0", "--minutes nan", "--jobs 0", "--replay 1", "fifo --replay -1"]
)
def test_bad_options_are_refused(words):
    assert main(["fuzz", *words.split()]) == 2
