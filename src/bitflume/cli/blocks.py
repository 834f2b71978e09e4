"""The commands about one block of the catalogue: `export` and `area`."""

import dataclasses
from argparse import Namespace

from bitflume.catalogue import BLOCKS, Block, find
from bitflume.cli.report import columns, report
from bitflume.spec.errors import InputError
from bitflume.spec.params import Params, describe, spell


def export(arguments: Namespace) -> int:
    if arguments.list:
        summaries = {name: block.summary for name, block in BLOCKS.items()}
        report(arguments, {"blocks": summaries}, columns(summaries.items()))
        return 0
    if arguments.block is None:
        raise InputError("name a block to export; --list shows them")
    block, params = _configure(arguments)
    if arguments.out is None:
        _explain(arguments, block, params)
        return 0
    from bitflume.export import write_design

    design = block.export(params)
    files = write_design(design, arguments.out)
    facts = {"top": design.top, "parameters": dataclasses.asdict(params), "files": [str(path) for path in files]}
    report(arguments, facts, [f"Wrote {design.top}: {len(design.sources)} Verilog files, listed in {files[-1]}"])
    return 0


def area(arguments: Namespace) -> int:
    from bitflume import synthesis

    block, params = _configure(arguments)
    counts = dataclasses.asdict(synthesis.area(block.export(params)))
    lines = columns((name.upper(), f"{count:,}") for name, count in counts.items())
    heading = f"bf_{block.name} on UltraScale+, estimated by yosys"
    report(arguments, {"block": block.name, "parameters": dataclasses.asdict(params), **counts}, [heading, *lines])
    return 0


def _configure(arguments: Namespace) -> tuple[Block, Params]:
    block, settings = find(arguments.block), {}
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}")
        settings[key.strip().lower()] = value
    return block, block.params.parse(settings)


def _explain(arguments: Namespace, block: Block, params: Params) -> None:
    rows = [
        (
            f"  {field.name}={spell(getattr(params, field.name))}",
            field.metadata["about"] + (f" ({describe(allowed)})" if (allowed := field.metadata["allowed"]) else ""),
        )
        for field in dataclasses.fields(params)
    ]
    lines = [f"{block.name}: {block.summary}", *columns(rows), "Add -o DIR to write its Verilog."]
    report(arguments, {"block": block.name, "parameters": dataclasses.asdict(params)}, lines)
