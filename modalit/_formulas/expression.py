"""Formulas in one variable as plain trees, which can be stored, checked and evaluated safely."""

import math
import numbers
import operator
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import count
from typing import Any

Expression = str | tuple[Any, ...]  # a leaf such as "u" or "-3/10", or (operation, *arguments)

MAX_NODES, MAX_DEPTH, MAX_EXPONENT, MAX_ARGUMENT = 500, 30, 1000, 2**20
NUMBER = re.compile(r"-?[0-9]{1,100}(/[1-9][0-9]{0,99})?")
NAMES = ("u", "pi", "E", "nan")
FOLDS: dict[str, Any] = {"Add": operator.add, "Mul": operator.mul, "Min": min, "Max": max}
FUNCTIONS = (
    "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
    "asinh", "acosh", "atanh", "erf", "Abs", "sign",
)  # fmt: skip
ARITY = {"Pow": 2, "IfLess": 4} | dict.fromkeys(FUNCTIONS, 1)
TOO_LARGE = f"The formula is too large: the limits are {MAX_NODES} nodes and {MAX_DEPTH} levels."


def checked_tree(value: Any) -> Expression:
    """Nested lists as a tree, if they hold only known operations and keep within the limits."""
    visited = count(1)

    def check(node: Any, depth: int) -> Expression:
        if next(visited) > MAX_NODES or depth > MAX_DEPTH:
            raise ValueError(TOO_LARGE)
        if isinstance(node, str):
            if node in NAMES or NUMBER.fullmatch(node):
                return node
            raise ValueError(f"{node[:40]!r} is not u, pi, E or a fraction of at most 100 digits.")
        if not (isinstance(node, list | tuple) and node and isinstance(node[0], str)):
            raise ValueError(
                "Each node of a formula must be text, or a list that starts with text."
            )
        name, size = node[0], len(node) - 1
        if not (size >= 2 if name in FOLDS else size == ARITY.get(name)):
            raise ValueError(f"A formula has no operation {name[:40]!r} of {size} arguments.")
        return (name, *(check(argument, depth + 1) for argument in node[1:]))

    return check(value, 1)


def number_leaf(number: Any) -> str:
    """A number as a fraction. The float 0.1 means 1/10, and the float 1/3 means 1/3."""
    if isinstance(number, numbers.Rational):
        return str(Fraction(int(number.numerator), int(number.denominator)))
    if not math.isfinite(value := float(number)):
        raise ValueError(f"The numbers in a loss must be finite, not {value}.")
    simple = Fraction(value).limit_denominator(10**6)
    return str(simple if math.isclose(simple, value, rel_tol=1e-15) else Fraction(repr(value)))


def trees_of(*expressions: Any) -> tuple[Expression, ...]:
    """SymPy expressions in one symbol, or plain numbers, as trees."""
    import sympy as sp

    symbols, visited = set(), count(1)

    def convert(node: Any, depth: int) -> Expression:
        if next(visited) > MAX_NODES * len(expressions) or depth > MAX_DEPTH:
            raise ValueError(TOO_LARGE)
        if isinstance(node, numbers.Real | sp.Float):
            return number_leaf(node)
        if node.is_Symbol:
            symbols.add(node)
            return "u"
        if node in (sp.pi, sp.E):
            return str(node)
        if isinstance(node, sp.Heaviside):
            return ("IfLess", convert(node.args[0], depth + 1), "0", "0", "1")
        if isinstance(node, sp.Piecewise):
            tree: Expression = "nan"
            for value, condition in reversed(node.args):
                tree = branch(condition, convert(value, depth + 1), tree, depth + 1)
            return tree
        name = type(node).__name__
        if (name in FOLDS or name in ARITY) and type(node) is getattr(sp, name, None):
            return (name, *(convert(argument, depth + 1) for argument in node.args))
        raise ValueError(
            f"A loss cannot contain {name}. Use arithmetic, powers, Piecewise, Min, Max, "
            f"{', '.join(FUNCTIONS)}. Write other constants as floats, and give a loss that is "
            "an integral to ProperLoss.from_weight."
        )

    def branch(condition: Any, then: Expression, otherwise: Expression, depth: int) -> Expression:
        if condition is sp.true:
            return then
        if isinstance(condition, sp.And):
            return reduce(lambda t, c: branch(c, t, otherwise, depth + 1), condition.args, then)
        if isinstance(condition, sp.Or):
            return reduce(lambda t, c: branch(c, then, t, depth + 1), condition.args, otherwise)
        if not isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            raise ValueError(
                "The conditions of a Piecewise must be inequalities, joined by & or |."
            )
        sides = convert(condition.lts, depth + 1), convert(condition.gts, depth + 1)
        return ("IfLess", *sides, then, otherwise)

    for expression in expressions:
        if isinstance(expression, bool) or not isinstance(expression, sp.Expr | numbers.Real):
            raise TypeError(
                f"A loss is made of SymPy expressions, not {type(expression).__name__}. "
                'Write u = sympy.Symbol("u"), and then for instance -sympy.log(u).'
            )
    trees = tuple(checked_tree(convert(expression, 1)) for expression in expressions)
    if len(symbols) > 1:
        raise ValueError(
            f"A loss must be written in one symbol, not in {sorted(map(str, symbols))}. Use the "
            "same Symbol throughout, and substitute numbers for the others."
        )
    return trees


def nodes(tree: Expression) -> Iterator[str]:
    """Every leaf, and the name of every operation."""
    yield tree if isinstance(tree, str) else tree[0]
    for argument in () if isinstance(tree, str) else tree[1:]:
        yield from nodes(argument)


def constants(tree: Expression) -> set[Fraction]:
    """The numbers in a tree."""
    return {Fraction(leaf) for leaf in nodes(tree) if NUMBER.fullmatch(leaf)}


def cost(tree: Expression) -> int:
    """The work of one evaluation, counted roughly in multiplications."""
    prices = dict.fromkeys(FUNCTIONS, 10) | {"Pow": 6, "erf": 100, "Abs": 1, "sign": 1}
    return sum(prices.get(node, 1) for node in nodes(tree))


@lru_cache(maxsize=1024)
def ratio(leaf: str) -> tuple[int, int]:
    return Fraction(leaf).as_integer_ratio()


def evaluate(tree: Expression, u: Any, mp: Any) -> Any:
    """The value at u, in the mpmath context `mp`. Raises ArithmeticError unless it is real."""
    if isinstance(tree, str):
        if tree == "nan":
            raise ArithmeticError("no branch of its Piecewise applies")
        if tree in NAMES:
            return u if tree == "u" else +getattr(mp, tree.lower())
        numerator, denominator = ratio(tree)
        return mp.mpf(numerator) if denominator == 1 else mp.mpf(numerator) / denominator
    if tree[0] == "IfLess":
        less = evaluate(tree[1], u, mp) < evaluate(tree[2], u, mp)
        return evaluate(tree[3 if less else 4], u, mp)
    name, arguments = tree[0], [evaluate(argument, u, mp) for argument in tree[1:]]
    if name in FOLDS:
        return reduce(FOLDS[name], arguments)
    value = apply(name, arguments, mp)
    if not (isinstance(value, mp.mpf) and mp.isfinite(value)):
        raise ArithmeticError(f"{name} has no finite real value")
    if mp.mag(value) > 16 * MAX_ARGUMENT:
        raise OverflowError(f"{name} overflows")
    return value if mp.mag(value) > -16 * MAX_ARGUMENT else mp.zero


def apply(name: str, arguments: list[Any], mp: Any) -> Any:
    """One power or function, refused where its cost would grow with its argument."""
    x = arguments[0]
    if name == "Pow":
        if abs(arguments[1]) > MAX_EXPONENT:
            raise OverflowError(f"an exponent is beyond ±{MAX_EXPONENT}")
        return x ** arguments[1]
    if abs(x) > MAX_ARGUMENT:
        if name in ("tanh", "erf"):
            return mp.sign(x)
        if name == "exp" and x < 0:
            return mp.zero
        if name in ("exp", "sin", "cos", "tan", "sinh", "cosh"):
            raise OverflowError(f"the argument of {name} is beyond ±{MAX_ARGUMENT}")
    return abs(x) if name == "Abs" else getattr(mp, name)(x)


def tree_text(tree: Expression, binding: int = 0) -> str:
    """A tree as text, in brackets if it binds less tightly than `binding` asks."""
    if isinstance(tree, str):
        text, strength = tree, 1 if "/" in tree or "-" in tree else 3
    elif tree[0] == "Add":
        text, strength = " + ".join(map(tree_text, tree[1:])).replace("+ -", "- "), 0
    elif tree[0] == "Mul":
        product = "*".join(tree_text(factor, 1) for factor in tree[1:])
        text, strength = re.sub(r"^-1\*", "-", product), 1
    elif tree[0] == "Pow":
        text, strength = f"{tree_text(tree[1], 3)}**{tree_text(tree[2], 3)}", 2
    elif tree[0] == "IfLess":
        text, strength = "({2} if {0} < {1} else {3})".format(*map(tree_text, tree[1:])), 3
    else:
        text, strength = f"{tree[0]}({', '.join(map(tree_text, tree[1:]))})", 3
    return text if strength >= binding else f"({text})"
