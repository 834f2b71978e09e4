"""Drives any block that `ip.datapath` built, and holds it to the interpreter."""

from typing import Any

from hypothesis import strategies as st
from numpy.typing import NDArray

from bitflume.models.datapath import evaluate
from bitflume.spec.graph import element_bytes
from bitflume.verif.kit.beats import to_beats
from bitflume.verif.kit.bench import Bench
from bitflume.verif.kit.floats import float_vectors

type Job = dict[str, NDArray[Any]]


@st.composite
def graph_jobs(draw: st.DrawFn, params: Any, unequal: bool = False) -> Job:
    """Floating-point inputs by name. With `unequal`, the vectors often differ in length."""
    lengths = st.integers(0, 4 * params.elements) | st.integers(0, 50 * params.elements)
    usual = st.just(draw(lengths))
    return {
        each.name: draw(float_vectors(each.type, 1 if each.is_scalar else draw(usual | lengths if unequal else usual)))
        for each in params.graph.inputs
    }


def job_lists(params: Any) -> dict[str, st.SearchStrategy[list[Job]]]:
    return {"jobs": st.lists(graph_jobs(params, unequal=True), min_size=2, max_size=3)}


async def equals_the_interpreter(bench: Bench, jobs: list[Job]) -> None:
    for job in jobs:
        queue_job(bench, job)
    await bench.drain()


def queue_job(bench: Bench, job: Job) -> None:
    """Sends a job's inputs, and expects its results."""
    graph, lanes = bench.params.graph, bench.params.elements
    for each in graph.inputs:
        width = 8 * element_bytes(each.type) * (1 if each.is_scalar else lanes)
        bench.send(f"s_axis_{each.name}", to_beats(job[each.name], width))
    lengths = {len(job[each.name]) for each in graph.vectors}
    shortened = {each.name: job[each.name][: min(lengths)] for each in graph.vectors}
    for name, result in evaluate(graph, **job | shortened).items():
        beats = to_beats(result, 8 * result.itemsize * lanes)
        bench.expect(f"m_axis_{name}", [beat | {"user": int(beat["last"] and len(lengths) > 1)} for beat in beats])
