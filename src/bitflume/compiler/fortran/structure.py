"""Builds the tree of a unit's statements from its lines."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from bitflume.compiler.fortran import syntax
from bitflume.compiler.fortran.parse import NAME, is_assignment, read_expression, read_range, shaped, split
from bitflume.compiler.fortran.source import Line
from bitflume.compiler.fortran.syntax import Body, Choice, Expression, Jump, Label, Name, Operator, Range, Statement
from bitflume.compiler.fortran.units import is_specification, nesting_change
from bitflume.spec.nest import Place

MAX_NESTING = 100
RETURN = "return"
_IO = r"(write|read|print|open|close|inquire|rewind|backspace|endfile|flush|pause)"


def separate(lines: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The specification part, and the rest. Statement functions look like assignments, and go with the rest."""
    specification: list[Line] = []
    rest: list[Line] = []
    nesting = blocks = 0
    for line in lines:
        blocks += bool(re.fullmatch(rf"({NAME}:)?block", line.code)) - bool(re.fullmatch(r"endblock\w*", line.code))
        declares = nesting or (not blocks and is_specification(line.code) and not shaped(rf"{NAME}:(?!:).*", line.code))
        (specification if declares else rest).append(line)
        nesting += nesting_change(line.code)
    return specification, rest


def declarations(lines: Sequence[Line]) -> tuple[syntax.Declaration, ...]:
    return tuple(syntax.Declaration(line.place, line.code) for line in lines)


def structure(lines: Sequence[Line], ending: Line) -> Body:
    """RETURN, CYCLE and EXIT become jumps to labels."""
    body = _Builder(lines).until(lambda line: False, None)
    labels = [RETURN] if ending.label is None else [str(ending.label), RETURN]
    return (*body, *(Label(ending.place, each) for each in labels))


def _starts(pattern: str) -> Callable[[Line], bool]:
    return lambda line: re.match(pattern, line.code) is not None and not is_assignment(line.code)


class _Builder:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.at = 0
        self.depth = 0
        self.constructs: list[tuple[str, str, bool]] = []  # each one's name, its labels' stem, and whether it loops

    def until(self, ends: Callable[[Line], bool], opened: Place | None, label: int | None = None) -> Body:
        """The statements before the line that `ends`, which is left as the last one read; or up to a labelled one."""
        body: list[Statement] = []
        self.depth += 1
        if opened and self.depth > MAX_NESTING:
            raise opened.refuse(f"constructs are nested past the limit of {MAX_NESTING}")
        while self.at < len(self.lines):
            line = self.lines[self.at]
            self.at += 1
            if line.label is not None:
                body.append(Label(line.place, str(line.label)))
            if ends(line):
                break
            body += self._statement(line.code, line.place)
            if label is not None and self.lines[self.at - 1].label == label:
                break
        else:
            if opened:
                raise opened.refuse("the construct that starts here has no end")
        self.depth -= 1
        return tuple(body)

    @property
    def _last(self) -> Line:
        return self.lines[self.at - 1]

    def _statement(self, code: str, place: Place) -> Body:
        name = ""
        if found := shaped(rf"({NAME}):(?!:)(.+)", code):
            name, code = found
        if is_assignment(code):
            return self._action(code, place)
        stem = f"at{self.at}"
        loop = shaped(rf"do(\d*),?(?:while\(( *)\)|concurrent\(( *)\).*|({NAME})=(.+))?", code)
        self.constructs.append((name, stem, loop is not None))
        body = self._loop(loop, stem, place) if loop else self._construct(code, place)
        self.constructs.pop()
        return (*body, Label(place, f"exit_{stem}")) if body else self._action(code, place)

    def _loop(self, parts: list[str], stem: str, place: Place) -> Body:
        label, condition, concurrent, variable, bounds = parts
        body = self.until(_starts("enddo"), place, int(label) if label else None)
        body += (Label(place, f"cycle_{stem}"),)
        if variable and len(split(bounds)) > 1:
            return (syntax.Do(place, variable, read_range(split(bounds), place), body),)
        if concurrent:
            header = _forall(concurrent, place)
            body = (Choice(place, header.mask, body),) if header.mask else body
            for index, span in header.ranges:
                body = (syntax.Do(place, index, span, body),)
            return (syntax.Associate(place, tuple((index, None) for index, _ in header.ranges), body),)
        return (syntax.While(place, read_expression(condition or ".true.", place), body),)

    def _construct(self, code: str, place: Place) -> Body:
        if found := shaped(r"if\(( *)\)then", code):
            return self._branches(Choice, "if", found[0], place)
        if found := shaped(r"where\(( *)\)", code):
            return self._branches(syntax.Where, "where", found[0], place)
        if found := shaped(r"forall\(( *)\)", code):
            return (replace(_forall(found[0], place), body=self.until(_starts("endforall"), place)),)
        if found := shaped(r"selectcase\(( *)\)", code):
            self.until(_starts("case|endselect"), place)
            selector = Operator("()", (read_expression(found[0], place),))
            return (syntax.Associate(place, (("_case", selector),), self._cases(place, ())),)
        if found := shaped(r"associate\(( *)\)", code):
            pairs = (each.partition("=>") for each in split(found[0]))
            names = tuple((name, read_expression(value, place)) for name, _, value in pairs)
            return (syntax.Associate(place, names, self.until(_starts("endassociate"), place)),)
        if code == "block":
            first = self.at
            while self.at < len(self.lines) and is_specification(self.lines[self.at].code):
                self.at += 1
            declared = declarations(self.lines[first : self.at])
            return (syntax.Associate(place, (), self.until(_starts("endblock"), place), declared),)
        return ()

    def _branches(self, kind: type[Choice], keyword: str, condition: str, place: Place) -> Body:
        test, ends = read_expression(condition, place), _starts(f"end{keyword}")
        body = self.until(_starts(f"else|end{keyword}"), place)
        otherwise: Body = ()
        if found := shaped(rf"else{keyword}\(( *)\).*", self._last.code):
            self.depth += 1
            otherwise = self._branches(kind, keyword, found[0], self._last.place)[:1]
            self.depth -= 1
        elif not ends(self._last):
            otherwise = self.until(ends, place)
        # Any branch may jump to the label of the last line.
        after = () if self._last.label is None else (Label(place, str(self._last.label)),)
        return (kind(place, test, body, otherwise), *after)

    def _cases(self, place: Place, default: Body) -> Body:
        cases = []
        while (line := self._last).code.startswith("case"):
            found = shaped(r"case\(( *)\).*", line.code)
            body = self.until(_starts("case|endselect"), place)
            if found:
                cases.append(Choice(line.place, _matches(found[0], line.place), body))
            else:
                default = body
        for case in reversed(cases):
            default = (replace(case, otherwise=default),)
        return default

    def _action(self, code: str, place: Place) -> Body:
        if is_assignment(code):
            target, value = shaped("([^=]+)=(.+)", code) or (code[:-1], "")
            return (syntax.Assignment(place, read_expression(target, place), read_expression(value, place)),)
        if found := shaped(r"if\(( *)\)(\d+),(\d+),(\d+)", code):
            sign = [Operator(each, (read_expression(found[0], place), syntax.Number("0"))) for each in ("<", "==")]
            below, zero, above = ((Jump(place, str(int(each))),) for each in found[1:])
            return (Choice(place, sign[0], below, (Choice(place, sign[1], zero, above),)),)
        if (found := shaped(r"(if|where|forall)\(( *)\)(.+)", code)) and not found[2].startswith("if("):
            body = self._action(found[2], place)
            if found[0] == "forall":
                return (replace(_forall(found[1], place), body=body),)
            return ((Choice if found[0] == "if" else syntax.Where)(place, read_expression(found[1], place), body),)
        if found := shaped(r"goto(\d+)", code):
            return (Jump(place, str(int(found[0]))),)
        if found := shaped(r"goto\(( *)\),?(.+)", code):
            tests = (read_expression(f"({found[1]})=={n}", place) for n in range(1, len(split(found[0])) + 1))
            jumps = (Jump(place, label.lstrip("0")) for label in split(found[0]))
            return tuple(Choice(place, test, (jump,)) for test, jump in zip(tests, jumps, strict=True))
        if found := shaped(rf"(cycle|exit)({NAME})?", code):
            stems = [stem for name, stem, loops in self.constructs if (name == found[1] if found[1] else loops)]
            if stems:
                return (Jump(place, f"{found[0]}_{stems[-1]}"),)
        if found := shaped(r"call(.+)", code):
            call = read_expression(found[0], place)
            return (syntax.Call(place, call if isinstance(call, syntax.Apply) else syntax.Apply(call, (), ())),)
        if found := shaped(r"allocate\(( *)\)", code):
            return tuple(_allocation(each, place) for each in split(found[0]))
        if code == RETURN:
            return (Jump(place, RETURN),)
        if code == "continue" or code.startswith(("format(", "deallocate(")):
            return ()
        return (syntax.Refusal(place, _why_not(code)),)


def _why_not(code: str) -> str:
    if found := re.match(_IO, code):
        return f"{found[1].upper()} is input or output, which the device cannot do"
    if re.match("(error)?stop", code):
        return "STOP is not supported: the device cannot end the program"
    return "pointer assignment is not supported" if "=>" in code else f"the statement `{code[:60]}` is not supported"


def _allocation(code: str, place: Place) -> Statement:
    keyword, value = shaped(rf"({NAME})=(.+)", code) or ("", code)
    if keyword == "stat":
        return syntax.Assignment(place, read_expression(value, place), syntax.Number("0"))
    if keyword:
        return syntax.Refusal(place, f"ALLOCATE with {keyword.upper()} is not supported")
    return syntax.Allocate(place, read_expression(value, place))


def _forall(code: str, place: Place) -> syntax.Forall:
    ranges: list[tuple[str, Range]] = []
    mask = None
    for each in split(code.removeprefix("integer::")):
        if found := shaped(rf"({NAME})=(.+:.+)", each):
            ranges.append((found[0], read_range(split(found[1], ":"), place)))
        else:
            mask = read_expression(each, place)
    return syntax.Forall(place, tuple(ranges), mask)


def _matches(code: str, place: Place) -> Expression:
    test: Expression = syntax.Truth(False)
    for each in split(code):
        span, match = read_range(split(each, ":"), place), []
        for symbol, bound in ((">=", span.first), ("<=", span.last)) if ":" in each else (("==", span.first),):
            match.append(Operator(symbol, (Name("_case"), bound)) if bound else syntax.Truth(True))
        test = Operator(".or.", (test, Operator(".and.", (match[0], match[-1])) if match[1:] else match[0]))
    return test
