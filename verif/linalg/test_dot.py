import numpy as np
from hypothesis import strategies as st

from bitflume.models.linalg import dot as model
from bitflume.spec.dot import DotParams
from bitflume.verif.kit import float_vectors, holds, to_beats

CONFIGS = [DotParams("f32", 2), DotParams("f64", 1)]


@st.composite
def pairs(draw, params):
    length = draw(st.integers(0, 3 * params.lanes) | st.integers(0, 70 * params.lanes))
    x, y = (draw(float_vectors(params.format, length)) for _ in "xy")
    if draw(st.integers(0, 7)) == 7:
        x, y = -np.zeros_like(x), np.ones_like(y)
    return x, y


def result(value, error=0):
    return {"data": int.from_bytes(value.tobytes(), "little"), "user": error}


@holds("dot", CONFIGS, lambda params: {"jobs": st.lists(pairs(params), min_size=1, max_size=6)})
async def test_equals_the_model(bench, jobs):
    for x, y in jobs:
        bench.send("s_axis_x", to_beats(x, bench.params.width))
        bench.send("s_axis_y", to_beats(y, bench.params.width))
        bench.expect("m_axis", [result(model.dot(x, y, bench.params))])
    await bench.drain()
