"""Sparse products, solves and packing."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, linalg, save_npz

from bitflume import Device, Packings, solve
from bitflume.models.linalg.spmv import Spmv
from bitflume.packer import pack
from bitflume.spec.spmv import SpmvParams
from suite.case import ANY_SIZE, SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.matrices import FAMILIES, POSITIVE_DEFINITE, matrix
from suite.watch import Watch

_UNIT = SpmvParams()
_ITERATIONS, _MODEL_ITERATIONS = 5, 40
_HOST_SCALE = 4  # the host's own speed shows only once a matrix has left the processor's caches
_PACKED_A_SECOND, _MODEL_OVER_SCIPY, _SOLVE_SECONDS = 2e6, 5, 5.0


def cases() -> Iterator[Case]:
    for size, nnz in SIZES.items():
        for layout, feature in (("packed", "spmv"), ("csr", "spmv-csr")):
            for family in FAMILIES:
                yield Case(feature, "Python", family, size, partial(_product, family, nnz, layout, 1))
            for family in ("elasticity", "power law", "wide"):
                run = partial(_product, family, nnz, layout, "max")
                yield Case(feature, "Python", f"{family}, full card", size, run)
            yield Case(feature, "CLI", "tall", size, partial(_product_command, "tall", nnz, layout))
        for family in POSITIVE_DEFINITE:
            yield Case("solve", "Python", family, size, partial(_iterations, family, nnz, 1))
            yield Case("solve", "Python", f"{family}, full card", size, partial(_iterations, family, nnz, "max"))
            yield Case("model", "Python", family, size, partial(_model, family, _HOST_SCALE * nnz, size == "large"))
        yield Case("solve", "CLI", "Poisson, 5 a row", size, partial(_solve_command, "Poisson, 5 a row", nnz))
        for family in FAMILIES:
            yield Case("pack", "Python", family, size, partial(_pack, family, _HOST_SCALE * nnz, size != "tiny"))
        yield Case("pack", "CLI", "power-law Laplacian", size, partial(_pack_command, "power-law Laplacian", nnz))
    yield Case("solve", "CLI", "cube:8, to convergence", ANY_SIZE, _first_command)


def _x(a: csr_array) -> NDArray[np.float64]:
    return np.random.default_rng(0).standard_normal(a.shape[1])


def _check_product(a: csr_array, x: NDArray[np.float64], y: NDArray[np.floating]) -> None:
    bound = (np.diff(a.indptr) + 1) * np.finfo(float).eps * (abs(a) @ abs(x))
    assert (abs(y - a @ x) <= bound).all(), "y is outside the rounding bound of SciPy's"


def _stream_beats(a: csr_array) -> float:
    """With every slot full, and a symmetric matrix stored once."""
    symmetric = a.shape[0] == a.shape[1] and not (a != a.T).nnz
    return a.nnz / (1 + symmetric) / _UNIT.narrow.size


def _product_figures(a: csr_array, y: NDArray[np.floating], layout: str, cus: int, cycles: int | None) -> Figures:
    _check_product(a, x := _x(a), y)
    beats = max(_stream_beats(a) if layout == "packed" else beats_of(8 * a.nnz), beats_of(8 * max(a.shape)))
    return Figures(a.nnz, cycles, roofline(beats, cus), "SciPy", least_seconds(lambda: a @ x))


def _product(family: str, nnz: int, layout: str, cus: int | str, watch: Watch) -> Figures:
    a = matrix(family, nnz)
    with Device(cus=cus) as device:
        y = watch(lambda: device.matrix(a, layout=layout) @ _x(a))
    return _product_figures(a, y, layout, device.cus, device.cycles)


def _saved(family: str, nnz: int, watch: Watch) -> csr_array:
    save_npz(watch.folder / "a.npz", a := matrix(family, nnz), compressed=False)
    np.save(watch.folder / "x.npy", _x(a))
    return a


def _product_command(family: str, nnz: int, layout: str, watch: Watch) -> Figures:
    a = _saved(family, nnz, watch)
    facts = watch.bitflume("spmv", "a.npz", "--x", "x.npy", "--layout", layout, "--out", "y.npy")
    return _product_figures(a, np.load(watch.folder / "y.npy"), layout, 1, facts["cycles"])


def _scipy_solve(a: csr_array, b: NDArray[Any], iterations: int, x: NDArray[Any]) -> float:
    """Checks x against the same iterations of SciPy's, and gives their time."""
    job = partial(linalg.cg, a, b, rtol=1e-300, maxiter=iterations, M=diags_array(1 / a.diagonal()))
    assert np.linalg.norm(job()[0] - x) <= 1e-6 * np.linalg.norm(x), "x differs from SciPy's"
    return least_seconds(job, 2)


def _solve_figures(a: csr_array, b: NDArray[Any], x: NDArray[Any], count: int, cus: int, cycles: int | None) -> Figures:
    """An iteration is the product, and a pass over the vectors after each of its two sums."""
    beats = _stream_beats(a) + 2 * beats_of(8 * a.shape[0])
    return Figures(count * a.nnz, cycles, count * roofline(beats, cus), "SciPy", _scipy_solve(a, b, count, x))


def _iterations(family: str, nnz: int, cus: int | str, watch: Watch) -> Figures:
    a = matrix(family, nnz)
    with Device(cus=cus) as device:
        found = watch(lambda: solve(a, _x(a), rtol=0, maxiter=_ITERATIONS, device=device))
    return _solve_figures(a, _x(a), found.x, found.iterations, device.cus, found.cycles)


def _solve_command(family: str, nnz: int, watch: Watch) -> Figures:
    a = _saved(family, nnz, watch)
    facts = watch.bitflume("solve", "a.npz", "--rhs", "x.npy", "--maxiter", _ITERATIONS, "--out", "y.npy", statuses=[1])
    return _solve_figures(a, _x(a), np.load(watch.folder / "y.npy"), facts["iterations"], 1, facts["cycles"])


def _first_command(watch: Watch) -> Figures:
    facts, a = watch.bitflume("solve", "cube:8", "--out", "x.npy"), Packings.load("cube:8").source
    b, x = a @ np.ones(a.shape[0]), np.load(watch.folder / "x.npy")
    figures = _solve_figures(a, b, x, facts["iterations"], 1, facts["cycles"])
    return replace(figures, target_seconds=_SOLVE_SECONDS)


def _model(family: str, nnz: int, has_target: bool, watch: Watch) -> Figures:
    """The whole solve is watched; the target is for the usual time from one iteration to the next."""
    a, stamps = matrix(family, nnz), list[float]()
    options: dict[str, Any] = {"rtol": 0, "maxiter": _MODEL_ITERATIONS, "device": Device(backend="model")}
    found = watch(lambda: solve(a, _x(a), progress=lambda *_: stamps.append(time.process_time()), **options))
    scipy = _scipy_solve(a, _x(a), found.iterations, found.x) / found.iterations
    target = _MODEL_OVER_SCIPY * scipy if has_target else None
    return Figures(a.nnz, None, None, "SciPy", scipy, float(np.median(np.diff(stamps))), target)


def _pack(family: str, nnz: int, has_target: bool, watch: Watch) -> Figures:
    a = matrix(family, nnz)
    packed, x, y = watch(lambda: pack(a, _UNIT, apart=True)), _x(a), np.empty(a.shape[0])
    y[packed.y_order] = Spmv(packed.beats, packed.first_lines, _UNIT)(x[packed.x_order])
    _check_product(a, x, y)
    return Figures(a.nnz, target_seconds=a.nnz / _PACKED_A_SECOND if has_target else None)


def _pack_command(family: str, nnz: int, watch: Watch) -> Figures:
    a = _saved(family, nnz, watch)
    watch.bitflume("pack", "a.npz", "--cus", "max", "-o", "packed")
    stored = sum(each.stat().st_size for each in (watch.folder / "packed").glob("program_*"))
    assert beats_of(stored) >= _stream_beats(a), "the programs are too short to hold the matrix"
    return Figures(a.nnz)
