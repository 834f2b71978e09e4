"""A drawn matrix, packed and multiplied, gives SciPy's product; and the Verilog gives the bits that its model does."""

from typing import Any

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import NDArray

from bitflume.device import Device
from bitflume.packer import PackedMatrix, pack
from bitflume.spec.fp import FORMATS
from bitflume.spec.spmv import ORDERS, SpmvParams
from bitflume.tolerance import assert_product
from bitflume.verif.linalg.matrices import products
from bitflume.verif.same_bits import assert_same_bits

_DTYPES, _ORDERS = st.sampled_from(list(FORMATS)), st.sampled_from(ORDERS)


@given(_DTYPES, st.sampled_from([64, 128, 1024]), _ORDERS, st.data())
def on_the_model(dtype: str, window: int, order: str, data: st.DataObject) -> None:
    params = SpmvParams(dtype, window=window)
    matrix, x = data.draw(products(params.format, 400))
    if order != "sequential":  # no bound holds for a sum that can overflow
        matrix.data, x = (np.where(np.isinf(each), each, each.clip(-1e15, 1e15)) for each in (matrix.data, x))
    y = _product(pack(matrix, params, order), x, "model")
    if order == "sequential":
        assert_same_bits({"y": y}, {"y": matrix @ x})
    else:
        assert_product(y, matrix, x, dtype)


@given(_DTYPES, _ORDERS, st.data())
def on_rtl(dtype: str, order: str, data: st.DataObject) -> None:
    """Each window costs a build. This one is small enough for the matrices to outgrow it."""
    params = SpmvParams(dtype, window=128)
    matrix, x = data.draw(products(params.format, 400))
    packed = pack(matrix, params, order)
    assert_same_bits({"y": _product(packed, x, "rtl")}, {"y": _product(packed, x, "model")})


def _product(packed: PackedMatrix, x: NDArray[Any], backend: str) -> NDArray[Any]:
    order = slice(None) if packed.numbering is None else packed.numbering
    y = np.ones(packed.shape[0], x.dtype)
    with Device(dtype=packed.params.dtype, backend=backend) as device:
        x_there, y_there = device.vector(x[order]), device.vector(y)
        device.backend.load_packed(packed)(x_there.storage_on(device), y_there.storage_on(device))
        y[order] = y_there.numpy()
    return y


CLAIMS = [(on_the_model, 150), (on_rtl, 50)]
