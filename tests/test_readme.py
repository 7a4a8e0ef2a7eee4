"""The README's examples print what it shows, and its figures are those of the records."""

import re

import numpy as np
import pytest

from book._tools.chapters import ROOT
from tests.benchmarks.record import read
from tests.benchmarks.speed import LARGEST

README = (ROOT / "README.md").read_text("utf-8")
NUMBER = r"\d+(?:\.\d+)?"


def accuracy():
    record = read("peers", "tuned", "accuracy")
    errors = 100 * record.pivot_table("error", ["group", "setting", "table"], "method")
    names = {"clean": "clean", "uniform": "20% flipped", "uneven": "(0.1, 0.3) flipped"}
    for setting, name in names.items():
        each = errors.loc["reporting", setting]
        ours = "modalit, estimate" if setting == "uneven" else "modalit"
        means = each[[ours, "LightGBM, tuned", "LightGBM", "CatBoost", "cleanlab"]].mean()
        lead = (each["LightGBM, tuned"] - each[ours]).round(4)
        duels = f"{(lead > 0).sum()}–{(lead < 0).sum()}"
        yield " | ".join([name, *(f"{mean:.1f}" for mean in means), duels])


def larger():
    clean = read("larger").query("setting == 'clean'")
    means = clean.pivot_table(["brier", "seconds"], "table", "method").stack(0, future_stack=True)
    ratio = (means["modalit"] / means["LightGBM, stopped"]).unstack()
    yield f"lower on {(ratio.brier < 1).sum()} of {len(ratio)} tables"
    yield f"{ratio.brier.max():.2f} of it on the worst"
    yield f"{np.exp(np.log(ratio.seconds).mean()):.1f} times as long"
    yield f"from {ratio.seconds.min():.1f} to {ratio.seconds.max():.0f}"


def speed():
    record, default = (
        read("speed"),
        read("effort").dropna(subset="rows").set_index("method").seconds,
    )
    fit = record[record.case == LARGEST].groupby("library").fit.median()
    added = (record.peak - record.before).groupby(record.library).max()
    starts = record[record.classes == 2].groupby("case").seconds.median()
    yield f"take {fit['modalit']:.1f} seconds"
    yield f"{fit['modalit'] / fit[['LightGBM', 'XGBoost', 'scikit-learn']].min():.2f} of the time"
    yield f"({fit['modalit'] / fit['LightGBM quantised']:.2f} of LightGBM's with quantised"
    yield f"adds {added['modalit'] / added['LightGBM']:.2f} times the memory"
    yield f"default takes {default['modalit']:.0f} seconds"
    yield f"stopped early {default['forest']:.0f}"
    yield f"{starts.compiling:.0f} seconds, and {starts.compiled:.0f} from then on"


@pytest.mark.parametrize("figures", [accuracy, larger, speed])
def test_the_figures_are_those_of_the_records(figures):
    assert [text for text in figures() if text not in " ".join(README.split())] == []


def test_the_examples_print_what_is_shown(capsys):
    """Up to what another processor's rounding can do to a fit, or to the rows of a sheet."""
    examples, names = re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", README, re.S), {}
    assert len(examples) == README.count("```python") == 2
    for (code, shown), slack in zip(examples, (0.05, 0.25), strict=True):
        exec(code, names)
        printed = capsys.readouterr().out
        assert re.sub(NUMBER, "", printed) == re.sub(NUMBER, "", shown)
        found, expected = ([*map(float, re.findall(NUMBER, text))] for text in (printed, shown))
        assert found == pytest.approx(expected, rel=slack)
