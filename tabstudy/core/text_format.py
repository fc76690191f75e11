"""The encoding and delimiter of a text file, where the user declares them."""

import codecs
from dataclasses import dataclass

from tabstudy.core.errors import ConfigError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TextFormat:
    """How to read one text file. `encoding` and `delimiter` are detected where they are None.

    The `training_` fields hold what was declared for the training file. Detection takes that
    encoding for a file that is not Unicode, and adds that delimiter to its candidates.
    """

    encoding: str | None = None
    delimiter: str | None = None
    training_encoding: str | None = None
    training_delimiter: str | None = None


UNDECLARED = TextFormat()


def parse_text_format(encoding: str | None, delimiter: str | None) -> TextFormat:
    """Validate the values of `--encoding` and `--delimiter`."""
    return TextFormat(
        None if encoding is None else parse_encoding(encoding),
        None if delimiter is None else parse_delimiter(delimiter),
    )


def parse_encoding(encoding: str) -> str:
    """Return Python's canonical name of a text encoding."""
    try:
        "a".encode(encoding)  # unlike codecs.lookup, this rejects binary codecs such as base64
    except LookupError, ValueError:
        raise ConfigError(
            "encoding must name a text encoding, such as utf-8, cp1250 or shift_jis; "
            f"got {encoding!r}."
        ) from None
    return codecs.lookup(encoding).name


def parse_delimiter(delimiter: str) -> str:
    """Return the character that `delimiter` is or names."""
    character = _DELIMITER_NAMES.get(delimiter, delimiter)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ConfigError(
            "delimiter must be tab, space, or one ASCII character other than a quote; "
            f"got {delimiter!r}."
        )
    return character
