"""Compare a formula that a chapter prints with the SymPy expression that it has checked.

The comment ``<!-- checked: label -->`` marks the display, table or paragraph below it.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

__all__ = ["check_printed"]

ROOT = Path(__file__).parents[2]
MARKED = re.compile(r"<!-- checked: (.+?) -->\n(.+?)\n(?:\n|```)", re.S)
BETWEEN = re.compile(r"[=<>]|\\(?:le|ge|qquad)(?![a-z])|,\s*\\\\")
LAYOUT = re.compile(r"\\(?:left|right|[bB]igg?[lr]?|q?quad|(?:begin|end){\w+}|[,;! \\])|[&\s]")
FUNCTIONS = {rf"\{name}": getattr(sp, name) for name in ["log", "exp", "sqrt", "sin", "cos", "tan"]}
FUNCTIONS[r"\arctan"] = sp.atan
CONSTANTS = {r"\pi": sp.pi, "e": sp.E}
BRACKETS = {"(": ")", "[": "]", "{": "}"}


def blocks() -> dict[str, str]:
    """The marked text of the whole book, by label, as it was last saved."""
    paths = [*ROOT.glob("book/*.md"), *ROOT.glob("book/*/*.md")]
    pages = (path.read_text("utf-8") for path in paths if path.parent.name != ".ipynb_checkpoints")
    return {label: text for page in pages for label, text in MARKED.findall(page)}


def plain(tex: str) -> str:
    """TeX without what only affects its looks."""
    tex = re.sub(r"\\frac(\d)(\d)", r"\\frac{\1}{\2}", tex.replace(r"\tfrac", r"\frac"))
    return re.sub(r"_{(\w)}", r"_\1", LAYOUT.sub("", tex)).strip(".,")


def sides_of(block: str) -> list[str]:
    """The formulas of a block, cut at each relation that no braces enclose."""
    sides = []
    for formula in re.findall(r"\$+([^$]+)\$+", block):
        start = 0
        for cut in BETWEEN.finditer(formula):
            if formula.count("{", 0, cut.start()) == formula.count("}", 0, cut.start()):
                sides.append(formula[start : cut.start()])
                start = cut.end()
        sides.append(formula[start:])
    return list(filter(None, map(plain, sides)))


def parse(tex: str, names: dict[str, Any]) -> Any:
    """Read arithmetic, fractions, powers and a few functions. A space multiplies."""
    words = sorted([*names, *FUNCTIONS, r"\frac"], key=len, reverse=True)
    tokens = ["", *reversed(re.findall("|".join([*map(re.escape, words), r"\d+|."]), tex))]

    def total(end: str) -> Any:
        value = sp.S.Zero if tokens[-1] == "-" else product()
        while tokens[-1] in ("+", "-"):
            value += product() if tokens.pop() == "+" else -product()
        if tokens.pop() != end:
            raise ValueError("its brackets do not match")
        return value

    def product() -> Any:
        value = power()
        while tokens[-1] not in ("", "+", "-", *BRACKETS.values()):
            value *= 1 / power() if skip("/") else power()
        return value

    def power() -> Any:
        base = atom()
        return base ** atom() if skip("^") else base

    def atom() -> Any:
        token = tokens.pop()
        if token in names:
            return sp.sympify(names[token], strict=True)
        if token.isdigit():
            return sp.Integer(token)
        if token in BRACKETS:
            return total(BRACKETS[token])
        if token == r"\frac":
            return atom() / atom()
        if token in FUNCTIONS:
            return FUNCTIONS[token](atom())
        raise ValueError(f"{token!r} has no meaning here")

    def skip(token: str) -> bool:
        return tokens[-1] == token and bool(tokens.pop())

    return total("")


def agree(left: Any, right: Any) -> bool:
    """Whether two expressions share 25 digits at two points. Unknown functions are unknowns."""
    pair, rng = sp.Tuple(left, right), np.random.default_rng(0)
    unknowns = sorted(pair.atoms(sp.Symbol, AppliedUndef, sp.Derivative, sp.Subs), key=str)
    for point in rng.uniform(0.1, 0.9, (2, len(unknowns))):
        at = {unknown: sp.Float(x, 40) for unknown, x in zip(unknowns, point, strict=True)}
        a, b = (side.evalf(40) for side in pair.xreplace(at))
        if not (a.is_finite and b.is_finite and abs(a - b) <= 1e-25 * (1 + abs(b))):
            return False
    return True


def compare(label: str, sides: list[str], expected: tuple[Any, ...], names: dict[str, Any]) -> None:
    if len(sides) != len(expected):
        raise AssertionError(f"{label}: {len(expected)} formulas were expected, not {sides}")
    pairs = [(tex, sp.S(e)) for tex, e in zip(sides, expected, strict=True) if e is not ...]
    symbols = {sp.latex(symbol): symbol for _, e in pairs for symbol in e.free_symbols}
    names = {plain(tex): value for tex, value in (symbols | CONSTANTS | names).items()}
    for tex, expression in pairs:
        try:
            printed = parse(tex, names)
        except ValueError as error:
            raise AssertionError(f"{label}: {tex} cannot be read, since {error}") from None
        if not agree(printed, expression):
            raise AssertionError(f"{label}: the page prints {tex}, but it is {expression}")


def check_printed(label: str, *expected: Any, names: dict[str, Any] | None = None) -> None:
    """Require the marked formulas to be these, one for each side of a relation; `...` skips one.

    A symbol is known by the TeX that SymPy gives it, and `names` maps other TeX to expressions.
    A downloaded notebook has no page to read, and says so.
    """
    if not (ROOT / "_toc.yml").exists():
        print(f"– compared when the book is built: {label}")
        return
    compare(label, sides_of(blocks().get(label, "")), expected, names or {})
    print(f"✓ printed: {label}")
