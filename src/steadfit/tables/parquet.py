"""From a Parquet file to named columns."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from steadfit.errors import TableError
from steadfit.tables import limits
from steadfit.tables.grid import Cells, trimmed
from steadfit.tables.layout import RawTable
from steadfit.tables.options import ReadOptions

_BATCH_ROWS = 4096


def read_parquet(content: bytes, options: ReadOptions) -> RawTable:
    options.refuse("a Parquet file", "separator", "encoding", "header", "skip_rows", "sheet")
    try:
        table = _bounded_table(pq.ParquetFile(pa.BufferReader(content)))
        table.validate(full=True)
        columns = [_plain(column) for column in table.columns]
        return RawTable(table.column_names, columns, np.arange(1, len(table) + 1), [])
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise TableError("The Parquet file is damaged or cut short.") from error


def _bounded_table(file: pq.ParquetFile) -> pa.Table:
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns, about.num_rows * about.num_columns)
    # Repeated values take almost no room in the file, so only reading shows the true size.
    batches, n_bytes = [], 0
    for batch in file.iter_batches(_BATCH_ROWS):
        limits.check_bytes(n_bytes := n_bytes + batch.nbytes)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow).unify_dictionaries()


def _plain(column: pa.ChunkedArray) -> Cells:
    """Text as a text file would give it. Other types, and ordered categories, are kept."""
    cells = column.combine_chunks()
    if pa.types.is_dictionary(cells.type) and not cells.type.ordered:
        cells = cells.dictionary_decode()
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return trimmed(cells.cast(pa.large_string()).fill_null(""))
    return cells
