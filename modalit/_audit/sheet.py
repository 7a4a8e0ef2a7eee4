"""The sheet of rows to check, which is the whole state of a review.

Each row's code says which row of the table it is and how it was drawn. So neither the sheet's order
nor its index matters, and a spreadsheet may do to them what it likes.
"""

import hashlib
import re
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from modalit._audit.answers import UNSURE, find_rows, meaning, read_answers
from modalit._audit.review import Review, stratify
from modalit._base.types import Floats, Ints
from modalit._tables.labels import label_cells
from modalit._tables.limits import some, warn
from modalit._tables.values import category_name

ORDER, CODE, ANSWER = "review_order", "review_code", "answer"
CODE_FORM = r"r([0-9a-f]+-){11}[0-9a-f]+"


class Draw(NamedTuple):
    """What a code holds. All but the last three are the same down a sheet."""

    table: int  # a digest of the table's fingerprint
    name: int  # the sheet's own number
    n_strata: int
    widest: int
    parent: int  # the number of the sheet before
    n_earlier: int  # rows that were left out because they are on earlier sheets
    n_picked: int  # rows that were left out because they were picked by hand
    picked: int  # a digest of those
    stratum: int
    size: int
    row: int


def digest(*parts: Any) -> int:
    """24 bits that tell accidents apart. They are no defence against forgery."""
    return int.from_bytes(hashlib.sha256("|".join(map(str, parts)).encode()).digest()[:3])


def run_digests(rows: Ints, length: int) -> Ints:
    """A digest of each run of so many rows, whatever their order within it."""
    sums = np.append(0, (pd.util.hash_array(rows.astype(np.int64) + 1) >> 32).astype(int).cumsum())
    return (sums[length:] - sums[: max(len(sums) - length, 0)]) % 2**32


def write_code(draw: Draw, place: int) -> str:
    """Text that starts with a letter, so that no spreadsheet takes it for a number or a date."""
    return "r" + "-".join(f"{number:x}" for number in [*draw, digest(*draw, place)])


def read_code(code: Any, order: Any, key: Any) -> tuple[int, ...]:
    """A row's draw, followed by its place on the sheet."""
    text, place = category_name(code).lower(), meaning(order)
    if re.fullmatch(CODE_FORM, text) and isinstance(place, float):
        draw = Draw(*(int(number, 16) for number in text[1:].split("-")[:-1]))
        if place.is_integer() and write_code(draw, int(place)) == text:
            return *draw, int(place)
    raise ValueError(
        f"The sheet's own columns, {ORDER!r} and {CODE!r}, were changed in row {some([key])}. They "
        "say how each row was drawn. Restore them from the sheet as it was first written."
    )


def as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and re.match(r"\s*[-+=@]", value)
    return f"'{value}" if is_formula and not re.fullmatch(r"[-+]?[\d.]+", value) else value


class Sheet(pd.DataFrame):
    """A frame that writes an apostrophe before text that a spreadsheet would run as a formula."""

    @property
    def _constructor(self) -> type["Sheet"]:
        return Sheet

    def _as_text(self) -> pd.DataFrame:
        frame = pd.DataFrame(self).rename(index=as_text, columns=as_text)
        for j in np.flatnonzero([dtype.kind in "OU" for dtype in frame.dtypes]):
            frame.isetitem(j, np.fromiter(map(as_text, frame.iloc[:, j]), object))
        return frame.rename_axis(index=[as_text(name) for name in frame.index.names])

    def to_csv(self, *arguments: Any, **options: Any) -> Any:
        return self._as_text().to_csv(*arguments, **options)

    def to_excel(self, *arguments: Any, **options: Any) -> Any:
        return self._as_text().to_excel(*arguments, **options)


def draw_sheet(
    review: Review,
    values: Floats,
    posterior: Floats,
    index: pd.Index,
    fingerprint: str,
    n: int,
    random_state: Any = None,
) -> pd.DataFrame:
    """The next `n` rows to check, or all that are left, drawn to estimate the total of `values`.

    `posterior` may have learnt from the answers so far. The sheet shows no label and no verdict,
    since a reviewer who sees one tends to agree with it.
    """
    if not isinstance(n, Integral) or isinstance(n, bool) or n < 1:
        raise ValueError(f"n is how many rows to check, a whole number from 1, not {n!r}.")
    earlier = np.setdiff1d(np.flatnonzero(review.known_from <= len(review.n_drawn)), review.picked)
    rest = np.setdiff1d(np.arange(len(index)), np.append(earlier, review.picked))
    if (n := min(n, len(rest))) == 0:
        raise ValueError("Every row has been reviewed already, so there is none left to draw.")
    order, edges = stratify(np.asarray(values[rest], float), posterior[rest], n)
    sizes = np.diff(edges)
    # Two sheets must be independent even if they were given one seed.
    design = digest(n, hashlib.sha256(rest[order].tobytes()).hexdigest())
    rng = np.random.default_rng([check_random_state(random_state).randint(2**31), design])
    rows, strata = rest[order[edges[:-1] + rng.integers(sizes)]], rng.permutation(n)
    common = (digest(fingerprint), rng.integers(1, 2**24), n, sizes.max(), review.latest)
    left_out = (len(earlier), len(review.picked), *run_digests(review.picked, len(review.picked)))
    draws = [Draw(*common, *left_out, h, sizes[h], rows[h]) for h in strata]
    codes = [write_code(draw, place) for place, draw in enumerate(draws, 1)]
    sheet = Sheet({ORDER: np.arange(1, n + 1), CODE: codes, ANSWER: None})
    sheet.index = index[rows[strata]]
    return sheet


def own_columns(verified: pd.DataFrame) -> pd.DataFrame:
    """A sheet's three columns, from any frame that has answers."""
    frame = verified.reset_index() if verified.index.name == ORDER else verified
    frame = frame.rename(columns=lambda name: re.sub(r"[\W_]+", "_", str(name).lower()).strip("_"))
    if frame.shape[1] == 1 and CODE not in str(frame.columns[0]):
        frame = frame.set_axis([ANSWER], axis=1)
    own = frame.loc[:, frame.columns.isin([ORDER, CODE, ANSWER])]
    if ANSWER not in own or not own.columns.is_unique:
        raise ValueError(
            f"verified needs one column named {ANSWER!r}, and has {some(verified.columns)}. "
            "If it is a sheet from a file, read it with the file's separator and header row."
        )
    if CODE not in own and any(re.fullmatch(CODE_FORM, str(x)) for x in frame[:1].to_numpy().flat):
        raise ValueError(f"The sheet's own columns were changed. Name them {ORDER!r} and {CODE!r}.")
    own = own.reindex(columns=[ORDER, CODE, ANSWER])
    is_own, filled = own.notna().any(axis=1).to_numpy(), frame.notna().to_numpy()
    if CODE in frame and (aside := filled[~is_own].any(axis=0) & ~filled[is_own].any(axis=0)).any():
        raise ValueError(
            f"verified has rows with something under {some(frame.columns[aside])}, and no answer. "
            f"To join rows picked by hand to a sheet, add them as answers.to_frame({ANSWER!r})."
        )
    return own


def is_frame(verified: Any) -> bool:
    """Of pandas; or of Polars or Arrow, with more than a column of labels."""
    is_wide = hasattr(verified, "columns") and len(verified.columns) > 1
    return is_wide or isinstance(verified, pd.DataFrame)


def keyed_columns(verified: Any, index: pd.Index) -> pd.DataFrame:
    """`own_columns`, unless a row with no code would be found by its place in a file."""
    if has_lost_keys := not isinstance(verified, pd.DataFrame):
        import narwhals.stable.v2 as nw

        verified = pd.DataFrame(nw.from_native(verified).to_dict(as_series=False))
    elif verified.index.equals(pd.RangeIndex(len(verified))) and verified.index.name is None:
        keys = verified.loc[:, verified.columns.isin(["Unnamed: 0", *index.names])]
        has_lost_keys = bool(keys.ne(verified.index, axis=0).any(axis=None))
    own = own_columns(verified)
    if has_lost_keys and len(own) != len(index):
        filled = own.map(category_name) != ""
        if (filled[ANSWER] & ~filled[CODE]).any():
            raise ValueError(
                "verified has rows picked by hand, and no index to say which they are. Pass a "
                "pandas frame under the table's keys, as from pd.read_csv(path, index_col=0)."
            )
    return own


def goes_by_position(verified: Any, index: pd.Index) -> bool:
    """Whether `verified` has an entry for each row in turn, and no keys to find the rows by."""
    if not isinstance(verified, pd.Series) or verified.index.equals(index):
        return True
    if len(verified) != len(index):
        return False
    strangers = find_rows(verified.index, index.unique()) < 0
    is_numbering = any(keys.equals(pd.RangeIndex(len(index))) for keys in (verified.index, index))
    if is_numbering and not strangers.any():
        raise ValueError(
            "verified has the same index as its table, but in another order. Pass verified."
            "loc[X.index] to pair them by index, or verified.to_numpy() to pair by position."
        )
    return bool(is_numbering or strangers.all())


def as_frame(verified: Any, index: pd.Index, classes: NDArray[Any]) -> tuple[pd.DataFrame, bool]:
    """Any form of `verified` with a sheet's three columns, and whether it goes by position."""
    is_list = isinstance(verified, list | tuple)
    if isinstance(verified, str | PathLike) or (is_list and any(map(is_frame, verified[:1]))):
        raise ValueError(
            "verified takes one frame. Read a file with pd.read_csv(path, index_col=0), and join "
            "several sheets with pd.concat."
        )
    if is_frame(verified):
        return keyed_columns(verified, index), False
    answers = pd.Series(verified, dtype=object) if isinstance(verified, dict) else verified
    if by_position := goes_by_position(answers, index):
        values, codes, *_ = label_cells(answers, "verified")
        answers = pd.Series(values).astype(object).reindex(codes)
        if len(answers) != len(index):
            raise ValueError(
                f"verified has {len(answers)} entries, but the table has {len(index)} rows. Give "
                "one for each row, or a pandas Series whose index names the checked rows."
            )
    given, cure = answers.dropna().tolist(), "It holds true classes, and gaps in unchecked rows"
    is_mask = bool(set(map(type, given)) & {bool, np.bool_})
    if is_mask and not any(str(label).casefold() in ("true", "false") for label in classes):
        raise ValueError(f"verified holds True or False, and the labels do not. {cure}.")
    if by_position and len(given) == len(index) and set(given) <= {0, 1}:
        warn(f"verified has no gap, so every row counts as checked. {cure}.")
    return answers.to_frame(ANSWER).reindex(columns=[ORDER, CODE, ANSWER]), by_position


def read_draws(sheets: pd.DataFrame, index: pd.Index, fingerprint: str) -> pd.DataFrame:
    """What each row's code holds, and its place."""
    codes = map(read_code, sheets[CODE], sheets[ORDER], sheets.index)
    draws = pd.DataFrame(list(codes), columns=[*Draw._fields, "place"], dtype=np.int64)
    if ((draws.table != digest(fingerprint)) | (draws.row >= len(index))).any():
        raise ValueError(
            "The sheet was drawn from another table. Pass the rows and labels that it was drawn "
            "from, in the same order, with any wrong labels left as they were. To fit on only "
            "some of them, in a search or by weights of zero, pass the answers alone: "
            "verified=sheet['answer'].reindex(X.index)."
        )
    keys, own = (np.array([*map(category_name, x)]) for x in (sheets.index, index[draws.row]))
    is_numbering = np.isin(keys, np.arange(len(keys)).astype(str)).all()
    if not is_numbering and np.isin(keys, own).all() and (keys != own).any():
        raise ValueError(
            f"The sheet's own columns were changed: row {some(sheets.index[keys != own][:1])} has "
            "the code of another. Sort whole rows, and never one column alone."
        )
    return draws


def gather(draws: pd.DataFrame, truth: Ints, unsure: Ints, picked: Ints) -> Review:
    """Put the sheets in order, and find how far each got and what it was drawn from."""
    draws = draws.drop_duplicates().assign(known=draws.n_earlier + draws.n_picked)
    sheets = [sheet for _, sheet in draws.sort_values("place").groupby(["known", "name"])]
    known_from, names, samples, facts = np.full(len(truth), len(sheets) + 1), [0], [], []
    for number, sheet in enumerate(sheets):
        first = Draw(*sheet[list(Draw._fields)].iloc[0].tolist())
        run = np.flatnonzero(run_digests(picked, first.n_picked) == first.picked)
        left_out = picked[run[0] : run[0] + first.n_picked] if len(run) else picked[:0]
        known_from[left_out] = np.minimum(known_from[left_out], number)
        found = np.count_nonzero(known_from <= number) if first.parent in names else len(left_out)
        found -= len(left_out)
        if n_missing := max(first.n_earlier - found, 0) + first.n_picked - len(left_out):
            warn(
                f"A sheet left out {n_missing:,} rows as already checked, which cannot be told "
                "from verified, so the bounds are wider. Join all the sheets and the rows picked "
                "by hand with pd.concat, in the order in which they were checked."
            )
        # The sample ends where answers lead blanks by most, so one stray answer does not extend it.
        seen = sheet[(truth[sheet.row] >= 0) | sheet.row.isin(unsure)]
        places = np.append(0, seen.place)
        end = places[::-1][(2 * np.arange(len(places)) - places)[::-1].argmax()]
        sample = sheet[sheet.place <= end].sort_values("stratum").assign(sheet=number)
        done = np.union1d(sample.row, seen.row)
        known_from[done] = np.minimum(known_from[done], number + 1)
        names += [first.name] if len(done) else []
        samples.append(sample[["row", "sheet", "size"]].to_numpy())
        facts.append([first.n_strata, end, first.widest, n_missing])
    known_from[picked] = np.minimum(known_from[picked], len(sheets))
    row, sheet, size = np.concatenate([np.zeros((0, 3), np.int64), *samples]).T
    n_strata, n_drawn, widest, missing = np.array(facts, np.int64).reshape(-1, 4).T
    return Review(
        truth, picked, known_from, row, sheet, size, n_strata, n_drawn, widest, missing, names[-1]
    )


def read_verified(
    verified: Any, index: pd.Index, classes: NDArray[Any], fingerprint: str
) -> tuple[Review, NDArray[Any]]:
    """The review in `verified`, and the classes, followed by any that only the answers name."""
    truth = np.full(len(index), -1)
    if verified is None:
        return Review.by_hand(truth), classes
    frame, by_position = as_frame(verified, index, classes)
    n_used, (answers, classes) = len(classes), read_answers(frame[ANSWER], classes)
    drawn = frame[[ORDER, CODE]].replace(r"^\s*$", None, regex=True).notna().any(axis=1).to_numpy()
    if (answers[drawn] >= n_used).sum() > max((answers[drawn] >= 0).sum() / 2, 9):
        raise ValueError(
            f"Most of the sheet's answers are {some(classes[n_used:].tolist())}, which no label "
            f"uses. Each must name the row's true class, such as {some(classes[:n_used].tolist())}."
        )
    by_hand, rows = ~drawn & (answers >= 0), np.arange(len(frame))
    draws = read_draws(frame[drawn], index, fingerprint)
    rows[drawn] = draws.row
    if not by_position:
        rows[by_hand] = find_rows(frame.index[by_hand], index)
    if (rows < 0).any():
        raise ValueError(
            f"verified has answers for {some(frame.index[rows < 0])}, which name no row of the "
            "table. Its index must hold the table's keys: read a file with index_col."
        )
    given = answers >= 0
    truth[rows[given]] = answers[given]
    if len(clash := np.unique(rows[given][truth[rows[given]] != answers[given]])):
        raise ValueError(
            f"verified has conflicting answers for the rows {some(index[clash])}. Settle each on "
            "one class, or mark it 'unsure'."
        )
    return gather(
        draws, truth, rows[drawn & (answers == UNSURE)], pd.unique(rows[by_hand])
    ), classes
