"""A placed and routed fabric as SVG, drawn from a configuration's bits alone."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bitflume.spec.fabric import Fabric

_ROW, _COLUMN, _LABEL, _BOX, _TOP = 14, 150, 210, 18, 44
_FILLS = {"input": "#bfe3c0", "constant": "#f3e6b3", "delay": "#d9cdee", "core": "#b9d7f5", "output": "#f5c2b9"}
_IDLE = "#f0f0f0"


def draw(shape: Fabric, configurations: Sequence[int], title: str) -> str:
    """One panel a configuration: each site's result on the left, its pins on the right, the switchboxes between."""
    height = _ROW * max(shape.sources, shape.tracks, shape.pins[-1].stop)
    size = 2 * _LABEL + (shape.stages + 1) * _COLUMN, (height + _TOP) * len(configurations) + _ROW
    picture = _add(None, "svg", xmlns="http://www.w3.org/2000/svg", width=size[0], height=size[1])
    picture.attrib |= {"viewBox": f"0 0 {size[0]} {size[1]}", "font-family": "sans-serif", "font-size": "10"}
    _add(picture, "rect", width="100%", height="100%", fill="white")
    for number, configuration in enumerate(configurations):
        panel = _add(picture, "g", transform=f"translate(0 {_TOP + number * (height + _TOP)})")
        heading = title + f", pass {number + 1}" * (len(configurations) > 1)
        _add(panel, "text", x=4, y=-16, style="font-size: 16px").text = heading
        _panel(panel, shape, shape.decode(configuration), height)
    indent(picture)
    return tostring(picture, "unicode") + "\n"


def _add(parent: Element | None, tag: str, **attributes: object) -> Element:
    texts = {name: f"{value:.1f}" if isinstance(value, float) else str(value) for name, value in attributes.items()}
    return Element(tag, texts) if parent is None else SubElement(parent, tag, texts)


def _panel(panel: Element, shape: Fabric, settings: dict[str, int], height: int) -> None:
    routes = shape.routes(settings)
    boxes = [{choices: at for at, choices in enumerate(dict.fromkeys(column))} for column in shape.graph]
    right = _LABEL + (shape.stages + 1) * _COLUMN
    source_row, pin_row = height / shape.sources, height / len(shape.graph[-1])

    for stage, column in enumerate(boxes):
        row, left = height / len(column), _LABEL + (stage + 1) * _COLUMN - _BOX / 2
        for at in range(len(column)):
            _add(panel, "rect", x=left, y=at * row + 2, width=_BOX, height=row - 4, fill=_IDLE, stroke="#999")
    for route in (route for each in routes.values() for route in each):
        points = [(float(_LABEL), (route[0] + 0.5) * source_row)]
        for stage, track in enumerate(route[1:]):
            choices, row = shape.graph[stage][track], height / len(boxes[stage])
            top, middle = boxes[stage][choices] * row, _LABEL + (stage + 1) * _COLUMN
            exits = -(-len(shape.graph[stage]) // len(boxes[stage]))
            points.append((middle - _BOX / 2, top + row * (choices.index(route[stage]) + 1) / (len(choices) + 1)))
            points.append((middle + _BOX / 2, top + row * (track // len(boxes[stage]) + 1) / (exits + 1)))
        points.append((right, (route[-1] + 0.5) * pin_row))
        path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        _add(panel, "polyline", points=path, fill="none", stroke=f"hsl({route[0] * 137 % 360}, 70%, 40%)")

    for index, site in enumerate(shape.sites):
        is_used = index in routes and (site.role != "output" or bool(routes[index]))
        label = site.name
        if is_used and site.core:
            label += f": {site.core.modes[settings[f'{site.name}.mode']].operator}"
        places = [(0, index * source_row, source_row)] * (index < shape.sources)
        places += [(right, shape.pins[index].start * pin_row, site.pins * pin_row)] * (site.pins > 0)
        for left, top, rows in places:
            fill = _FILLS[site.role] if is_used else _IDLE
            _add(panel, "rect", x=left, y=top, width=_LABEL, height=rows - 1, fill=fill)
            _add(panel, "text", x=left + 4, y=top + rows / 2 + 3, fill="black" if is_used else "#999").text = label
