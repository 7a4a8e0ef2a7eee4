"""Ask SymPy about a user's loss, in a process of its own that ends when its time is up.

That process runs this file, which therefore imports nothing of the package.
"""

import faulthandler
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def derive(kind: str, trees: list[Any]) -> Iterator[tuple[str, Any]]:
    """What SymPy can establish, the easiest first."""
    import sympy as sp

    u, rest, odds = sp.symbols("u rest odds", positive=True)

    def build(tree: Any) -> Any:
        if isinstance(tree, str):
            names = {"u": u, "pi": sp.pi, "E": sp.E, "nan": sp.nan}
            return names[tree] if tree in names else sp.Rational(tree)
        parts = [build(argument) for argument in tree[1:]]
        if tree[0] == "IfLess":
            return sp.Piecewise((parts[2], parts[0] < parts[1]), (parts[3], True))
        return getattr(sp, tree[0])(*parts)

    def on_odds(formula: Any) -> Any:
        """The formula for 0 < u < 1, simplified."""
        return sp.simplify(sp.factor(formula.subs(u, odds / (1 + odds)), deep=True))

    def text(formula: Any) -> str:
        """The shortest of a few forms, found knowing that 1 − u, the rest, is positive."""
        split = sp.factor(on_odds(formula).subs(odds, u / rest), deep=True).subs(u + rest, 1)
        tidy = sp.expand_log(split).subs(rest, 1 - u)
        forms = formula, tidy, sp.expand_mul(tidy)
        return str(min(forms, key=lambda form: (form.has(sp.I), len(str(form)))))

    formulas = [build(tree) for tree in trees]
    if kind != "partial_losses":
        yield "proper", True  # by the way in which the partial losses are defined
    if any(f.has(sp.Piecewise, sp.Abs, sp.sign, sp.Min, sp.Max) for f in formulas):
        return  # derivatives say nothing about corners
    if kind == "bayes_risk":
        risk, slope = formulas[0], formulas[0].diff(u)
        formulas = [risk + (1 - u) * slope, risk - u * slope]
    weight = formulas[0] if kind == "weight" else (formulas[1] - formulas[0]).diff(u)
    if kind == "partial_losses":
        yield "proper", on_odds(u * formulas[0].diff(u) + (1 - u) * formulas[1].diff(u)) == 0
    yield "symmetric", on_odds(formulas[0] - formulas[-1].subs(u, 1 - u)) == 0
    yield "weight", text(sp.factor(weight))
    with suppress(NotImplementedError, TypeError, ValueError):
        curve = on_odds(weight)
        slope = sp.numer(sp.factor(curve.diff(odds)))
        flat = sp.solveset(slope, odds, sp.Interval.open(0, sp.oo)) if slope != 0 else sp.EmptySet
        if flat.is_FiniteSet or flat is sp.EmptySet:
            ends = [sp.limit(curve, odds, end) for end in (0, sp.oo)]
            kappa = sp.simplify(min(*ends, *(curve.subs(odds, point) for point in flat)))
            yield "kappa", [str(kappa), float(kappa)]
    if kind == "weight":
        rising, falling = (sp.integrate(sp.factor(f * weight), u) for f in (u, u - 1))
        if rising.has(sp.Integral) or falling.has(sp.Integral):
            return
        formulas = [falling - sp.limit(falling, u, 1, "-"), rising - sp.limit(rising, u, 0)]
    yield "losses", [text(f) for f in (*formulas, formulas[1] - formulas[0])]


def prove(definition: tuple[str, Any], seconds: float) -> dict[str, Any]:
    """The findings of `derive` that arrive in time."""
    if getattr(sys, "frozen", False) or not sys.executable:
        return {}  # a bundled application has no interpreter to start
    try:
        output = subprocess.run(
            [sys.executable, "-P", __file__, str(float(seconds))],
            input=json.dumps(definition).encode(),
            capture_output=True,
            timeout=seconds,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
        ).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    except OSError:  # no processes on this platform
        return {}
    return dict(json.loads(line) for line in output.split(b"\n")[:-1] if line.startswith(b'["'))


if __name__ == "__main__":
    faulthandler.dump_traceback_later(float(sys.argv[1]) + 1, exit=True)  # if its parent is killed
    for finding in derive(*json.load(sys.stdin)):
        print(json.dumps(finding), flush=True)
