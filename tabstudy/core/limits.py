"""Upper limits on the size of inputs, and the minimum row count for storing a value."""

from tabstudy.core.errors import TabstudyError

MAX_FILE_BYTES = 2 * 1024**3
MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_CELL_CHARACTERS = 2**24  # bounds the memory that an unclosed quote can take
MAX_COLUMNS = 5_000
MAX_CLASSES = 200
MAX_POINTS = 2_000  # candidates of a search, or points of a sweep
MIN_ROWS_TO_STORE = 5  # a value in fewer rows could identify a person, so no output file stores it


def check_limit(limit: int, actual: int, description: str) -> None:
    """Raise TabstudyError if `actual` exceeds `limit`. `description` names the quantity."""
    if actual > limit:
        raise TabstudyError(f"{description}: {actual:,} is over the limit of {limit:,}.")
