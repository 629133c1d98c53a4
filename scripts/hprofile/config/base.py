"""What all settings share: unknown keys are errors, and errors name the key and the nearest choice."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from hprofile.errors import HProfileError, unknown
from hprofile.registry import Registry
from hprofile.user_code import resolve

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    derived: ClassVar[tuple[str, ...]] = ()  # keys that hprofile fills in, and so does not offer

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if values is None:  # a YAML key with nothing under it
            return {}
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.known_keys():
                raise ValueError(unknown("key", key, (name for name in cls.known_keys() if name not in cls.derived)))
        return values

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    def plain(self) -> dict[str, Any]:
        """Every setting, defaults included, as JSON data."""
        return self.model_dump(mode="json")


def validate(model: type[S], values: Any, what: str = "settings") -> S:
    """Build `model`, or raise one error that lists every bad key."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise HProfileError(f"invalid {what}:{problems}") from None


def _describe(problem: Any) -> str:
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "literal_error":
        message = unknown("value", problem["input"], re.findall(r"'(.*?)'", problem["ctx"]["expected"]))
    elif problem["type"] == "missing":
        message = "this key is required."
    else:
        message = f"{problem['msg']}, not {problem['input']!r}."
    key = ".".join(str(part) for part in problem["loc"])
    return f"{key}: {message}" if key else message


def unknown_names(key: str, what: str, given: Iterable[Any] | None, choices: Iterable[Any]) -> list[str]:
    """A problem for each of `given` that is not among the choices."""
    choices = list(choices)
    return [f"{key}: {unknown(what, name, map(str, choices))}" for name in given or () if name not in choices]


def dispatch(registry: Registry, key: str, base: type[Settings]) -> BeforeValidator:
    """Validate a config entry with the model that its `key` (`type` or `id`) has in the registry."""

    def build(values: Any) -> Any:
        if isinstance(values, str):
            values = {key: values}
        if not isinstance(values, Mapping):
            return values
        if key not in values:
            raise ValueError(f"{key!r} is required. Choices: {', '.join(registry.entries)}.")
        try:
            entry = registry[values[key]]
            model = resolve(entry.settings) if entry.settings else base
        except HProfileError as error:
            raise ValueError(f"{key}: {error}") from None
        return model.model_validate(values)

    return BeforeValidator(build)


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text):
        raise ValueError(f"{text!r} is used in file names: keep to 64 letters, digits, '_' and '-'.")
    return text


def _integer(value: Any) -> Any:
    """YAML leaves 1e7, 10M and 10,000 as text."""
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value}.")
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value):
        return int(value.replace(",", ""))
    if isinstance(value, str) and (match := re.fullmatch(r"(\d[\d_]*(?:\.\d+)?(?:[eE]\+?\d\d?)?) ?([kKM]?)", value)):
        number = Decimal(match[1].replace("_", "")) * {"": 1, "k": 1000, "K": 1000, "M": 10**6}[match[2]]
        return int(number) if number == int(number) else value
    return value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _distinct(values: list[T]) -> list[T]:
    seen = set()
    for text in map(repr, values):
        if text in seen:
            raise ValueError(f"{text} is listed twice.")
        seen.add(text)
    return values


def _seeds(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        if not 0 < value <= 10_000:
            raise ValueError(f"a number counts seeds, from 1 to 10,000. For that one seed, write [{value}].")
        return list(range(value))
    return value


def _some(value: Any) -> Any:
    return None if value == "all" else _integer(value)


def _switch(value: Any) -> Any:
    return {} if value is None or value is True else None if value is False else value


Name = Annotated[str, AfterValidator(_name)]
Natural = Annotated[int, BeforeValidator(_integer), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_integer), Field(gt=0)]
CountOrAll = Annotated[Annotated[int, Field(gt=0)] | None, BeforeValidator(_some)]  # None stands for `all`
NaturalOrAll = Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(_some)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[list[T], BeforeValidator(_several), Field(min_length=1), AfterValidator(_distinct)]
Seeds = Annotated[list[Natural], BeforeValidator(_seeds), Field(min_length=1), AfterValidator(_distinct)]
# Off unless its key is there. `true`, or nothing after the key, turns it on with its defaults, and `false` off.
Switch = Annotated[S | None, BeforeValidator(_switch), PlainSerializer(lambda on: False if on is None else on.plain())]

_COLOURS = {"black": "#000000", "white": "#ffffff"}


def _colour(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = _COLOURS.get(value.lower(), value)
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        raise ValueError(f"{value!r} is not a colour. Write black, white, '#rrggbb' or [red, green, blue].")
    return tuple(bytes.fromhex(text[1:]))


Channel = Annotated[int, Field(ge=0, le=255)]
Colour = Annotated[tuple[Channel, Channel, Channel], BeforeValidator(_colour)]
