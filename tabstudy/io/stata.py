"""Read a Stata file. Cells keep their types, and a labelled value is its label."""

import re
import struct
from typing import IO

import pandas as pd

from tabstudy.core.errors import DataError
from tabstudy.io.sheets import Sheet, check_column_count

# Releases 102 to 115 start with their number, the byte order and a 1. Later ones start with a tag.
SIGNATURE = re.compile(rb"[\x66-\x73][\x00-\x02]\x01|<stata_dta>")


def read_stata(name: str, stream: IO[bytes]) -> Sheet:
    try:
        cells = pd.read_stata(stream)
    except (ValueError, struct.error) as error:
        raise DataError(f"the content is not a valid Stata file ({str(error).strip()}).") from None
    check_column_count(cells.shape[1])
    return Sheet(name, cells.astype(dict.fromkeys(cells.select_dtypes("category"), object)))
