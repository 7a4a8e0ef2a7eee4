"""Run the benchmarks and record them. Run nothing else on the machine meanwhile."""

import argparse
from pathlib import Path

from tests.benchmarks import (
    accuracy,
    classes,
    effort,
    explain,
    guard,
    larger,
    ours,
    peers,
    realistic,
    speed,
)
from tests.benchmarks.keel import REPORTING, TUNING
from tests.benchmarks.record import RESULTS, commit, record


def parts(small):
    tables, seeds = (["pima"], [0]) if small else (TUNING + REPORTING, range(5))
    return {
        "peers": lambda: accuracy.run(peers.PEERS, tables, seeds),
        "tuned": lambda: accuracy.run(peers.TUNED, tables, seeds),
        "accuracy": lambda: accuracy.run({"modalit": ours.default}, tables, seeds),
        "ablation": lambda: accuracy.run({"ablation": ours.ablation}, tables, [0]),
        "classes": lambda: classes.run(small),
        "effort": lambda: effort.on_tables(tables) + effort.on_many_rows(500 if small else 10**6),
        "explain": lambda: explain.run(small),
        "guard": lambda: guard.run(small),
        "larger": lambda: larger.run(small),
        "larger_peers": lambda: larger.run(small, larger.SLOW_PEERS, [0]),
        "realistic": lambda: realistic.run(small),
        "speed": lambda: speed.run(small),
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts(False))}; default: all")
    parser.add_argument("--small", type=Path, metavar="FOLDER", help="a quick trial, written there")
    options = parser.parse_args(arguments)
    chosen = parts(options.small is not None)
    if unknown := set(options.parts) - set(chosen):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(chosen)}")
    for name in options.parts or chosen:
        measured = commit()  # before the run, during which the checkout may move on
        record((options.small or RESULTS) / f"{name}.json", chosen[name](), measured)


if __name__ == "__main__":
    main()
