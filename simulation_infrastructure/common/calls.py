"""Reading text such as `gm, cost(fn=0.6*amount, fp="review cost")`, for metrics and learners."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple

from simulation_infrastructure.common.errors import InputError

# A quote opens a string only where a value starts, so a word or a path may hold an apostrophe.
_TOKEN = re.compile(r"""(?<=[=(\[{,:*])\s*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|.""", re.DOTALL)


class Call(NamedTuple):
    """A name and its arguments. The arguments are still text, which `value_of` can read."""

    name: str
    positional: list[str]
    named: dict[str, str]


def split_list(text: str, separator: str = ",") -> list[str]:
    """Split at the separators that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall("," + text)[1:]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def parse_call(text: str) -> Call:
    name, _, rest = text.partition("(")
    call = Call(name.strip(), [], {})
    for argument in split_list(rest.strip().removesuffix(")")):
        if not (named := re.fullmatch(r"(\w+)\s*=(.*)", argument, re.DOTALL)):
            call.positional.append(argument)
        elif named[1] in call.named:
            raise InputError(f"the argument {named[1]} is given twice. Keep one.")
        else:
            call.named[named[1]] = named[2].strip()
    return call


def value_of(text: str) -> object:
    """Read the text as a Python literal, or as a number such as inf. Other text stays text."""
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    with suppress(ValueError):
        return float(text)
    return text


def as_typed(text: str) -> str:
    """The text as a user would type it: in quotes, unless `value_of` reads it back without them."""
    return text if text.isidentifier() and value_of(text) == text else repr(text)
