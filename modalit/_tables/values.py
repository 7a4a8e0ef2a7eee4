"""What one cell holds: a number, a date or a duration, even when it is written as text.

Each parser accepts a whole cell in one notation, or nothing. A lenient one would find a date in
"1.2.10" and a number in "A12".
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Complex, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Floats
from modalit._tables.limits import COMPLEX

Reading = tuple[str, float]  # a kind, and the encoded value

NOTATIONS = ("1,234.5", "1.234,5", "month first", "day first", "year first", "h:mm:ss")
ANY_ORDER = "any order"  # of dates in training that did not show whether the day comes first
GAPS = {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "\\n",
        "none", "missing", "unknown", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}  # fmt: skip

PLAIN = {code + 0xFEE0: code for code in range(33, 127)} | {ord("−"): ord("-")}  # full-width signs


def number_pattern(group: str, point: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:(?:[{group} '’]\d\d)*[{group} '’]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{point}]\d*)?|[{point}]\d+"
    return re.compile(
        rf"(?P<before>[-+(]? ?[$€£¥₹]? ?-?)(?P<digits>{digits})(?P<power>e[-+]?\d+)?"
        r" ?(?P<after>[$€£¥₹%]?[-)]?)"
    )


NUMBERS = {"1,234.5": number_pattern(",", "."), "1.234,5": number_pattern(".", ",")}


def parse_number(text: str, notation: str) -> Reading | None:
    """1,234.5 or 1.234,5, with any currency sign, per cent sign or accountant's brackets."""
    if re.fullmatch(r"[-+]?inf(inity)?", text):
        return "number", float(text)
    match = NUMBERS[notation].fullmatch(text)
    if not match or ("(" in text) != (")" in text):
        return None
    point = notation[-2]
    digits = re.sub(rf"[^\d{point}]", "", match["digits"]).replace(",", ".")
    number = float(digits + (match["power"] or "")) / (100 if "%" in text else 1)
    negative = "(" in text or "-" in match["before"] + match["after"]
    return "number", -number if negative else number


MONTHS = {
    name[:length]: number
    for number, name in enumerate(
        ["january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"], 1)
    for length in (3, 4, 9)
}  # fmt: skip
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>\d{4}-\d\d|[a-z]{3,9}[- ]\d{4}|\d\d?\.\d\d?\.\d{4}"
    r"|\d\d\.\d\d\.\d\d|\d{4}\.\d\d\.\d\d"
    r"|(?:\d{1,4}|[a-z]{3,9})[-/ ](?:\d\d?|[a-z]{3,9}),?[-/ ]\d{1,4})"
    r"(?:(?:t|,? )(?P<clock>\d\d?:[\d:.]+(?: ?[ap]m)?) ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?")


def parse_clock(text: str) -> Reading | None:
    """A time of day, or a duration as pandas writes it."""
    if not (match := CLOCK.fullmatch(text)):
        return None
    days, hours, minutes, rest = (float(part or 0) for part in match.groups()[:4])
    if match[5]:
        hours = hours % 12 + 12 * (match[5] == "pm")
    return "duration", days * 86400 + hours * 3600 + minutes * 60 + rest


def read_moment(moment: datetime) -> Reading:
    if moment.tzinfo is None:
        return "date", moment.replace(tzinfo=UTC).timestamp()
    return "zoned date", moment.timestamp()


def parse_date(text: str, notation: str) -> Reading | None:
    """A date. The notation gives the order of its parts only where the text leaves it open."""
    if text[4:8:3] == "--" and text[10:11] in " t":  # the usual form, which has a faster parser
        with suppress(ValueError):
            return read_moment(datetime.fromisoformat(text.upper()))
    if not (match := DATE.fullmatch(text)):
        return None
    parts = re.split(r"[-/., ]+", match["date"])
    if len(parts) == 2:  # a month stands for its first day
        year, month, day = *sorted(parts, key=lambda part: (part.isalpha(), -len(part))), "1"
    elif parts[0].isalpha():
        month, day, year = parts
    elif len(parts[0]) == 4 or (notation == "year first" and parts[1].isdigit()):
        year, month, day = parts
    elif parts[1].isalpha() or notation == "day first":
        day, month, year = parts
    elif notation == "month first":
        month, day, year = parts
    else:
        return None
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    clock, zone = parse_clock(match["clock"] or "0:00"), match["zone"]
    offset = zone if zone and zone[0] in "+-" else "Z"
    try:
        iso = f"{year}-{MONTHS.get(month) or int(month):02}-{int(day):02}T00:00{offset}"
        midnight = datetime.fromisoformat(iso).timestamp()
    except ValueError:
        return None
    return clock and ("zoned date" if zone else "date", midnight + clock[1])


def read_text(text: str, notation: str) -> Reading:
    if notation == ANY_ORDER:
        dates = {read_text(text, order) for order in NOTATIONS[2:5]} - {("text", np.nan)}
        return dates.pop() if len(dates) == 1 else ("text", np.nan)
    text = " ".join((text if text.isascii() else text.translate(PLAIN)).lower().split())
    if text in GAPS:
        return "missing", np.nan
    if len(text) > 64:
        reading = None
    elif notation in NUMBERS:
        reading = parse_number(text, notation)
    else:
        reading = parse_clock(text) if notation == "h:mm:ss" else parse_date(text, notation)
    return reading or ("text", np.nan)


def seconds(values: NDArray[Any]) -> Floats:
    """NumPy's dates as seconds since 1970, or its durations as seconds, whatever their unit."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    with np.errstate(invalid="ignore"):
        if np.datetime_data(values.dtype)[0] in ("Y", "M", "generic"):
            values = whole
        return whole.astype(np.int64) + (values - whole) / np.timedelta64(1, "s")


def is_missing(value: Any) -> bool:
    """None, pandas' NA, and whatever differs from itself, as NaN and NaT do."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str | bytes) else is_missing(value)


def read_value(value: Any, notation: str) -> Reading:
    """The kind of any Python object, and the number that stands for it."""
    if isinstance(value, str | bytes):
        return read_text(category_name(value), notation)
    if is_missing(value):
        return "missing", np.nan
    if isinstance(value, np.datetime64 | np.timedelta64):
        return "date" if value.dtype.kind == "M" else "duration", seconds(np.array([value]))[0]
    if isinstance(value, Real | Decimal | np.bool_):
        return "boolean" if isinstance(value, bool | np.bool_) else "number", float(value)
    if isinstance(value, Complex):
        raise ValueError(COMPLEX)
    if isinstance(value, timedelta):
        return "duration", value.total_seconds()
    if isinstance(value, time):
        return read_text(value.replace(tzinfo=None).isoformat(), "h:mm:ss")
    value = getattr(value, "start_time", value)  # of a pandas Period
    if not isinstance(value, date):
        return "text", np.nan
    return read_moment(value if isinstance(value, datetime) else datetime.combine(value, time()))


def category_name(value: Any) -> str:
    """The text by which a category is known, so that 7, 7.0 and " 7" are one. "" is missing."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if is_missing(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value.astype("M8[us]").item() if isinstance(value, np.datetime64) else value)


BLANKS = "\0\t-\r\x1c- \x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"


def plain(name: str) -> str:
    """What is left of a name without case, spaces, width, a final stop or a whole number's ".0"."""
    name = re.sub("[\uff01-\uffee]", lambda wide: unicodedata.normalize("NFKC", wide[0]), name)
    name = unicodedata.normalize("NFC", name).casefold().replace("i\u0307", "i")  # Turkish İ
    name = re.sub(f"[{BLANKS}]", "", name).rstrip(".。")
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", name)
