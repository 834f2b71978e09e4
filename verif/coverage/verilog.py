"""Reads the little that coverage needs from exported Verilog."""

import re

from bitflume.export import Port
from bitflume.verif.coverage.plan import TOP, Sources

_DECLARATION = re.compile(r"^(?: +(input|output) )?(?:wire|reg) (?:\[(\d+):0\] )?(\w+)", re.MULTILINE)


def top_file(sources: Sources) -> str:
    return list(sources)[-1]


def source_module(file: str) -> str:
    """The name of the function that a module was made from, whatever its parameters."""
    return re.sub(r"(_\d+)?(\.v)?$", "", file.partition("__")[2]) or TOP


def signals(text: str) -> set[str]:
    return {name for _, _, name in _DECLARATION.findall(text)}


def ports(text: str) -> list[Port]:
    return [Port(name, int(high or 0) + 1, way == "output") for way, high, name in _DECLARATION.findall(text) if way]


def instances(sources: Sources, file: str, path: str = "") -> dict[str, str]:
    """The file of each instance from `file` down, by the prefix that its signals have once flattened."""
    found = {path: file}
    for module, label in re.findall(r"^(\w+) (u_\w+) \($", sources[file], re.MULTILINE):
        found |= instances(sources, f"{module}.v", f"{path}{label}.")
    return found
