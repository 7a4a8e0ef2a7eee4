"""`grow` again, in NumPy: the same random numbers, the same float32 gains, the same tree."""

from bisect import bisect_left
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._kernels.bins import Bins
from modalit._kernels.histograms import Cells
from modalit._kernels.scan import GOLDEN, Search
from modalit._kernels.stripes import Stripes

__all__ = ["grow"]


def pack(residual: Floats, weight: Floats, scale: float, unit: float) -> Cells:
    coarse = min(1.0, unit / 512)
    each = np.where(weight > 0, np.rint(residual / weight * (scale / coarse)), 0.0)
    high, low = np.rint(each * weight * coarse), weight * unit + 0.5
    return (high.astype(np.int64) << 32) + low.astype(np.int64)


def halves(cells: Any) -> tuple[Any, Any]:
    return (cells >> 32).astype(np.float32), cells.astype(np.int32).astype(np.float32)


def uniforms(seed: int, start: int) -> list[float]:
    """SplitMix64 is a function of its counter, so its numbers can be made in bulk."""
    z = np.arange(start, start + 512, dtype=np.uint64) * GOLDEN + seed
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return ((z >> 11) / 2.0**53).tolist()


def worth(left: Cells, total: Any, search: Search) -> tuple[Matrix, Matrix]:
    """The worth of each split, and the weight that passes it."""
    G, S = halves(np.array([left, total - left]))
    damped = S + search.damping
    G *= G
    G *= damped[::-1]
    values = (G[0] + G[1]) / (damped[0] * damped[1])
    values[np.minimum(S[0], S[1]) < search.min_mass] = 0
    return values, S[0]


class Offer(NamedTuple):
    """A leaf's best split: a category's levels, or a number's side for gaps and range of bins."""

    gain: float = 0.0
    column: int = -1
    test: Any = None


class Searcher:
    """Reads a leaf's running sums, which have a row for each column, padded to one length."""

    def __init__(self, bins: Bins, search: Search, at_random: bool) -> None:
        self.search, self.at_random, self.columns = search, at_random, search.columns.tolist()
        self.sizes, self.has_gaps = np.diff(bins.grid.starts).tolist(), not bins.by_column.all()
        self.is_category = bins.grid.is_category.tolist()
        batches = map(partial(uniforms, int(search.state[0])), count(1, 512))
        self.draw, self.drawn = chain.from_iterable(batches).__next__, 0

    def best(self, running: Cells) -> Offer:
        search, total, least = self.search, running.item(-1), float(self.search.min_mass)
        s = np.float32(total & 0xFFFFFFFF)
        if (mass := float(s)) <= 0 or mass < 2 * least:
            return Offer()
        g, margin = float(np.float32(total >> 32)), 1 + search.rounding
        own, gaps = g * g / float(s + search.damping), running[:, :1]
        sides = np.array([running - gaps, running]) if self.has_gaps else running[None]
        values, below = worth(sides, total, search)
        value_at, weight_at = values.ravel().data, below.ravel().data
        tops, present = values[..., 1:].max(axis=2).T.tolist(), (s - below[-1, :, 0]).tolist()
        best, winner = own * margin, -1
        test: Any = None
        columns, draw, at_random, wanted = self.columns, self.draw, self.at_random, search.n_columns
        (width, size), shuffles = running.shape, int(wanted < len(columns))
        for k in range(width):
            if k >= wanted and winner >= 0:
                break
            if shuffles:
                other = k + int(draw() * (width - k))
                columns[k], columns[other] = columns[other], columns[k]
            is_number = not self.is_category[j := columns[k]]
            self.drawn += shuffles + (at_random and is_number)
            if not is_number:
                value, passes = self.best_levels(running[j, : self.sizes[j]], own, best)
                if value > best:
                    best, winner, test = value, j, passes
                continue
            share = draw() if at_random else 0.0
            for side, top in enumerate(tops[j]):
                if not top > best or (side and not weight_at[(width + j) * size]):  # no gaps
                    continue
                start, first, last = j * size, 1, self.sizes[j]
                if at_random:  # only the thresholds on both sides of a random row's bin
                    target = least + share * (present[j] - 2 * least)
                    b = bisect_left(weight_at, target, start + 1, start + last) - start
                    if b < last:
                        first, last, start = b - (b > 1), b + 1, start + side * width * size
                        top = max(value_at[start + first], value_at[start + b])
                if top > best:
                    best, winner, test = top * margin, j, (side, first, values[side, j, first:last])
        return Offer(best / margin - own, winner, test) if winner >= 0 else Offer()

    def best_levels(self, running: Cells, own: float, best: float) -> tuple[float, Bools | None]:
        search, sums, passes = self.search, np.diff(running, prepend=0), None
        (G, S), mass = halves(sums[:-1]), float(halves(running[-1])[1])
        levels = np.flatnonzero(np.append(S[0] > 0, S[1:] >= search.min_level))
        levels = levels[np.argsort((G / (S + search.smoothing))[levels], kind="stable")]
        for order in (levels, levels[::-1]):
            values, passed = worth(sums[order].cumsum(), running[-1], search)
            for k, (value, weight) in enumerate(zip(values.tolist(), passed.tolist(), strict=True)):
                value *= 1 - 3 * search.rounding * (heavier := 2 * weight > mass)
                if self.at_random and len(levels) > 2:
                    value = own + (value - own) / (len(levels) - 1)
                if value > best:
                    best, passes = value * (1 + search.rounding), np.zeros(256, bool)
                    passes[0], passes[order[: k + 1]] = heavier and not S[0], True
        return best, passes

    def passes(self, running: Cells, offer: Offer) -> Bools:
        """Which bins pass. As in the kernel, a cut lies in the middle of any empty bins."""
        if self.is_category[offer.column]:
            return offer.test
        (side, first, values), sums = offer.test, running[offer.column].tolist()
        low = high = first + int(values.argmax())
        while high + 1 < first + len(values) and sums[high + 1] == sums[low]:
            high += 1
        passes, gaps = np.zeros(256, bool), sums[0] & 0xFFFFFFFF
        passes[: 1 + (high if high + 1 == self.sizes[offer.column] else (low + high) // 2)] = True
        passed, mass = (np.float32(cell & 0xFFFFFFFF) for cell in (sums[low], sums[-1]))
        passes[0] = side == 1 if gaps else 2 * passed >= mass
        return passes


def grow(
    bins: Bins,
    work: Stripes,
    search: Search,
    leaves: Any,
    residual: Floats,
    scale: float,
    at_random: bool,
    splits: Cells,
) -> int:
    searcher, table = Searcher(bins, search, at_random), bins.by_column
    cells, shape = pack(residual, work.weight, scale, work.unit), (len(table), len(search.values))
    places = table.T + np.arange(shape[0]) * shape[1]

    def running_sums(rows: Ints) -> Cells:
        sums = np.zeros(shape, np.int64)
        np.add.at(sums.ravel(), places[rows].ravel(), cells[rows].repeat(shape[0]))
        return sums.cumsum(axis=1)

    members = [np.arange(len(cells))]
    running = [running_sums(members[0])]
    offers = [searcher.best(running[0])]
    while len(members) <= len(splits):
        gains = [offer.gain for offer in offers]
        offer = offers[leaf := gains.index(max(gains))]
        if offer.gain <= 0:
            break
        passes, rows = searcher.passes(running[leaf], offer), members[leaf]
        gain = offer.gain / scale * work.unit / scale
        splits[len(members) - 1] = gain, leaf, offer.column, np.packbits(passes, bitorder="little")
        passed = passes[table[offer.column][rows]]
        members[leaf], failed = rows[passed], rows[~passed]
        members.append(failed)
        if len(members) <= len(splits):
            is_light = len(failed) < len(members[leaf])
            light = running_sums(failed if is_light else members[leaf])
            heavy = running[leaf] - light
            running[leaf] = heavy if is_light else light
            running.append(light if is_light else heavy)
            offers[leaf] = searcher.best(running[leaf])
            offers.append(searcher.best(running[-1]))
    for leaf, rows in enumerate(members):
        work.leaf_of[rows] = leaf
    search.columns[:] = searcher.columns
    search.state[:] += np.array([searcher.drawn], np.uint64) * GOLDEN
    return len(members)
