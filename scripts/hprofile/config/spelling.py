"""Values that YAML reads as something other than what was typed, such as `010`, `no` and `2024_01`.

The reader keeps both readings, and each setting takes the one that suits its type. So `name: no` is a name, while
`strict: no` is false.
"""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import pydantic


class Ambiguous(str):
    """A value as it was typed, with the number, date or truth value that it stands for where text does not fit."""

    value: object


def as_meant(given: Any, annotation: Any = Any) -> Any:
    """Replace each `Ambiguous` in a setting by its text or by its value, whichever the annotation takes."""
    kinds = list(_kinds(annotation))
    mapping = next((kind for kind in kinds if get_origin(kind) is dict), None)
    key_type, value_type = get_args(mapping) if mapping else (Any, Any)
    if type(given) is list:
        return [as_meant(item, annotation) for item in given]
    if type(given) is dict:  # another kind of mapping, such as a Gymnasium space, did not come from YAML
        has_own_model = any(isinstance(kind, type) and issubclass(kind, pydantic.BaseModel) for kind in kinds)
        if has_own_model:
            return given
        return {as_meant(key, key_type): as_meant(value, value_type) for key, value in given.items()}
    if not isinstance(given, Ambiguous):
        return given
    takes_text = str in kinds or str in _kinds(key_type)  # a list of names can stand for a mapping
    turns_it_off = given.value is False and Literal[False] in kinds
    return str(given) if takes_text and not turns_it_off else given.value


def _kinds(annotation: Any) -> Iterator[Any]:
    """Yield the types of which an annotation is made, looking into unions and lists but not into mappings."""
    if get_origin(annotation) in (None, dict, Literal):
        yield annotation
        return
    for argument in get_args(annotation):
        yield from _kinds(argument)
