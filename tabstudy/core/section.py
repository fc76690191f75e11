"""The base class of all settings, and the field types that they share."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    model_validator,
)

from tabstudy.core.errors import ConfigError, check_name


def validate_name(name: str) -> str:
    """Return `name` if it is safe as a stage name, a path component and a shell word."""
    if not (name.isascii() and name.isidentifier() and name[0].isalpha() and len(name) <= 64):
        raise ConfigError(
            f'"{name}" cannot be a name. Use a letter, then up to 63 letters, digits or '
            "underscores."
        )
    return name


Name = Annotated[str, AfterValidator(validate_name)]
FileName = Annotated[str, Field(pattern=r"^\w[\w. -]*$")]
Proportion = Annotated[float, Field(gt=0, lt=1)]
FoldCount = Annotated[int, Field(ge=2, le=100)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Section(BaseModel):
    """An immutable mapping of settings. An unknown key is an error that suggests a valid one."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, content: Any) -> Any:
        for key in content if isinstance(content, Mapping) else ():
            check_name("key", str(key), cls.model_fields)
        return content
