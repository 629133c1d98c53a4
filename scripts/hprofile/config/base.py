"""What all settings share: unknown keys are errors, and errors name the key and the nearest choice."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer
from pydantic_core import ErrorDetails

from hprofile.config.spelling import as_meant
from hprofile.errors import HProfileError, unknown
from hprofile.registry import Registry
from hprofile.user_code import resolve

MOST_SEEDS = 10_000

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


class Settings(pydantic.BaseModel):
    """The base of all settings. They cannot be changed, and a key that they do not know is an error."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    derived: ClassVar[tuple[str, ...]] = ()  # keys that hprofile fills in, and so does not offer

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: object) -> object:
        if values is None:  # a YAML key with nothing under it
            return {}
        if not isinstance(values, Mapping):
            return values
        annotations = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        for key in values:
            if key not in annotations:
                raise ValueError(unknown("key", key, (name for name in annotations if name not in cls.derived)))
        return {key: as_meant(value, annotations[key]) for key, value in values.items()}

    @classmethod
    def known_keys(cls) -> list[str]:
        """List the keys as a config spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    def plain(self) -> dict[str, Any]:
        """Return every setting, defaults included, as JSON data."""
        return self.model_dump(mode="json")


def omit_if_default(default: Any) -> Any:
    """Declare a field that is left out of stored settings while it has its default.

    Settings name the runs in the store, and decide what is made again. A new field of this kind changes neither.
    """
    return Field(default=default, exclude_if=lambda value: value == default)


def validate(model: type[S], values: object, what: str = "settings") -> S:
    """Build `model`, or raise one error that lists every bad key."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise invalid(what, [_describe(problem) for problem in error.errors()]) from None


def invalid(what: str, problems: list[str]) -> HProfileError:
    """Make one error of some problems. A single one stays on the error's first line."""
    return HProfileError(f"invalid {what}:" + (" " if len(problems) == 1 else "\n  ").join(["", *problems]))


def _describe(problem: ErrorDetails) -> str:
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


def unknown_names(key: str, what: str, given: Iterable[object] | None, choices: Iterable[object]) -> list[str]:
    """Format a problem for each of `given` that is not among the choices."""
    choices = list(choices)
    return [f"{key}: {unknown(what, name, map(str, choices))}" for name in given or () if name not in choices]


def dispatch(registry: Registry, key: str, base: type[Settings]) -> BeforeValidator:
    """Validate a config entry with the model that its `key` (`type` or `id`) has in the registry."""

    def build(values: object) -> object:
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


def whole_number(value: object) -> object:
    """Read a number that YAML leaves as text, such as 1e7, 10M, 2.5k or 10,000. Anything else is left as it is."""
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {value}.")
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value):
        return int(value.replace(",", ""))
    if match := re.fullmatch(r"\+?(\d[\d_]*(?:\.\d+)?(?:[eE]\+?\d\d?)?) ?([kKM]?)", value):
        number = Decimal(match[1].replace("_", "")) * {"": 1, "k": 1000, "K": 1000, "M": 10**6}[match[2]]
        return int(number) if number == int(number) else value
    return value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _distinct(values: list[T]) -> list[T]:
    seen = set()
    for text in map(repr, values):
        if text in seen:
            raise ValueError(f"{text} is listed twice.")
        seen.add(text)
    return values


def _seeds(value: object) -> object:
    """Read a number as a count of seeds, and hold a list to the same limit."""
    if isinstance(value, int) and not isinstance(value, bool):
        if not 0 < value <= MOST_SEEDS:
            raise ValueError(f"a number counts seeds, from 1 to {MOST_SEEDS:,}. For that one seed, write [{value}].")
        return list(range(value))
    if isinstance(value, list) and len(value) > MOST_SEEDS:
        raise ValueError(f"lists {len(value):,} seeds, and the most is {MOST_SEEDS:,}.")
    return value


def _number_or_all(value: object) -> object:
    return None if value == "all" else whole_number(value)


def _switch(value: object) -> object:
    return {} if value is None or value is True else None if value is False else value


Name = Annotated[str, AfterValidator(_name)]
Natural = Annotated[int, BeforeValidator(whole_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(whole_number), Field(gt=0)]
CountOrAll = Annotated[Annotated[int, Field(gt=0)] | None, BeforeValidator(_number_or_all)]  # None stands for `all`
NaturalOrAll = Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(_number_or_all)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Several = Annotated[list[T], BeforeValidator(_as_list), Field(min_length=1), AfterValidator(_distinct)]
Seeds = Annotated[list[Natural], BeforeValidator(_seeds), Field(min_length=1), AfterValidator(_distinct)]
# Off unless its key is there. `true`, or nothing after the key, turns it on with its defaults, and `false` off.
Switch = Annotated[S | None, BeforeValidator(_switch), PlainSerializer(lambda on: False if on is None else on.plain())]

_COLOURS = {"black": "#000000", "white": "#ffffff"}


def _colour(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _COLOURS.get(value.lower(), value)
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        raise ValueError(f"{value!r} is not a colour. Write black, white, or a code like '#00ff00' or [0, 255, 0].")
    return tuple(bytes.fromhex(text[1:]))


Channel = Annotated[int, Field(ge=0, le=255)]
Colour = Annotated[tuple[Channel, Channel, Channel], BeforeValidator(_colour)]
