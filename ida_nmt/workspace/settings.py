"""Typed settings. Each field is at once a TOML key, a flag and a keyword argument."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from ida_nmt.workspace.errors import UsageError, suggest


def from_root(path: str | Path, info: ValidationInfo) -> Path:
    """Paths in a project file start at its folder; all others start at the current one."""
    root = (info.context or {}).get("root", Path())
    return (root / Path(path).expanduser()).resolve()


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[Path, AfterValidator(from_root)]
OneOrMore = BeforeValidator(as_list)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], *, file: Path | None = None) -> Self:
        """Checks `values`, which come from `file` or else from the caller."""
        try:
            return cls.model_validate(values, context={"root": file.parent if file else Path()})
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message += f", not {problem['input']!r}."
            key = ".".join(part for part in problem["loc"] if isinstance(part, str))
            raise UsageError(": ".join(str(part) for part in (file, key, message) if part)) from None

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> Self:
        """From flags or keywords, of which those that are None count as not given."""
        return cls.parse({key: value for key, value in options.items() if value is not None})

    def overridden(self, values: Mapping[str, Any]) -> Self:
        """A copy in which `values` win."""
        given = self.parse(values)
        return self.model_copy(update={key: getattr(given, key) for key in values})
