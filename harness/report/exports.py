"""A run's tables as Parquet or CSV."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TableFormat = Literal["parquet", "csv", "none"]

# A spreadsheet runs a cell that starts with one of these, in its full-width form or after blanks too.
_FORMULA = "^([\t\r\n]|\\s*[-=+@\uff0b\uff0d\uff1d\uff20])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def _inert(texts: Any) -> Any:
    """Text with an apostrophe before whatever a spreadsheet would run."""
    texts = texts.cast(pa.string())
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)


def _stamps(times: Any) -> Any:
    """Times in ISO form, with no more digits than they need."""
    stamps = pd.DatetimeIndex(times.to_pandas()).dropna()
    if stamps.tz is None and stamps.is_normalized:
        times = times.cast(pa.date32())
    elif (stamps.as_unit("s") == stamps).all():
        times = times.cast(pa.timestamp("s", times.type.tz))
    return times.cast(pa.string())


def _for_csv(column: Any) -> Any:
    kind = column.type
    if pa.types.is_floating(kind):
        # To a spreadsheet, -inf is a formula.
        return _inert(column) if pc.min(column).as_py() == float("-inf") else column
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column
    # Long tables repeat their names and times, so each distinct one is written out once.
    coded = column.combine_chunks()
    coded = coded if pa.types.is_dictionary(kind) else coded.dictionary_encode()
    spell = _stamps if pa.types.is_timestamp(kind) else _inert
    return pa.DictionaryArray.from_arrays(coded.indices, spell(coded.dictionary))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV if the path ends in .csv, and otherwise Parquet."""
    from pyarrow import csv, parquet

    columns = pa.Table.from_pandas(table, preserve_index=False)
    if path.suffix == ".csv":
        head = _inert(pa.array(columns.column_names)).to_pylist()
        safe = pa.table([_for_csv(column) for column in columns.columns], names=head)
        csv.write_csv(safe, path, csv.WriteOptions(batch_size=65_536))
    else:
        # Floats seldom repeat, and looking for repeats in them is most of the time spent.
        repeating = [field.name for field in columns.schema if not pa.types.is_floating(field.type)]
        parquet.write_table(columns, path, use_dictionary=repeating)
