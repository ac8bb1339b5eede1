"""From a raw table to columns of floats, with an account in plain words of what was done."""

import re
from collections import defaultdict
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from steadfit.errors import InputError, warn
from steadfit.numerics.arrays import Array
from steadfit.preparation.encodings import MOST_CATEGORIES, CategoryEncoding, NumberEncoding
from steadfit.tables.cells import Columns, as_table, read_numbers
from steadfit.tables.dates import date_fields
from steadfit.tables.names import require_column
from steadfit.validation.fields import Fields
from steadfit.wording import listed

Encoding: TypeAlias = NumberEncoding | CategoryEncoding

MOST_CELLS = 500_000_000
CAPPED = "Values far outside the training range were capped"

_FEWEST_IDENTIFIED = 10
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|key|index)|id[\W_].*|no\.?|nr|#|row|serial|record|case|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)

_EMPTY = "Left out, because every cell is empty"
_CONSTANT = "Left out, because the training rows hardly differ"
_NAMES_ROWS = "Left out, because the values look like identifiers or free text"
_UNCLEAR_DATES = "Left out, because dates given as text must start with the year"
_COUNTS_ROWS = "Kept, although the values just count the rows; leave out any that is an identifier"
_DATES = "Dates were turned into a count of days"
_STRAY = "Words among the numbers or dates were read as missing values"
_CODES = "Codes such as -999 were read as missing values"
_FILLED = "Missing values were filled with a typical training value"
_FLAGGED = "Whether the value is missing became an input of its own"
_TAMED = "Long tails were pulled in (arcsinh around the median)"
_SCALED = "Numbers were standardised, and new values far outside the training range are capped"
_CATEGORIES = "Categories became yes/no inputs, and a new category counts as an average one"
_RARE = "Categories with one training row count as an average one"


class TablePreparation(TransformerMixin, BaseEstimator):
    """Turn a raw table into floats that a linear model can use.

    Numbers have their gaps filled and long tails tamed, and are standardised. Categories and
    two-valued columns become 0/1 inputs, and dates a count of days. Identifiers and constant
    columns are left out. Everything is learned in `fit`, without the target.

    Parameters
    ----------
    tame_tails : bool, default=True
        Whether to pull in long tails. If False, numbers are only shifted and scaled, and new
        values may go further past the training range before they are capped.

    Attributes
    ----------
    columns_ : list of str
        The input columns that `transform` needs. It finds them by name and ignores others.
    notes_ : list of str
        What was done to which columns, in plain words.
    encodings_ : list
        The fitted encoding of each of `columns_`.
    indicators_ : ndarray of bool
        Which outputs are 0/1 rather than standardised.

    Examples
    --------
    >>> import pandas as pd
    >>> from steadfit import TablePreparation
    >>> table = pd.DataFrame({"age": [30, 40, None, 50], "smokes": ["no", "yes", "yes", "no"]})
    >>> preparation = TablePreparation().fit(table)
    >>> preparation.get_feature_names_out().tolist()
    ['age', 'smokes = yes']
    >>> preparation.transform(pd.DataFrame({"smokes": ["Yes"], "age": [40]}))
    array([[0., 1.]])
    """

    _fields = Fields("encodings_ columns_ indicators_ notes_")

    def __init__(self, *, tame_tails: bool = True) -> None:
        self.tame_tails = tame_tails

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn each column's encoding from a pandas or polars frame, or an array."""
        table = as_table(X)
        if table.n_rows < 2:
            raise InputError("The table has 1 sample; at least two rows are needed.")
        encodings, remarks = [], defaultdict(list)
        for name, values in table.columns.items():
            encoding, said = _learn_column(name, values, name in table.categorical, self.tame_tails)
            encodings += [] if encoding is None else [encoding]
            for remark in said:
                remarks[remark].append(name)
        notes = [f"{remark}: {listed(names)}." for remark, names in remarks.items()]
        if not encodings:
            raise InputError(" ".join(["No column can be used.", *notes]))
        self.indicators_ = np.concatenate([encoding.indicators for encoding in encodings])
        if table.n_rows * len(self.indicators_) > MOST_CELLS:
            raise InputError(
                f"{table.n_rows:,} rows of {len(self.indicators_):,} prepared columns pass the "
                f"limit of {MOST_CELLS:,} cells. Use fewer rows, columns or categories."
            )
        self.encodings_, self.notes_ = encodings, notes
        self.columns_ = [encoding.name for encoding in encodings]
        self.n_features_in_ = len(table.columns)
        vars(self).pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array(list(table.columns), dtype=object)
        return self

    def transform(self, X: Any) -> Array:
        """The prepared rows, in the order given."""
        typed, findings = self._read(X)
        for finding in [*findings, *self._range_findings(typed)]:
            warn(finding)
        return self.encode(typed)

    def read(self, X: Any) -> dict[str, Array]:
        """Each of `columns_` in its own units: floats with NaN, or category names with ''."""
        typed, findings = self._read(X)
        for finding in findings:
            warn(finding)
        return typed

    def findings(self, X: Any) -> list[str]:
        """What `transform` would warn of in these rows."""
        typed, findings = self._read(X)
        return [*findings, *self._range_findings(typed)]

    def read_value(self, column: str, value: object) -> float | str:
        """What `read` gives for one typed value, such as '52,000', '2024-01-31' or 'North'."""
        require_column(column, self.columns_, "a column of the model")
        encoding = self.encodings_[self.columns_.index(column)]
        return encoding.read(np.array([value], dtype=object))[0].tolist()[0]  # type: ignore[no-any-return]

    def encode(self, typed: dict[str, Array]) -> Array:
        """The prepared rows for what `read` gave. It never warns."""
        prepared, start = np.empty((len(typed[self.columns_[0]]), len(self.indicators_))), 0
        for encoding in self.encodings_:
            block = encoding.encode(typed[encoding.name])
            prepared[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return prepared

    @property
    def sources_(self) -> Array:
        """For each output, the place in `columns_` of the raw column that it came from."""
        widths = [len(encoding.outputs) for encoding in self.encodings_]
        return np.repeat(np.arange(len(widths)), widths)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Names such as 'age', 'age is missing' and 'job = clerk'."""
        check_is_fitted(self)
        known = self._input_names()
        given = known if input_features is None else np.asarray(input_features).tolist()
        if len(given) != len(known):
            raise InputError(f"input_features should have length equal to {len(known)}.")
        if hasattr(self, "feature_names_in_") and given != known:
            raise InputError("input_features is not equal to feature_names_in_.")
        renamed = dict(zip(known, given, strict=True))
        names = [
            f"{renamed[encoding.name]}{output.removeprefix(encoding.name)}"
            for encoding in self.encodings_
            for output in encoding.outputs
        ]
        return np.array(names, dtype=object)

    @property
    def has_tamed(self) -> bool:
        """Whether the tails of any column were pulled in."""
        return any(getattr(encoding, "width", None) for encoding in self.encodings_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encodings_")

    def __sklearn_tags__(self) -> Tags:
        return accept_raw_tables(super().__sklearn_tags__())  # type: ignore[no-untyped-call]

    def _read(self, X: Any) -> tuple[dict[str, Array], list[str]]:
        check_is_fitted(self)
        columns, typed, findings = self._match(as_table(X)), {}, []
        for encoding in self.encodings_:
            typed[encoding.name], found = encoding.read(columns[encoding.name])
            findings += found
        return typed, findings

    def _range_findings(self, typed: dict[str, Array]) -> list[str]:
        numbers = [each for each in self.encodings_ if isinstance(each, NumberEncoding)]
        capped = [each.name for each in numbers if each.caps_much(typed[each.name])]
        return [f"{CAPPED} in {listed(capped)}. Check them, and their units."] if capped else []

    def _input_names(self) -> list[str]:
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _match(self, table: Columns) -> dict[str, Array]:
        """The table's columns under their training names: by name if it can be, else by place."""
        absent = [name for name in self.columns_ if name not in table.columns]
        was_named = hasattr(self, "feature_names_in_")
        if table.named and not absent:
            return table.columns
        if table.named and was_named:
            raise InputError(f"The table lacks columns that the model needs: {listed(absent)}.")
        if len(table.columns) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if table.named != was_named:
            warn("Only one of the training table and this one has column names; matching by place.")
        return dict(zip(self._input_names(), table.columns.values(), strict=True))


def accept_raw_tables(tags: Tags) -> Tags:
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def _learn_column(
    name: str, values: Array, categorical: bool, tame: bool
) -> tuple[Encoding | None, list[str]]:
    """The column's encoding, or None to leave it out, and the remarks that apply to it."""
    if not categorical:
        for dates in (True,) if values.dtype.kind == "M" else (False, True):
            numbers, unread = read_numbers(values, dates=dates)
            known = numbers[~np.isnan(numbers)]
            # Among a few codes such as 1, 2 and 3, the word "4+" is one more category.
            if not unread.any() or (len(known) > 4 * unread.sum() and len(np.unique(known)) > 5):
                encoding, remarks = _learn_numbers(name, numbers, dates, tame)
                return encoding, remarks + [_STRAY] * bool(unread.any())
    return _learn_categories(name, values)


def _learn_numbers(
    name: str, numbers: Array, is_date: bool, tame: bool
) -> tuple[Encoding | None, list[str]]:
    missing = np.isnan(numbers)
    if missing.all():
        return None, [_EMPTY]
    enough = len(numbers) >= _FEWEST_IDENTIFIED
    if enough and not is_date and _IDENTIFIER.fullmatch(name) and _are_serial(numbers[~missing]):
        return None, [_NAMES_ROWS]
    encoding = NumberEncoding.learn(name, numbers, is_date=is_date, tame=tame)
    if not encoding.outputs:
        return None, [_CONSTANT]
    coded = np.isin(numbers, encoding.missing_codes).any()
    applies = {
        _COUNTS_ROWS: enough and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all(),
        _DATES: is_date,
        _CODES: coded,
        _FILLED: encoding.varies and (coded or missing.any()),
        _FLAGGED: encoding.flags_missing,
        _TAMED: encoding.width is not None,
        _SCALED: not encoding.two_valued,
    }
    return encoding, [remark for remark, holds in applies.items() if holds]


def _learn_categories(name: str, values: Array) -> tuple[Encoding | None, list[str]]:
    encoding = CategoryEncoding.learn(name, values)
    if len(encoding.rare) > 0.8 * len(values):
        are_dates = all(map(date_fields, encoding.rare))
        return None, [_UNCLEAR_DATES if are_dates else _NAMES_ROWS]
    if len(encoding.categories) > MOST_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(encoding.categories):,} categories; the limit is "
            f"{MOST_CATEGORIES:,}. Merge them, leave the column out, or use it as the groups."
        )
    if not encoding.outputs:
        return None, [_NAMES_ROWS if len(encoding.rare) >= _FEWEST_IDENTIFIED else _CONSTANT]
    return encoding, [_CATEGORIES] + [_RARE] * bool(encoding.rare)


def _are_serial(numbers: Array) -> bool:
    """Whole numbers that hardly ever repeat."""
    whole = (numbers == np.round(numbers)).all()
    return bool(whole and len(np.unique(numbers)) >= 0.95 * len(numbers))
