"""Deeply read-only JSON values, which compare and serialize as the originals do."""

import json
from typing import Any, NoReturn


class FrozenList(list[Any]):
    """A list whose mutating methods raise TypeError. A tuple would not equal the original list."""

    __slots__ = ()

    def _reject_mutation(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this list is read-only: copy it with list() to change it")

    append = extend = insert = remove = pop = clear = sort = reverse = _reject_mutation
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _reject_mutation

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


def freeze_json(value: Any) -> Any:
    """Copy `value` as it would be read back from JSON, but read-only.

    Args:
        value: Any value that `json.dumps` accepts.

    Returns:
        The copy, with each dict as a `frozendict` and each list or tuple as a `FrozenList`.

    Raises:
        TypeError: JSON cannot represent a key or a value.
    """
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, dict | frozendict):
        return frozendict({_convert_key(key): freeze_json(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return FrozenList(map(freeze_json, value))
    return json.loads(json.dumps(value))  # A scalar's subclass, such as `np.float64`, or an error.


def _convert_key(key: object) -> str:
    if isinstance(key, str):
        return str.__str__(key)
    if key is None or isinstance(key, int | float):
        return json.dumps(key)
    raise TypeError(f"keys must be str, int, float, bool or None, not {type(key).__name__}")
