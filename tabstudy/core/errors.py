"""The exceptions that users see, and the message for an unknown name."""

import difflib
from collections.abc import Collection, Iterable

_MIN_SIMILARITY = 0.65  # difflib's ratio. One wrong letter in three scores 0.67


class TabstudyError(ValueError):
    """A problem that the user can fix. Commands print its message without a traceback."""


class ConfigError(TabstudyError):
    """A setting, override or option is not valid."""


class DataError(TabstudyError):
    """A file or frame of the user's cannot be read, or does not suit the study."""


class ModelFormatError(TabstudyError):
    """A saved model is missing, damaged, untrusted, or of an unknown format."""


def format_names(names: Iterable[object], max_count: int = 12) -> str:
    """Return the names quoted and comma-separated, with an ellipsis after `max_count` of them."""
    quoted = [f'"{name}"' for name in names]
    return ", ".join(quoted[:max_count]) + (", …" if len(quoted) > max_count else "")


def describe_unknown_name(kind: str, name: str, valid: Collection[str]) -> str:
    """Return a message that suggests the most similar of the `valid` names, or else lists them.

    `kind` is the noun for what is named, such as "column".
    """
    spellings = {str(option).casefold(): option for option in valid}
    if nearest := difflib.get_close_matches(
        name.casefold(), spellings, n=1, cutoff=_MIN_SIMILARITY
    ):
        advice = f'The nearest valid name is "{spellings[nearest[0]]}".'
    elif valid:
        advice = f"The valid names are {format_names(valid, max_count=30)}."
    else:
        advice = "There are none."
    return f'unknown {kind} "{name}". {advice}'


def check_name(kind: str, name: str, valid: Collection[str], location: str = "") -> None:
    """Raise ConfigError unless `name` is in `valid`. `location` prefixes the message."""
    if name not in valid:
        raise ConfigError(
            (f"{location}: " if location else "") + describe_unknown_name(kind, name, valid)
        )


def build_serialization_error(error: Exception) -> TabstudyError:
    """Return the error to raise when serializing a model has failed with `error`."""
    return TabstudyError(f"the model holds something that cannot be saved: {error}")
