"""Values that JSON lacks, each as a few simpler ones: labels, indexes, seeds and splitters."""

import inspect
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from sklearn import model_selection

from modalit._storage.arrays import MAX_BYTES, require


class Form(NamedTuple):
    """How to take a value of one type apart, and to build it from the parts."""

    type: type | tuple[type, ...]
    parts: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]


def zone_name(zone: tzinfo | None) -> str | int | None:
    """A time zone's name, or else its offset in seconds, which is 0 if it has neither."""
    if zone is None:
        return None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or int((zone.utcoffset(None) or timedelta()).total_seconds())


def in_zone(utc: Any, name: str | int | None) -> Any:
    """A pandas Timestamp or DatetimeIndex, given in UTC, in the zone that `zone_name` named."""
    if name is None:
        return utc
    zone = ZoneInfo(name) if isinstance(name, str) else timezone(timedelta(seconds=name))
    return utc.tz_localize("UTC").tz_convert(zone)


GENERATORS = ("PCG64", "PCG64DXSM", "Philox", "SFC64")  # NumPy's, beside the Mersenne Twister


def random_state_parts(random: np.random.RandomState) -> tuple[Any, ...]:
    state: Any = random.get_state(legacy=False)
    if state["bit_generator"] == "MT19937":
        return tuple(random.get_state())[1:]
    if state["bit_generator"] not in GENERATORS:
        raise TypeError("A model file holds only NumPy's own random generators. Use pickle.")
    return (state,)


def random_state(*parts: Any) -> np.random.RandomState:
    """NumPy does not check the position in a generator's buffer, so we do."""
    if len(parts) == 1:
        [state] = parts
        require(state["bit_generator"] in GENERATORS, "a random state has an unknown generator")
        require(0 <= state.get("buffer_pos", 0) <= 4, "a random state is out of range")
        random = np.random.RandomState(getattr(np.random, state["bit_generator"])(0))
    else:
        require(0 <= parts[1] <= len(flat(parts[0])) == 624, "a random state is out of range")
        random, state = np.random.RandomState(0), ("MT19937", *parts)
    random.set_state(state)
    return random


NAMES = """GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut LeavePGroupsOut LeavePOut
PredefinedSplit RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold
StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit"""
SPLITTERS = {name: getattr(model_selection, name) for name in NAMES.split()}


def splitter_parts(splitter: Any) -> tuple[str, dict[str, Any]]:
    name = type(splitter).__name__
    is_known = SPLITTERS.get(name) is type(splitter)
    require(is_known, f"A model file cannot hold cv={name}(). Call set_params(cv=None) first.")
    held = vars(splitter) | getattr(splitter, "cvargs", {})
    return name, {key: held[key] for key in inspect.signature(type(splitter)).parameters}


def build_splitter(name: str, arguments: dict[str, Any]) -> Any:
    require(name in SPLITTERS, f"{name!r:.40} is not a splitter")
    return SPLITTERS[name](**arguments)


def entries(index: Any) -> Any:
    """An index as an array, without turning integers that have gaps into floats."""
    return index.to_numpy(object if index.hasnans and index.dtype.kind in "iu" else None)


def flat(values: Any) -> Any:
    require(isinstance(values, np.ndarray) and values.ndim == 1, "a flat array is expected")
    return values


def rows(start: int, stop: int, step: int) -> range:
    """A range takes a few bytes to write, however long it is."""
    require(len(numbers := range(start, stop, step)) <= MAX_BYTES // 16, "an index is too long")
    return numbers


def as_text(kind: Any, write: Callable[[Any], str], read: Callable[[str], Any]) -> Form:
    return Form(kind, lambda value: (write(value),), lambda text: read(str.strip(text)))


@cache
def forms() -> dict[str, Form]:
    """Every such value by its name in a file. A subclass comes before its base."""
    return {
        "float": as_text(float, repr, float),
        "decimal": as_text(Decimal, str, Decimal),
        "bytes": as_text(bytes, bytes.hex, bytes.fromhex),
        "uuid": as_text(UUID, str, UUID),
        "list": Form(list, tuple, lambda *items: list(items)),
        "dict": Form(dict, lambda d: tuple(d.items()), lambda *pairs: dict(pairs)),
        "missing": Form(type(pd.NA), lambda _: (), lambda: pd.NA),
        "no time": Form(type(pd.NaT), lambda _: (), lambda: pd.NaT),
        "timestamp": Form(
            pd.Timestamp,
            lambda t: (np.array([t.to_datetime64()]), zone_name(t.tz)),
            lambda utc, zone: in_zone(pd.Timestamp(flat(utc)[0]), zone),
        ),
        "datetime": as_text(datetime, datetime.isoformat, datetime.fromisoformat),
        "date": as_text(date, date.isoformat, date.fromisoformat),
        "time": as_text(time, time.isoformat, time.fromisoformat),
        "timedelta": Form(timedelta, lambda t: (t.days, t.seconds, t.microseconds), timedelta),
        "period": Form(
            pd.Period,
            lambda p: (p.ordinal, p.freqstr),
            lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
        ),
        "interval": Form(pd.Interval, lambda i: (i.left, i.right, i.closed), pd.Interval),
        "random state": Form(np.random.RandomState, random_state_parts, random_state),
        "splitter": Form(tuple(SPLITTERS.values()), splitter_parts, build_splitter),
        "range index": Form(
            pd.RangeIndex,
            lambda i: (i.start, i.stop, i.step, i.name),
            lambda start, stop, step, name: pd.RangeIndex(rows(start, stop, step), name=name),
        ),
        "datetime index": Form(
            pd.DatetimeIndex,
            lambda i: ((i.tz_convert(None) if i.tz else i).to_numpy(), zone_name(i.tz), i.name),
            lambda utc, zone, name: in_zone(pd.DatetimeIndex(flat(utc), name=name), zone),
        ),
        "multi-index": Form(
            pd.MultiIndex,
            lambda i: (tuple(i.names), *(entries(i.get_level_values(j)) for j in range(i.nlevels))),
            lambda names, *levels: pd.MultiIndex.from_arrays(list(map(flat, levels)), names=names),
        ),
        "index": Form(
            pd.Index,
            lambda i: (entries(i), i.name),
            lambda values, name: pd.Index(flat(values), name=name, tupleize_cols=False),
        ),
    }
