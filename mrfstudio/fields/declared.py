"""The base of everything that users set and store: frozen, checked, and refused in one clear line."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mrfstudio.errors import SettingError


def refusal(error: ValidationError) -> SettingError:
    """The first of pydantic's complaints, as one line."""
    first = error.errors()[0]
    name = next((str(part) for part in first["loc"]), "")
    if first["type"] == "value_error":
        return SettingError(str(first["ctx"]["error"]))
    if first["type"] == "extra_forbidden":
        return SettingError(f"There is no setting called {first['loc'][-1]!r}.")
    if first["type"] == "missing":
        return SettingError(f"{name} lacks {first['loc'][-1]!r}.")
    reason = first["msg"].removeprefix("Input ").removeprefix("Value ").replace(str(10**30), "1e30")
    return SettingError(f"{name or 'The settings'} {reason}, not {first['input']!r:.60}.")


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise refusal(error) from None

    def replace(self, **changes: Any) -> Self:
        """A checked copy with these fields changed."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)
