"""What of a fit may leave the process: only what predicting needs.

The models see to part of that as they are fitted. None names a category that is not `is_common`,
and none but the neighbours keeps a value of one row.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from modalit._boosting.model import Model
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import Fitted
from modalit._kernels.trees.splits import Test
from modalit._storage.codec import values_of
from modalit._storage.kinds import KINDS
from modalit._tables.categories import Categories
from modalit._tables.column import OTHER, Column
from modalit.models._design import Design

MOST_STEPS = 2**17  # numbers in all the rounds of one member of a blend: about a megabyte


def parts(value: Any) -> list[Any]:
    """A model, and all that it holds."""
    inner: Iterable[Any] = value.values() if type(value) is dict else ()
    if type(value) is tuple:
        inner = value
    elif isinstance(value, Model) and type(value) in KINDS.values():
        inner = values_of(value).values()
    return [value, *(part for each in inner for part in parts(each))]


def changed(value: Any, change: Callable[[str, Any], Any], name: str = "") -> Any:
    """A copy of a fit. `change` gets each part of its models, with the name of its field."""
    if isinstance(value, Fitted | Model):
        return replace(value, **{n: changed(v, change, n) for n, v in values_of(value).items()})
    if type(value) is dict:
        return {key: changed(item, change) for key, item in value.items()}
    return tuple(changed(v, change) for v in value) if type(value) is tuple else change(name, value)


def unnamed_categories(model: Model) -> dict[int, set[int]]:
    """By column, the codes that are in no test and have no feature. All of them score alike."""
    if model.schema._all_numbers:
        return {}
    unnamed = {j: set(range(len(c.categories))) for j, c in enumerate(model.schema.columns)}
    for part in parts(model):
        if isinstance(part, Test):
            unnamed[part.column].difference_update(part.levels)
        elif isinstance(part, Design):
            for j, level in zip(part.source.tolist(), part.level.tolist(), strict=True):
                unnamed[j].discard(level)
        elif isinstance(part, Model) and type(part) not in KINDS.values():
            return {}  # a user's model may read any
    return {j: codes for j, codes in unnamed.items() if codes}


def with_new_as_unnamed(fitted: Fitted) -> Fitted:
    """Let a new category score as those that the model does not name, so that none need be kept."""
    if not (unnamed := unnamed_categories(fitted.model)):
        return fitted
    columns = list(fitted.model.schema.columns)
    for j, codes in unnamed.items():
        columns[j] = replace(columns[j], usual=min(codes))
    schema = replace(fitted.model.schema, columns=tuple(columns))
    return changed(fitted, lambda name, part: schema if name == "schema" else part)


def without_unnamed(column: Column, unnamed: set[int]) -> tuple[Column, list[int]]:
    """The column with one category in place of the unnamed, and the new code of each old one."""
    named = Categories(tuple(n for k, n in enumerate(column.categories) if k not in unnamed))
    # One that would be taken for a named category, as "OSLO" for "Oslo", has to stay.
    matches = {n: (named.equal_to(None, n), named.equal_in_utc(n)) for n in column.categories}
    kept = [n for n, found in matches.items() if n in named.by_name or found != (None, None)]
    codes = {name: k for k, name in enumerate(dict.fromkeys([*kept, OTHER]))}
    recoded = [codes.get(name, codes[OTHER]) for name in column.categories]
    return replace(column, categories=tuple(codes), usual=codes[OTHER]), recoded


def in_one_step(member: Any) -> Any:
    """A member whose rounds take much room, with their sum as its first and nothing in the rest."""
    if not (hasattr(member, "design") and np.size(getattr(member, "steps", 0)) > MOST_STEPS):
        return member
    steps = np.zeros_like(member.steps)
    steps[0] = member.steps.sum(axis=0)
    return replace(member, steps=steps)


def for_sending(fitted: Fitted, audit: bool = False) -> Fitted:
    """The same predictions, from only what they need, and with the audit if it is asked for."""
    if isinstance(blend := fitted.model, BlendModel):
        members = {name: in_one_step(member) for name, member in blend.members.items()}
        fitted = replace(fitted, model=replace(blend, members=members))
    if fitted.audit is not None and not audit:
        fitted = replace(fitted, audit=None, audit_left_out=True)
    if not (unnamed := unnamed_categories(fitted.model)):
        return fitted
    columns, codes = list(fitted.model.schema.columns), {}
    for j in unnamed:
        if columns[j].usual in unnamed[j]:  # as it is, unless an earlier release made the fit
            columns[j], codes[j] = without_unnamed(columns[j], unnamed[j])
    schema = replace(fitted.model.schema, columns=tuple(columns))

    def recode_rows(rows: Any) -> Any:
        rows = rows.copy()
        for j, new in codes.items():
            known = ~np.isnan(rows[:, j])
            rows[known, j] = np.take(new, rows[known, j].astype(int))
        return rows

    def recode(name: str, part: Any) -> Any:
        if isinstance(part, Test) and part.column in codes:
            return replace(part, levels=tuple(codes[part.column][k] for k in part.levels))
        if isinstance(part, Design):
            pairs = zip(part.source.tolist(), part.level.tolist(), strict=True)
            level = [codes[j][k] if j in codes and k >= 0 else k for j, k in pairs]
            return replace(part, level=np.array(level, np.int64))
        if name in ("prototypes", "background") and part is not None:
            return recode_rows(part)
        return schema if name == "schema" else part

    return changed(fitted, recode)


def without_splits(params: dict[str, Any]) -> dict[str, Any]:
    """Folds that are given row by row tell the rows' groups, and suit no other table."""
    lists_rows = np.iterable(params["cv"]) or isinstance(params["cv"], PredefinedSplit)
    return params | {"cv": None} if lists_rows else params
