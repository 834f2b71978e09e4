"""The core of the FFT kernel: rows from memory, times weights, transformed, and stored as rows or as columns."""

from typing import Any

from myhdl import always, always_comb

from bitflume.ip.axi.bus import Axi
from bitflume.ip.datapath import pipeline
from bitflume.ip.dsp.fft.arithmetic import PRODUCT, Flow, parts
from bitflume.ip.dsp.fft.framing import setup_channel
from bitflume.ip.dsp.fft.reorder import Layout, reorder
from bitflume.ip.dsp.fft.rows import read_rows, write_rows
from bitflume.ip.dsp.fft.unit import fft
from bitflume.ip.dsp.fft.walk import Walk
from bitflume.ip.hdl import (
    Channel,
    Parts,
    Record,
    Wire,
    bits,
    clone,
    connect,
    fixed,
    flag,
    index_width,
    like,
    module,
    vector_stream,
)
from bitflume.ip.stream.adapters import from_shell, to_shell
from bitflume.ip.stream.delay import delay
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.stream.lanes import gather, split
from bitflume.ip.wiring import tie, view
from bitflume.spec.fft import ARRAYS, BEAT_SAMPLES, JOB_FIELDS, SAMPLE_BITS, FftKernelParams
from bitflume.spec.stream import BEAT_BITS


def fft_core(clk: Wire, rst: Wire, start: Wire, params: FftKernelParams, **ports: Any) -> Parts:
    """Groups the shell's ports, whose names depend on the stripes."""
    names = [f"{array}_{stripe}" for array in ARRAYS for stripe in range(params.stripes)]
    job, buffers = Record(), [Record() for _ in names]
    vars(job).update({field: ports[field] for field in JOB_FIELDS})
    for name, buffer in zip(names, buffers, strict=True):
        vars(buffer).update(address=ports[f"{name}_address"], beats=ports[f"{name}_count"])
    buses, progress = ([ports[f"{kind}_{name}"] for name in names] for kind in ("m_axi", "progress"))
    return _core(clk, rst, start, job, buffers, buses, progress, params)


@module
def _core(
    clk: Wire,
    rst: Wire,
    start: Wire,
    job: Record,
    buffers: list[Record],
    m_axi: list[Axi],
    progress: list[Record],
    params: FftKernelParams,
) -> Parts:
    """Everything is counted from the job's registers, so that no memory's answer can leave a frame half done."""
    width = params.lanes * SAMPLE_BITS
    walks, layout = [Walk() for _ in ARRAYS], Layout(params.tile * params.max_length // params.lanes)
    built, streams = [_plan(clk, job, buffers[params.stripes].beats, walks, layout, params)], []
    for index, (array, walk) in enumerate(zip(ARRAYS, walks, strict=True)):
        own, whole = slice(index * params.stripes, (index + 1) * params.stripes), vector_stream(BEAT_BITS)
        engine, adapter = (write_rows, to_shell) if array == "result" else (read_rows, from_shell)
        fitted, resizer = adapter(clk, rst, whole, width)
        built += [engine(clk, rst, start, walk, buffers[own], m_axi[own], progress[own], whole, params.dma), resizer]
        streams.append(fitted)
    source, result, weights = streams
    weighed, inverse = clone(source), flag()
    spectra, setup = view(clone(source), user=flag()), view(setup_channel(), inverse=inverse, valid=fixed(True))
    return (
        built,
        connect(setup.length, job.length),
        connect(inverse, job.inverse),
        _weigh(clk, rst, job.weighted, source, weights, weighed),
        fft(clk, rst, setup, weighed, spectra, params),
        _transpose(clk, rst, layout, spectra, result),
    )


@module
def _plan(clk: Wire, job: Record, room: Wire, walks: list[Walk], layout: Layout, params: FftKernelParams) -> Parts:
    """What follows from the registers, which hold still from well before a job's start.

    A job with more images or rows than the result's `room` has beats is refused, or it might fail for hours.
    """
    source, result, weights = walks
    beat_bits, tile_bits = index_width(BEAT_SAMPLES), index_width(params.tile)
    fits, height, refused = flag(), bits(tile_bits + 1), flag()

    @always_comb
    def check() -> None:
        known = False
        square = False
        for length in params.lengths:
            known = known or job.length == length
            square = square or job.rows == length
        wild = bool(job.images > room or job.rows > room * params.stripes)
        fits.next = known and (square or job.transposed == 0) and (not wild or job.images == 0 or job.rows == 0)
        height.next = 1 if job.transposed == 0 else params.tile if job.rows >> tile_bits != 0 else job.rows

    @always(clk.posedge)
    def derive() -> None:
        refused.next = not fits
        for bit in range(tile_bits + 1):
            if height[bit]:
                layout.shift.next = bit
                layout.last_beat.next = (job.length << bit >> index_width(params.lanes)) - 1
        result.run.next = (height if job.transposed else job.length) >> beat_bits
        result.rows.next = job.length if job.transposed else job.rows
        result.columns.next = job.rows >> tile_bits if job.transposed != 0 and job.rows >> tile_bits != 0 else 1

    @always_comb
    def walk() -> None:
        for reader in (source, weights):
            reader.run.next = job.length >> beat_bits
            reader.rows.next = job.rows
            reader.columns.next = 1
            reader.pitch.next = job.source_pitch
            reader.refused.next = refused
        source.images.next = job.images
        source.repeats.next = False
        weights.images.next = job.images if job.weighted else 0
        weights.repeats.next = True
        result.images.next = job.images
        result.pitch.next = job.result_pitch
        result.repeats.next = False
        result.refused.next = refused

    return check, derive, walk


@module
def _weigh(clk: Wire, rst: Wire, weighted: Wire, samples: Channel, weights: Channel, m_axis: Channel) -> Parts:
    """Multiplies each sample by its weight, or passes it by with the multipliers still."""
    lanes = len(samples.data) // SAMPLE_BITS
    a, b, product, word = parts(lanes), parts(lanes), parts(lanes), like(samples.data)
    room, take, done, last = flag(), flag(), [flag() for _ in range(lanes)], flag()
    products = Channel(data=len(word), last=bool)
    built = [split(samples.data, a), split(weights.data, b), gather(product, word)]
    for lane in range(lanes):
        own = slice(2 * lane, 2 * lane + 2)
        built.append(pipeline(clk, rst, take, a[own] + b[own], done[lane], product[own], PRODUCT, 1))
    built.append(delay(clk, samples.last, last, PRODUCT.latency))
    built.append(landing(clk, rst, room, take, done[0], [word, last], products, landing_depth(PRODUCT.latency)))

    @always_comb
    def steer() -> None:
        take.next = weighted != 0 and samples.valid and weights.valid and room
        weights.ready.next = take
        samples.ready.next = take if weighted else m_axis.ready
        products.ready.next = m_axis.ready
        m_axis.valid.next = products.valid if weighted else samples.valid
        m_axis.data.next = products.data if weighted else samples.data
        m_axis.last.next = products.last if weighted else samples.last
        m_axis.keep.next = (1 << len(m_axis.keep)) - 1

    return built, steer


@module
def _transpose(clk: Wire, rst: Wire, layout: Layout, s_axis: Channel, m_axis: Channel) -> Parts:
    """Takes 2^`shift` rows at a time, and gives them column by column. One block fills while another empties."""
    lanes = len(s_axis.data) // SAMPLE_BITS
    scattered, place = Flow(lanes), bits(len(layout.last_beat) + index_width(lanes))
    free, row, filling, has_room = bits(len(layout.last_beat) + 2), like(place), flag(), flag()
    columns = view(Channel(), data=m_axis.data, last=m_axis.last, valid=m_axis.valid, ready=m_axis.ready)
    buffer = reorder(clk, rst, scattered.valid, free, layout, place, scattered, columns)

    @always_comb
    def admit() -> None:
        has_room.next = filling or free > layout.last_beat
        s_axis.ready.next = has_room and not rst
        scattered.valid.next = s_axis.valid and s_axis.ready

    @always(clk.posedge)
    def locate() -> None:
        if scattered.valid:
            ends_block = bool(s_axis.last and row + 1 == 1 << layout.shift)
            filling.next = not ends_block
            place.next = place + (lanes << layout.shift)
            if s_axis.last:
                row.next = 0 if ends_block else row + 1
                place.next = 0 if ends_block else row + 1
        if rst:
            filling.next = False
            row.next = 0
            place.next = 0

    return buffer, split(s_axis.data, scattered.part), tie(m_axis.keep, (1 << len(m_axis.keep)) - 1), admit, locate
