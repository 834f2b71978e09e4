"""Writes an exported design into a folder, without harming what else is there."""

from pathlib import Path

from bitflume.export.hierarchy import BANNER, Design
from bitflume.files import write_files, writing_to
from bitflume.spec.errors import InputError


def design_files(design: Design) -> dict[str, str]:
    return {**design.sources, f"{design.top}.f": "\n".join([BANNER, *design.sources, ""])}


def write_design(design: Design, folder: Path) -> list[Path]:
    """Writes one file a module and the file list `TOP.f`; removes modules left by an earlier export of `TOP`."""
    files = design_files(design)
    with writing_to(folder):
        for path in (folder / name for name in files):
            if path.exists() and not has_banner(path):
                raise InputError(f"{path} exists and was not written by bitflume; move it or choose another folder")
        earlier = {path.name for path in folder.glob(f"{design.top}__*.v") if has_banner(path)}
        return write_files(folder, files, stale=earlier - files.keys())


def has_banner(path: Path) -> bool:
    return path.read_bytes().startswith(BANNER.encode())
