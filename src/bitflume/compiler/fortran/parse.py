"""Parses expressions with fparser2, and takes apart the statements around them.

Going statement by statement means that only the routines in use must parse, and that loops which share a label nest.
"""

import functools
import itertools
import re
from typing import Any

from fparser.two import Fortran2003
from fparser.two.parser import ParserFactory
from fparser.two.utils import Base, FparserException

from bitflume.compiler.fortran.syntax import (
    Apply,
    Expression,
    Foreign,
    Items,
    Member,
    Name,
    Number,
    Operator,
    Range,
    Truth,
)
from bitflume.spec.nest import Place

MAX_PARENTHESES = 40
MAX_EXPRESSION = 20_000
_TERMS_AT_ONCE = 16
NAME = r"[a-z][\w$]*"
_COMPARISONS = {".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">=", ".eq.": "==", ".ne.": "/=", ".xor.": ".neqv."}


@functools.cache
def _prepare() -> None:
    ParserFactory().create(std="f2003")
    # Only the declarations can tell an intrinsic, an element and a call apart. Left to guess, fparser rejects an array
    # that has an intrinsic's name.
    guesses = (Fortran2003.Intrinsic_Function_Reference, Fortran2003.Structure_Constructor)
    for rule in Base.subclasses.values():
        rule[:] = [each for each in rule if each not in guesses]


def read_expression(code: str, place: Place) -> Expression:
    if len(code) > MAX_EXPRESSION or max(_depths(code), default=0) > MAX_PARENTHESES:
        raise place.refuse(f"past the limit of {MAX_EXPRESSION:,} characters or {MAX_PARENTHESES} nested parentheses")
    if re.fullmatch(NAME, code):
        return Name(code)
    if items := shaped(r"\[( *)\]", code):
        return Foreign("a type in an array constructor is not supported") if "::" in code else _items(items[0], place)
    if (items := shaped(r"\(( *)\)", code)) and len(split(items[0])) > 1:
        return _implied(items[0], place)
    _prepare()
    reader = _Reader(place)
    try:
        return reader.read(code)
    except (FparserException, AssertionError) as error:
        raise place.refuse(f"cannot parse `{code[:60]}`") from error


def read_range(parts: list[str], place: Place) -> Range:
    if len(parts) > 3:
        raise place.refuse("a range has at most three parts")
    return Range(*(read_expression(each, place) if each else None for each in parts))


def _items(code: str, place: Place) -> Items:
    return Items(tuple(read_expression(each, place) for each in split(code)))


def _implied(code: str, place: Place) -> Expression:
    found = shaped(rf"(.*),({NAME})=(.+,.+)", code)
    if not found:
        return Foreign("complex numbers are not supported")
    return Items(_items(found[0], place).items, found[1], read_range(split(found[2]), place))


class _Reader:
    """fparser takes exponential time over nested calls and quadratic time over a sum. So it is given one level of
    parentheses, and a few terms, at a time."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.inner: dict[str, Expression] = {}

    def read(self, code: str) -> Expression:
        flat, sum_so_far = self._flattened(code), ""
        terms = [flat] if re.search(r"[<>=]|\.[a-z]+\.", outline(flat)) else _terms(flat)
        for few in itertools.batched(terms, _TERMS_AT_ONCE):
            found = self.expression(Fortran2003.Expr(sum_so_far + "".join(few)))
            sum_so_far = self._name(found)
        return self.inner[sum_so_far]

    def _flattened(self, code: str) -> str:
        pieces, done = [], 0
        for group in re.finditer(r"\( *\)|\[ *\]", outline(code)):
            text, before = code[group.start() : group.end()], code[done : group.start()]
            if text[0] == "(" and re.search(r"[\w$]$", before):
                text = f"({','.join(map(self._argument, split(text[1:-1])))})"
            elif text[0] == "(" and len(split(text[1:-1])) == 1:
                text = f"({self._stand_in(text[1:-1])})"
            else:
                text = self._stand_in(text)
            pieces += [before, text]
            done = group.end()
        # A sign straight after an operator is a common extension.
        flat = re.sub(r"[-+]{2}", lambda signs: "+" if signs[0] in ("++", "--") else "-", "".join(pieces) + code[done:])
        return re.sub(r"(?<=[*/])([-+](?:[\d.]+(?:[ed][-+]?\d+)?|[a-z]\w*))(?=$|[-+/]|\*(?!\*))", r"(\1)", flat)

    def _argument(self, code: str) -> str:
        keyword, rest = shaped(rf"({NAME}=(?!=))?(.*)", code) or ("", code)
        return keyword + ":".join(each and self._stand_in(each) for each in split(rest, ":"))

    def _stand_in(self, code: str) -> str:
        return self._name(read_expression(code, self.place))

    def _name(self, expression: Expression) -> str:
        name = f"Inner{len(self.inner)}"  # the code itself is in lower case
        self.inner[name] = expression
        return name

    def expression(self, node: Any) -> Expression:
        rule, parts = type(node).__name__, node.children
        if isinstance(node, Fortran2003.Name):
            return self.inner.get(node.string) or Name(node.string)
        match rule, parts:
            case "Int_Literal_Constant" | "Real_Literal_Constant", (text, kind):
                return Number(text.lower(), kind and (Number(kind) if kind.isdigit() else Name(kind)))
            case "Logical_Literal_Constant", (text, _):
                return Truth(text.lower() == ".true.")
            case "Parenthesis", (_, inner, _):
                return Operator("()", (self.expression(inner),))
            case "Part_Ref" | "Function_Reference", (base, arguments):
                listed = [] if arguments is None else arguments.children
                pairs = [e.children if isinstance(e, Fortran2003.Actual_Arg_Spec) else (None, e) for e in listed]
                values = tuple(self.expression(each) for _, each in pairs)
                return Apply(self.expression(base), values, tuple(key and str(key) for key, _ in pairs))
            case "Data_Ref" | "Proc_Component_Ref" | "Procedure_Designator", _:
                return functools.reduce(_member, [self.expression(each) for each in parts if isinstance(each, Base)])
            case "Subscript_Triplet", _:
                return Range(*(each and self.expression(each) for each in parts))
            case "Level_2_Unary_Expr" | "And_Operand", (symbol, operand):
                return Operator(symbol.lower(), (self.expression(operand),))
            case _, (Base() as left, str(symbol), Base() as right):
                operands = (self.expression(left), self.expression(right))
                return Operator(_COMPARISONS.get(symbol.lower(), symbol.lower()), operands)
        return Foreign("character data is not supported" if "Char" in rule else f"`{node}` is not supported")


def _terms(code: str) -> list[str]:
    """Each with its sign. Those of exponents, and those straight after another operator, begin none."""
    signs = re.finditer(r"[A-Za-z][\w$]*|[\d.]+[ed][-+]|[*/][-+]|(?<=.)([-+])", outline(code))
    cuts = [0, *(each.start() for each in signs if each[1]), len(code)]
    return [code[start:end] for start, end in itertools.pairwise(cuts)]


def _member(base: Expression, part: Expression) -> Expression:
    match part:
        case Name(name):
            return Member(base, name)
        case Member(inner, name):
            return Member(_member(base, inner), name)
        case Apply(inner, arguments, keywords):
            return Apply(_member(base, inner), arguments, keywords)
    return part


def _depths(code: str) -> list[int]:
    return list(itertools.accumulate((each in "([") - (each in ")]") for each in code))


@functools.lru_cache(maxsize=64)  # a statement is tried against many patterns
def outline(code: str) -> str:
    """With everything between parentheses blanked out, so that patterns see only the top level."""
    pairs = zip(code, _depths(code), strict=True)
    return "".join(" " if depth > (each in "([") else each for each, depth in pairs)


def split(code: str, separator: str = ",") -> list[str]:
    """At the separators that are outside parentheses."""
    cuts = [-1, *(at for at, each in enumerate(outline(code)) if each == separator), len(code)]
    return [code[start + 1 : end] for start, end in itertools.pairwise(cuts)] if code else []


def shaped(pattern: str, code: str) -> list[str] | None:
    """The groups of a pattern that matches the outline of `code`; an absent one is empty."""
    found = re.fullmatch(pattern, outline(code))
    return found and [code[slice(*found.span(group + 1))] for group in range(found.re.groups)]


def is_assignment(code: str) -> bool:
    return "=" in code and shaped(rf"{NAME}(?:\( *\)|%{NAME})*=(?!>)[^,]*", code) is not None
