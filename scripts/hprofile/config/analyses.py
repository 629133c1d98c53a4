"""How a study names its analyses. The settings themselves belong to each analysis, in its own folder."""

from collections.abc import Iterable
from typing import Any

from pydantic import BeforeValidator, Field, create_model

from hprofile.config.base import Settings
from hprofile.errors import HProfileError, unknown
from hprofile.registry import ALWAYS_ON, ANALYSES, load_analysis

# Any other analysis goes under `checks`.
OWN_KEYS = ("perturbation_test", "ball_test", "hypotheses", "reliance", "shifted")


def settings_of(analysis: str) -> BeforeValidator:
    """Validate a study's key with the model that the analysis's descriptor names."""
    return BeforeValidator(lambda values: load_analysis(analysis).settings.model_validate(values))


def parse_checks(value: object) -> object:
    """Validate `checks`: a name, a list of names, or names with their options. `false` turns one off."""
    value = [value] if isinstance(value, str) else value or {}
    if isinstance(value, list):
        items = [item if isinstance(item, dict) else {item: True} for item in value]
        value = {name: options for item in items for name, options in item.items()}
    if not isinstance(value, dict):
        return value
    asked: dict[str, Any] = {
        str(name): {} if options is True else options for name, options in value.items() if options is not False
    }
    checked = _model_with(asked).model_validate(asked)
    return dict(zip(asked, dict(checked).values(), strict=True))


def _model_with(names: Iterable[str]) -> type[Settings]:
    """Build a model with a field for each analysis, so that one error lists the bad keys of them all."""
    choices = [name for name in ANALYSES if name not in (*ALWAYS_ON, *OWN_KEYS)]
    fields: dict[str, Any] = {}
    for name in names:
        if name in OWN_KEYS:
            raise ValueError(f"{name} is a key of the study itself. Write it beside `checks`.")
        if name not in choices and ":" not in name:
            raise ValueError(unknown("key", name, choices))
        try:
            fields[f"check_{len(fields)}"] = (load_analysis(name).settings, Field(alias=name))
        except HProfileError as error:
            raise ValueError(str(error)) from None
    return create_model("Checks", __base__=Settings, **fields)
