"""The spellings of each category as a regular expression, since ONNX cannot edit a text.

Its one operator that changes case needs a locale, which the machine that serves may not have.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np

from modalit._onnx.graph import Value
from modalit._tables.schema import Column
from modalit._tables.values import BLANKS

SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what Python strips
BLANK = "[" + BLANKS.replace("\0", r"\x00") + "]*"
SIDE = 16  # of a square of patterns
LONGEST = 500  # characters; with more, the patterns of a row would pass the runtime's limit


@cache
def other_forms() -> dict[str, str]:
    """The characters that `plain` turns into each one, other than by case."""
    forms = defaultdict(str, i="İ")
    for form in map(chr, range(0xFF01, 0xFFEF)):
        forms[unicodedata.normalize("NFKC", form).lower()] += form
    return forms


def letter(char: str) -> str:
    """A character in any width, with its accent joined or apart."""
    whole = f"[{re.escape(char)}{other_forms().get(char, '')}]"
    if char == "i":
        return whole + "\u0307?"
    parts = unicodedata.normalize("NFD", char)
    return whole if parts == char else f"(?:{whole}|{''.join(map(letter, parts))})"


def loose(key: str) -> str:
    """The texts whose `plain` spelling is `key`."""
    pieces = []
    for piece in re.findall("ss|.", key, re.DOTALL):
        pattern = BLANK.join(map(letter, piece))
        pieces.append(f"(?:{pattern}|ß)" if piece == "ss" else pattern)
    if re.fullmatch("-?[0-9]+", key):
        pieces.append(f"(?:{letter('.')}(?:{BLANK}{letter('0')})+)?")
    return f"(?i:{BLANK}{BLANK.join(pieces)}{BLANK}(?:[.。．｡]{BLANK})*)"


def patterns_of(column: Column) -> list[str]:
    """No text matches two: categories that are spelt alike allow only spaces round them."""
    keys = {code: key for key, code in column._known.by_plain.items() if len(key) <= LONGEST}
    patterns = []
    for code, name in enumerate(column.categories):
        exact = "|".join(re.escape(unicodedata.normalize(form, name)) for form in ("NFC", "NFD"))
        patterns.append(loose(keys[code]) if code in keys else f"{SPACE}*(?:{exact}){SPACE}*")
    return patterns


def which_matches(texts: Value, patterns: list[str]) -> Value:
    """The index of the pattern that each text matches, or -1.

    The patterns lie in squares. One test for each row and column of a square finds the cell.
    """
    g, tests, worth = texts.graph, [], []
    for start in range(0, len(patterns), SIDE**2):
        square = patterns[start : start + SIDE**2]
        rows = [(start + i + 1, square[i : i + SIDE]) for i in range(0, len(square), SIDE)]
        columns = [(j, square[j::SIDE]) for j in range(1, min(SIDE, len(square)))]
        for number, line in rows + columns:
            tests.append(g("RegexFullMatch", texts, pattern="|".join(line)))
            worth.append([float(number)])
    return g.beside(tests).cast() @ np.array(worth) - 1.0
