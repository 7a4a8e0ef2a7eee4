"""The members of the default blend, by the shape of the table. The book gives the evidence."""

import numpy as np

from modalit._fitting.sizes import LARGE
from modalit._fitting.stopping import Booster
from modalit._tables.schema import Schema
from modalit.models import Bumps, Forest, Linear

FEW_CLASSES = 10  # up to which a large table does better with one booster for each
BYTES_A_LEAF = 40  # in a model file


def scalar_members(m: int, schema: Schema, n_classes: int, stop_early: bool) -> dict[str, Booster]:
    """For two classes, or one against the rest: members that fail in different ways."""
    width = len(schema.columns)
    shortlist = 100 if width > 500 else None  # else the search of every column is most of the fit
    if m < LARGE:
        rounds = 50 if not stop_early else 300 if m < 5000 else 1000
        greedy = Forest(24, 64, 5, 3.0, 0.25, shortlist=shortlist)
        random = Forest(32, 64 if m < 1000 else 255, 3, 2.0, 0.6, True, shortlist)
        return {
            "greedy forest": Booster(greedy, rounds, 0.1),
            "randomised forest": Booster(random, rounds, 0.15),
            "linear": Booster(Linear(), None if stop_early else 6),
            "bumps": Booster(Bumps()),
        }
    greedy = Forest(24, 255, 10, 3.0, 0.35, shortlist=shortlist)
    random = Forest(32 if m < 200_000 else 64, 255, 20, 5.0, 1.0, True, shortlist)
    # The file may take twice the table's bytes and 5 MB, of which the forests get 4.
    leaves = (greedy.max_leaves + random.max_leaves) * (n_classes if n_classes > 2 else 1)
    room = (16 * m * width + 4_000_000) // (BYTES_A_LEAF * leaves)
    rounds = min(room, 3000 if stop_early else 200)
    members = {
        "greedy forest": Booster(greedy, rounds, 0.1, hurried=True),
        "randomised forest": Booster(random, rounds, 0.1, hurried=True),
    }
    # A line has a feature for each category, and its cost grows as the square of their number.
    if sum(len(column.categories) or 1 for column in schema.columns) <= 4 * width:
        members["linear"] = Booster(Linear(), 10 if stop_early else 6)
    return members


def joint_members(m: int, schema: Schema, n_classes: int, stop_early: bool) -> dict[str, Booster]:
    """The same members, set for one booster over all classes."""
    width = len(schema.columns)
    # The leaves of 500 trees may take 3 MB of a file, and twice what the table would.
    leaf_bytes = 17 + (n_classes if n_classes <= 32 else 0.5 * n_classes)
    room = int(min(m / 16, (3e6 + 16 * m * width) / (500 * leaf_bytes)))
    leaves = int(np.clip(min(room, m * n_classes // 1600), 24, 256))
    greedy = Forest(leaves, 255, 5, 24 / leaves, max_features=min(-(-width // 4), 60))
    leaves = int(np.clip(room, 24, 256 if m >= 5000 else 128))
    random = Forest(leaves, 255, 3, 0.05, min(width - width // 5, 40), random_thresholds=True)
    slow = greedy.max_leaves > 100
    tuned = {  # each with its most rounds, its rounds without early stopping, and its rate
        "greedy forest": (greedy, 300, 100 if slow else 50, 0.05 if slow else 0.1),
        "randomised forest": (random, 200 if slow else 150, 50, 0.06 if slow else 0.08),
        "linear": (Linear(), 14, 6, None),
        "bumps": (Bumps(), 16 if m >= 5000 else 24, 6, None),
    }
    if m >= 40_000:
        del tuned["bumps"]
    if m >= 200_000:
        tuned = {"forest": (greedy, 250, 250, 0.1), "linear": tuned["linear"]}
    return {
        name: Booster(architecture, most if stop_early else fixed, rate, hurried=rate is not None)
        for name, (architecture, most, fixed, rate) in tuned.items()
    }
