"""The pcg system in the harness. Its RAMs are tiny here, so that small matrices spill and need several panels."""

import numpy as np
import pytest
from scipy import sparse

from bitflume import Device, DeviceError, InputError, Packings, load_matrix, solve
from bitflume.packer.assembly import Assembler, Place, in_memory
from bitflume.runtime.kernel import Registers
from bitflume.spec.pcg import Factor, Keep, Op, PcgParams, Purpose, Send
from bitflume.tolerance import assert_product
from bitflume.verif.linalg.matrices import FAULT_CASES, scattered
from bitflume.verif.systems.kernels import Shrunk
from bitflume.verif.systems.table import TINY_PCG as TINY


@pytest.fixture(autouse=True)
def every_cu_works(monkeypatch):
    monkeypatch.setattr("bitflume.solver.problem.useful_cus", lambda params, *_: params.cus)


def spd(rows, seed=0):
    """Couplings reach every CU."""
    links = abs(scattered(rows, 2, rows))
    links = links + links.T
    matrix = sparse.csr_array(sparse.diags_array(links.sum(axis=1) + 0.1) - links)
    return matrix, np.random.default_rng(seed).standard_normal(rows)


def agree(params, matrix, b, stalls=0.0, **options):
    with Shrunk(params) as rtl, Shrunk(params, "model") as model:
        rtl.backend.simulator.inject_stalls(stalls)
        ours, modelled = (solve(matrix, b, device=device, **options) for device in (rtl, model))
    assert ours.x.tobytes() == modelled.x.tobytes()
    assert ours.history.tobytes() == modelled.history.tobytes()
    assert ours.cus == params.cus
    return ours


# For each CU: one line; all five vectors on chip; three; two; none, in two panels.
@pytest.mark.parametrize("rows", [2, 200, 260, 480, 1000])
@pytest.mark.parametrize("reproducible", [False, True])
def test_rtl_gives_the_models_bits_wherever_the_vectors_live(rows, reproducible):
    matrix, b = spd(rows)
    solution = agree(TINY, matrix, b, stalls=0.3, x0=b, maxiter=3, reproducible=reproducible)
    iterates = []
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    sparse.linalg.cg(matrix, b, b, rtol=1e-8, maxiter=3, M=jacobi, callback=lambda x: iterates.append(x.copy()))
    np.testing.assert_allclose(solution.x, iterates[-1], rtol=1e-9, atol=1e-12)


@pytest.mark.long
@pytest.mark.parametrize(
    "params",
    [PcgParams("f32", 512, cus=2, vector_lines=32), PcgParams(window=256, mixed=True, cus=2, vector_lines=32)],
    ids=["f32", "mixed"],
)
def test_the_other_precisions_give_the_models_bits(params):
    for rows in (100, 1500):
        assert agree(params, *spd(rows), stalls=0.2, mixed=params.mixed).converged


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_a_full_card_agrees_with_the_model_on_thirty_million_non_zeros():
    packings = Packings(load_matrix("cube:65"))
    b = packings.source @ np.ones(packings.source.shape[0])
    with Device(cus="max") as rtl, Device(cus="max", backend="model") as model:
        ours, modelled = (solve(packings, b, maxiter=2, device=device) for device in (rtl, model))
    assert (ours.cus, ours.iterations, packings.source.nnz > 30e6) == (16, 2, True)
    assert ours.x.tobytes() == modelled.x.tobytes()


def test_a_solve_is_one_job_and_a_callback_changes_no_bit():
    matrix, b = spd(150)
    with Shrunk(TINY) as device:
        jobs, count = [], device.backend.count
        device.backend.count = lambda counters: (jobs.append(counters), count(counters))
        plain = solve(matrix, b, device=device)
        assert (plain.converged, len(jobs)) == (True, 1)
        operator, residuals = device.matrix(matrix), []
        watched = solve(matrix, b, maxiter=4, callback=lambda x: residuals.append(b - operator @ x), device=device)
        assert watched.history.tobytes() == plain.history[:5].tobytes()
        np.testing.assert_allclose(np.linalg.norm(residuals, axis=1) / np.linalg.norm(b), plain.history[1:5])
        with pytest.raises(InputError, match="middle of a solve"):
            solve(matrix, b, callback=lambda _: solve(matrix, b, device=device), device=device)


@pytest.mark.parametrize(
    ("matrix", "b", "message"),
    [
        ([[1, 2], [2, 1]], [1, 0], r"iteration 2 .* p·Ap < 0"),
        ([[1, 1], [1, 1]], [1, 0], r"iteration 2 .* p·Ap = 0"),
        ([[1e-300, 1e300], [1e300, 1e-300]], [1, 1], "overflowed f64 in iteration 1"),
    ],
)
@pytest.mark.parametrize("backend", ["rtl", "model"])
def test_the_hub_names_a_breakdown(backend, matrix, b, message):
    with Shrunk(TINY, backend) as device:
        with pytest.raises(InputError, match=message):
            solve(matrix, b, device=device)
        assert solve(np.eye(5), np.arange(5), rtol=0, device=device).x.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("order", ["free", "sequential"])
def test_products_on_several_cus(order):
    cases = [
        *FAULT_CASES.values(),
        (scattered(700, 3, 900), np.arange(900.0)),
        (load_matrix("mesh:3"), np.arange(144.0)),
    ]
    with Shrunk(TINY) as rtl, Shrunk(TINY, "model") as model:
        rtl.backend.simulator.inject_stalls(0.2)
        for matrix, x in (case for case in cases if case[0].shape[0] >= 16):
            ours, modelled = (device.matrix(matrix, order) for device in (rtl, model))
            y = ours @ x
            assert ours.cus > 1
            assert y.tobytes() == (modelled @ x).tobytes()
            assert_product(y, matrix, x)
            if order == "sequential":
                np.testing.assert_array_equal(y, matrix @ x)


def go_round(code, *purposes):
    """Sends the hub sums of ones, and jumps back whatever it says."""
    for purpose in purposes:
        code.emit(Op.MAP, (), in_memory(0), **COPY, send=Send.HUB, purpose=purpose, closes=True)
    code.emit(Op.JUMP, awaits=True, rounds=2, stop_rounds=2)


COPY = {"factor": Factor.ONE, "times_second": True, "count": 4}
BAD_PROGRAMS = {
    "an unknown instruction": (lambda code: code.emit(7), "malformed"),
    "an answer that never comes": (lambda code: code.emit(Op.NOP, awaits=True), "malformed"),
    "a barrier that one CU meets": (lambda code: code.emit(Op.SIGNAL), "malformed"),
    "a packet that no CU closes": (
        lambda code: [code.emit(Op.FOLD, send=Send.HUB, count=9), code.emit(Op.NOP, awaits=True)],
        "malformed",
    ),
    "a product that is cut short": (lambda code: code.emit(Op.PRODUCT, beats=99, count=1, first_lines=1), "malformed"),
    "no lines": (lambda code: code.emit(Op.MAP, [Place(Keep.U, 0)]), "malformed"),
    "a read past the end": (lambda code: code.emit(Op.MAP, [in_memory(0)], in_memory(5), **COPY), "outside its buffer"),
    "a write past the end": (
        lambda code: code.emit(Op.MAP, [in_memory(5)], in_memory(0), **COPY),
        "outside its buffer",
    ),
    "a jump past the end": (lambda code: code.emit(Op.JUMP, start=90, rounds=1), "outside its buffer"),
    "a jump in a circle": (lambda code: code.emit(Op.JUMP, start=0, rounds=1), "malformed"),
    "a solve that keeps starting again": (lambda code: go_round(code, Purpose.FIRST_WEIGHT, Purpose.NORM), "malformed"),
    "iterations that do not stop": (lambda code: go_round(code, Purpose.WEIGHT, Purpose.NORM), "malformed"),
}


@pytest.mark.parametrize("name", BAD_PROGRAMS)
def test_a_bad_program_is_reported_and_the_next_job_is_right(name):
    write, message = BAD_PROGRAMS[name]
    codes = [Assembler(cu) for cu in range(2)]
    write(codes[0])
    codes[1].emit(Op.MAP, [in_memory(4)], in_memory(0), **COPY)
    with Shrunk(TINY) as device:
        system = device.backend.open_system(TINY, 2, 8)
        system.write(0, 0, np.ones(64))
        with pytest.raises(DeviceError, match=message):
            system.run(system.load([code.link(TINY.stripes) for code in codes]), limit=5)
        assert solve(*spd(30), device=device).converged


def test_a_host_that_knows_nothing_of_seals_still_runs_its_programs(monkeypatch):
    monkeypatch.setattr("bitflume.packer.assembly._seal", lambda segment: segment)
    with Shrunk(TINY) as device, pytest.raises(DeviceError, match="checksum does not match"):
        solve(*spd(30), device=device)
    launch = Registers.launch

    def older(kernel, values, *arguments, **keywords):
        return launch(
            kernel, {name: each for name, each in values.items() if name != "checked"}, *arguments, **keywords
        )

    monkeypatch.setattr(Registers, "launch", older)
    assert agree(TINY, *spd(30)).converged
