"""Walking through the lists, tuples and dicts in an argument, even if one contains itself."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

PLAIN = (str, int, float, bool, type(None))


def items_of(value: object) -> Iterable[object]:
    if type(value) is dict:
        return value.values()
    return value if type(value) is list or type(value) is tuple else ()


def holds_itself(value: object, parts_of: Callable[[object], Iterable[object]] = items_of) -> bool:
    seen: set[int] = set()
    waiting = list(parts_of(value))
    while waiting:
        if (part := waiting.pop()) is value:
            return True
        if type(part) not in PLAIN and id(part) not in seen:
            seen.add(id(part))
            waiting += parts_of(part)
    return False


def is_container(value: object) -> bool:
    """Whether to walk into the value. A container that holds itself counts as a single object."""
    return type(value) in (dict, list, tuple) and not holds_itself(value)


def leaves(value: object) -> Iterator[object]:
    if is_container(value):
        for item in items_of(value):
            yield from leaves(item)
    else:
        yield value


def map_leaves(function: Callable[[object], object], value: Any) -> Any:
    if not is_container(value):
        return function(value)
    if type(value) is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return type(value)(map_leaves(function, item) for item in value)
