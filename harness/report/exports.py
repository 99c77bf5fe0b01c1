from pathlib import Path
from typing import Literal

import pandas as pd

TableFormat = Literal["parquet", "csv", "none"]


def write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_parquet(path, index=False)
