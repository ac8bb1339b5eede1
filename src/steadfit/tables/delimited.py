"""From text to cells: finding the separator and splitting rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from steadfit.errors import TableError
from steadfit.tables.grid import Grid, NumberedRow
from steadfit.tables.numbers import is_number
from steadfit.tables.options import ReadOptions

# Ties go to the earlier one: commas and spaces also occur inside numbers and words.
_SEPARATORS = "\t;|, "
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 22
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_CODE_FENCE = re.compile(r"(\s*)```\w*[ \t]*(?=[\r\n])(.*)```\s*", re.DOTALL)


def split_text(text: str, options: ReadOptions) -> tuple[Grid, str]:
    """The cells of `text`, and the separator between them."""
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1] + fenced[2]
    separator = _NAMED.get(options.separator or "", options.separator)
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!]|<html|<table|%PDF)', text[:100], re.IGNORECASE):
        raise TableError("This looks like JSON, a web page or a PDF. Save the table as CSV.")
    skipped = options.skip_rows or 0
    separator = separator or _find_separator(text[:_SAMPLE_CHARACTERS], skipped)
    return Grid.from_rows(_split(text, separator, skipped, strict=True)), separator


def _split(text: str, separator: str, skipped: int, *, strict: bool) -> Iterator[NumberedRow]:
    if separator == " ":
        text = text.replace("\t", " ")
    else:  # the csv module allows spaces before an opening quote, but not after a closing one
        text = re.sub(rf'" +(?=[{re.escape(separator)}\r\n]|\Z)', '"', text)
    # StringIO would hold four bytes a character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline=None)
    lines: Iterator[str] = islice(stream, min(skipped, len(text)), None)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = skipped + 1
    try:
        for row in reader:
            yield number, row
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise TableError(
                f'Row {number} cannot be split into cells ({error}). A quote (") that opens a '
                "cell must also close it, and quotes inside it must be doubled."
            ) from error


def _find_separator(sample: str, skipped: int) -> str:
    """The one that splits the most rows into the same number of cells."""
    agreement = {}
    for separator in filter(sample.__contains__, _SEPARATORS):
        numbered = _split(sample, separator, skipped, strict=False)
        rows = list(islice((row for _, row in numbered if "".join(row).strip()), _SAMPLE_ROWS))
        # Titles come first, so later rows count for more.
        widths: Counter[int] = Counter()
        for index, row in enumerate(rows):
            widths[len(row)] += 2 if 2 * index >= len(rows) - 1 else 1
        for width, weight in widths.most_common(1):
            if width > 1 and not _is_part_of_cells(separator, rows, width):
                agreement[separator] = weight / widths.total()
    # With none there is one column, whose cells may hold commas and spaces.
    return max(agreement, key=agreement.__getitem__, default="\t")


def _is_part_of_cells(separator: str, rows: list[list[str]], width: int) -> bool:
    under_one_name = width == 2 and len(rows[0]) == 1
    if separator == " ":
        joined = [any(re.search("[,;|]", x) and not is_number(x) for x in row) for row in rows]
        return under_one_name or 2 * sum(joined) > len(rows)
    return separator == "," and under_one_name and all(is_number(",".join(x)) for x in rows[1:])
