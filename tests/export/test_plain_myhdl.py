"""The operators inside a user's own MyHDL design, away from the exporter."""

import numpy as np
import pytest
from myhdl import StopSimulation, block, delay, instance

from bitflume.ip.fp.operators import HARDWARE
from bitflume.ip.hdl import bits, flag
from bitflume.models.fp.operators import MODELS
from bitflume.spec.fp import F32
from bitflume.spec.operators import OPERATORS


@pytest.mark.parametrize("name", ["add", "multiply", "divide", "sqrt", "fma"])
def test_an_operator_runs_in_myhdls_simulator(name):
    values = np.float32([[1.7], [3.0], [-0.4]])[: len(OPERATORS[name].takes)]
    clk, enable, result, operands, seen = flag(), flag(), bits(32), [bits(32) for _ in values], []

    @block
    def design():
        @instance
        def drive():
            enable.next = True
            for operand, value in zip(operands, values, strict=True):
                operand.next = int(value.view(np.uint32)[0])
            for _ in range(2 * OPERATORS[name].latency(F32) + 1):
                yield delay(1)
                clk.next = not clk
            seen.append(int(result))
            raise StopSimulation

        return drive, HARDWARE[name](clk, enable, *operands, result, F32)

    design().run_sim(quiet=True)
    assert seen == MODELS[name](*values, fmt=F32).view(np.uint32).tolist()
