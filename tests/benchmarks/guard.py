"""Has the forest become slower? Time it beside LightGBM, and compare the ratio with the record.

Run it before and after a change to the fit's path, with nothing else on the machine. It takes about
a minute. `python -m tests.benchmarks guard` records a new figure.
"""

import json
import sys

import pandas as pd

from tests.benchmarks.record import RESULTS, processor
from tests.benchmarks.speed import build, make_table, seconds

REPEATS = {100_000: 5, 1_000_000: 2}
LIBRARIES = ["modalit", "LightGBM"]
SLACK = 1.15  # two runs of the same code can differ by a tenth


def run(small: bool) -> list[dict]:
    """The seconds that each "library" takes to "fit" so many "rows". They take turns."""
    runs = []
    for rows, repeats in ({1000: 1} if small else REPEATS).items():
        X, y = make_table(rows, 28, mixed=False, seed=0)
        for library in LIBRARIES:
            build(library, 3).fit(X[:30_000], y[:30_000])
        for library in LIBRARIES * repeats:
            fit, _ = seconds(build(library, 5 if small else 100).fit, X, y)
            runs.append({"rows": rows, "library": library, "fit": fit})
    return runs


def ratios(runs):
    """Our time ÷ LightGBM's. Each counts its quickest run, since a disturbance only adds time."""
    quickest = pd.DataFrame(runs).groupby(["rows", "library"]).fit.min().unstack()
    return quickest["modalit"] / quickest["LightGBM"]


def compare(runs, recorded):
    table = pd.DataFrame({"now": ratios(runs), "recorded": ratios(recorded)})
    return table.assign(slower=table.now > SLACK * table.recorded)


def main():
    path = RESULTS / "guard.json"
    if not path.exists():
        sys.exit("There is no record yet. Make one with: python -m tests.benchmarks guard")
    record = json.loads(path.read_text())
    table = compare(run(small=False), record["runs"])
    print(f"The forest's fit ÷ LightGBM's. The record is of {record['commit']}.")
    print(table.round(3))
    if (theirs := record["machine"]["processor"]) != processor():
        print(f"The record is from another processor ({theirs}), which also moves the ratio.")
    if table.slower.any():
        sys.exit(f"The forest is more than {SLACK - 1:.0%} slower than recorded.")


if __name__ == "__main__":
    main()
