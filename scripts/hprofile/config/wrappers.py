"""An item of an environment's `wrappers`."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, model_validator

from hprofile.config.base import Settings
from hprofile.user_code import Function

# Keyword arguments. From Python they can be any objects, which are recorded by their `repr`.
Keywords = Annotated[dict[str, Any], PlainSerializer(lambda options: json.loads(json.dumps(options, default=repr)))]


class Wrapper(Settings):
    """A class or a function that takes an environment and wraps it. It is written `name` or `{name: keywords}`."""

    function: Function
    options: Keywords = {}  # noqa: RUF012

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and "function" in value:
            return value
        if isinstance(value, Mapping) and len(value) != 1:
            raise ValueError("a wrapper is a name, or one name with its keywords indented under it.")
        ((function, options),) = value.items() if isinstance(value, Mapping) else [(value, None)]
        if isinstance(function, str) and ":" not in function:  # RL Zoo writes package.module.Class
            function = ":".join(function.rsplit(".", 1))
        return {"function": function, "options": options or {}}
