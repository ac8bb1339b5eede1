"""SQL that reads a cell as the model does, whichever type its column has in the database."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from steadfit.errors import InputError
from steadfit.inspection.formula import CategoryPart, NumberPart
from steadfit.model_files.export.inputs import Inputs, loose_spellings, missing_codes, missing_marks
from steadfit.tables.words import TRUTHS

DIALECTS = ("postgres", "sqlite", "duckdb")
GAP = "-9.99e307"  # a missing number; NULL is kept for an unreadable one, whose row gets NULL
USERS_NEWLINE = "\0"  # until the layout is done, which must not indent a name or a category
# A time that names no zone is in UTC, whatever the session's own zone is.
_DAYS = {
    "postgres": "DATE_PART('epoch', CASE WHEN SUBSTR({0}, 17) ~ '[Z+-]' "
    "THEN CAST({0} AS TIMESTAMPTZ) ELSE CAST({0} AS TIMESTAMP) AT TIME ZONE 'UTC' END) / 86400",
    "duckdb": "CASE WHEN REGEXP_MATCHES(SUBSTR({0}, 17), '[Z+-]') "
    "THEN EPOCH(CAST({0} AS TIMESTAMPTZ)) ELSE EPOCH(CAST({0} AS TIMESTAMP)) END / 86400",
    "sqlite": "JULIANDAY({0}) - 2440587.5",
}


def number(value: float) -> str:
    """With an exponent, or DuckDB would take it for a decimal, and whole numbers could divide."""
    text = repr(float(value))
    return text if "e" in text else text.removesuffix(".0") + "e0"


def double(text: str) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


def minus(text: str, value: float) -> str:
    return f"({text} {'+' if value < 0 else '-'} {number(abs(value))})" if value else text


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", *, of: str = "") -> str:
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return otherwise
    lines += [f"ELSE {otherwise}"] * (otherwise != "NULL")
    return "\n".join([f"CASE {of}".rstrip(), indented("\n".join(lines)), "END"])


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


@dataclass(frozen=True, eq=False)
class CellReader:
    """`first` reads the input table, and `second` reads what `first` gave."""

    inputs: Inputs
    dialect: str | None

    def name(self, name: str) -> str:
        if not name:
            raise InputError("SQL cannot refer to a column that has no name; rename it and refit.")
        return self._written(exp.to_identifier(name, quoted=True))

    def literal(self, value: Any) -> str:
        return number(value) if isinstance(value, float) else self._written(exp.convert(value))

    def first(self, part: NumberPart | CategoryPart) -> str:
        # Without the table's name, SQLite would take an absent column's name for a text.
        cell = f"input.{self.name(part.encoding.name)}"
        text = f"TRIM(CAST({cell} AS TEXT))"
        if isinstance(part, CategoryPart):
            return f"COALESCE({text}, '')"
        marks = {mark.lower() if mark.isascii() else mark for mark in ["", *missing_marks(part)]}
        empty = self._among(f"LOWER(COALESCE({text}, ''))", sorted(marks))
        if part.encoding.is_date:
            return case([(empty, "''"), (f"{text} LIKE '____-__-__%'", text)])
        plain = f"LTRIM({text}, '0123456789+-.eE') = ''\n  AND LTRIM({text}, '+-.eE') <> ''"
        if part.encoding.notation.has_thousands_points:  # 1.500 could be either number
            grouped = f"{text} LIKE '%_.___' AND LENGTH(LTRIM({text}, '+-0')) BETWEEN 5 AND 7"
            plain += f"\n  AND NOT ({grouped})"
        branches = [(plain, double(cell))]
        if part.encoding.two_valued:  # PostgreSQL turns a boolean into text, but not into a number
            truths = [(f"LOWER({text}) = '{word}'", str(value)) for word, value in TRUTHS.items()]
            branches = [*truths, (plain, double(text))]
        return case([*branches, (empty, GAP)])

    def second(self, part: NumberPart | CategoryPart, x: str) -> str:
        """A category in its training spelling; or a number, a count of days or `GAP`."""
        if isinstance(part, CategoryPart):
            return self._category(part, x)
        if part.encoding.is_date:
            days = _DAYS[self.dialect].format(x) if self.dialect else _days_in_any_dialect(x)
            return case([(f"{x} = ''", GAP), (f"{x} <> ''", days)])
        codes = ", ".join(map(number, missing_codes(part)))
        return case([(f"{x} IN ({codes})", GAP)] if codes else [], x)

    def _category(self, part: CategoryPart, x: str) -> str:
        exact = [(self._among(x, part.encoding.categories), x)]
        if marks := missing_marks(part):
            exact.append((self._among(x, marks), "''"))
        loose = [
            (text, self.literal(category))
            for category, spellings in loose_spellings(part).items()
            for text in dict.fromkeys(each for text in spellings for each in self._lowered(text))
        ]
        spaced = f"TRIM(REPLACE(REPLACE({x}, '\t', ' '), '\xa0', ' '))"
        return case(exact, case(loose, of=f"LOWER(REPLACE({spaced}, '  ', ' '))"))

    def _among(self, x: str, texts: Iterable[str]) -> str:
        return f"{x} IN ({', '.join(map(self.literal, texts))})"

    def _lowered(self, text: str) -> list[str]:
        if text.isascii():
            return [self.literal(text.lower())]
        # SQLite lowers ASCII letters only, so the usual ways to write the others are listed.
        forms = [text, text.lower(), text.upper(), text.title(), text.capitalize()]
        return [f"LOWER({self.literal(form)})" for form in forms]

    def _written(self, node: Any) -> str:
        text: str = node.sql(dialect=self.dialect or "postgres")
        if USERS_NEWLINE in text:
            raise InputError(f"SQL cannot hold the null character in {text!r}.")
        return text.replace("\n", USERS_NEWLINE)


def _days_in_any_dialect(x: str) -> str:
    """Of an ISO date or time. Years start in March here, so that a leap day comes last."""

    def field(start: int, length: int, text: str = x) -> str:
        return double(f"'0' || SUBSTR({text}, {start}, {length})")

    early = f"(CASE WHEN SUBSTR({x}, 6, 2) < '03' THEN 1 ELSE 0 END)"
    year, month = f"({field(1, 4)} - {early})", f"({field(6, 2)} - 3 + 12 * {early})"
    zone = f"LTRIM(SUBSTR({x}, 17), ':.0123456789')"
    seconds = double(f"'0' || SUBSTR(SUBSTR({x}, 1, LENGTH({x}) - LENGTH({zone})), 18)")
    digits = f"REPLACE({zone}, ':', '')"
    ahead = f"(CASE WHEN {zone} LIKE '-%' THEN -1 ELSE 1 END)"
    return "\n  ".join(
        [
            f"FLOOR(365.25e0 * {year})",
            f"- FLOOR({year} / 100)",
            f"+ FLOOR({year} / 400)",
            f"+ FLOOR((153 * {month} + 2) / 5)",
            f"+ {field(9, 2)} - 719469",
            f"+ {field(12, 2)} / 24 + {field(15, 2)} / 1440",
            f"+ {seconds} / 86400",
            f"- {ahead}",
            f"* ({field(2, 2, digits)} / 24",
            f"+ {field(4, 2, digits)} / 1440)",
        ]
    )
