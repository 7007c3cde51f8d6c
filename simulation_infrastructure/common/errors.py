"""The error for bad input, and the checks that raise it."""

import difflib
import importlib
import math
import numbers
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Protocol, TypeVar, cast

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

command_line: ContextVar[str] = ContextVar("command_line", default="")
"""The command line that is running. It is empty if imbsim was called from Python."""


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Item = TypeVar("Item", bound=_Named)


class InputError(ValueError):
    """Something that you gave cannot be used. The message names the value, the cause and the fix.

    Example:
        >>> import imbsim
        >>> try:
        ...     imbsim.run(seed=-1)
        ... except imbsim.InputError as error:
        ...     print(str(error)[:27])
        seed must be a whole number
    """


def option(name: str, value: object = None) -> str:
    """An option as the caller would type it: `--drop id` or `drop='id'`."""
    if not command_line.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = name.replace("_", "-")
    if isinstance(value, list):
        return " ".join(option(name, item) for item in value)
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag}" if value is None else f"--{flag} {shlex.quote(str(value))}"


def no_effect(name: str, reason: str) -> str:
    """The warning that an option has no effect. `reason` ends the sentence."""
    return f"{option(name)} changes nothing {reason}"


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put `where` in front of the message of any InputError that is raised inside the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def printable(text: str) -> str:
    """The text with spaces in place of control characters, which could steer a terminal."""
    return _CONTROLS.sub(" ", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *most, last = names
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def first_few(texts: Iterable[str], most: int, separator: str = ", ") -> str:
    """Join at most `most` texts, as in "a, b and 3 more" or "a; b; and 3 more"."""
    texts = list(texts)
    shown = separator.join(texts[:most])
    before_and = " " if separator == ", " else separator
    return f"{shown}{before_and}and {len(texts) - most:,} more" if texts[most:] else shown


def _most_similar(name: str, options: Collection[str]) -> str | None:
    by_folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return by_folded[nearest[0]] if nearest else None


def unknown(
    kind: str,
    name: object,
    valid: Iterable[str],
    suggest: Callable[[str, Collection[str]], str | None] = _most_similar,
) -> InputError:
    """The error for a name that does not exist. `suggest` finds the name that was likely meant.

    The name follows the noun of `kind`: "argument of LR" gives "unknown argument 'c' of LR".
    """
    noun, *place = re.split(r"(?= (?:of|in|for) )", kind, maxsplit=1)
    options = list({option.casefold(): option for option in valid}.values())
    nearest = suggest(str(name), options)
    hint = f" Did you mean {nearest!r}?" if nearest else ""
    choices = f"The choices are: {first_few(options, 40)}." if options else "There are none."
    return InputError(f"unknown {noun} {name!r}{''.join(place)}.{hint} {choices}")


def chosen_by_name(
    kind: str, items: Iterable[Item], wanted: str | Iterable[str] | None
) -> list[Item]:
    """The items with the wanted names, or all the items if `wanted` is None."""
    if wanted is None:
        return list(items)
    names = (
        [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)
    )
    valid = [item.name for item in items]
    for name in names:
        if name not in valid:
            raise unknown(kind, name, valid)
    return [item for item in items if item.name in names]


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it.

    In the environment that scripts/setup made, a missing dependency is installed first. The script
    leaves a link to itself there. No other environment is ever changed.
    """
    with suppress(ImportError):
        return importlib.import_module(module)
    setup = Path(sys.prefix, "imbsim-setup")
    if setup.exists():
        if subprocess.run([setup, extra], stdin=subprocess.DEVNULL).returncode:
            raise InputError(
                f"this needs {module}, which could not be installed. Check your network "
                f"connection, and then in imbsim's folder run: scripts/setup {extra}"
            )
        importlib.invalidate_caches()
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs {module}, which is not installed. In imbsim's folder, run: "
            f'pip install ".[{extra}]"'
        ) from error


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise unknown(name, value, choices)


def check_flag(name: str, value: object) -> None:
    if value is not True and value is not False:
        raise InputError(f"{name} must be true or false, got {value!r}.")


def check_path(name: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike | None):
        raise InputError(f"{name} must be a path, got {value!r}.")


def check_integer(name: str, value: object, minimum: int, maximum: float = math.inf) -> None:
    if type(value) is int and minimum <= value <= maximum:
        return
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_integer and minimum <= int(value) <= maximum):  # type: ignore[call-overload]
        bound = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum:,}"
        raise InputError(f"{name} must be a whole number, {bound}, got {value!r}.")


def check_number(name: str, value: object, low: float, high: float, ends: str = "[]") -> None:
    """Require a number in an interval. `ends` holds its brackets, such as "(]"."""
    if type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool)):
        with suppress(OverflowError):  # A whole number may be too large for a float.
            number = float(value)
            above = number >= low if ends[0] == "[" else number > low
            below = number <= high if ends[1] == "]" else number < high
            if above and below:
                return
    interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
    raise InputError(f"{name} must be a number in {interval}, got {value!r}.")


def check_weights(weights: object) -> None:
    """Require a share for each of two or more classes."""
    try:
        first, second, *others = cast(Iterable[float], weights)
    except (TypeError, ValueError):
        raise InputError(
            f"weights must be the shares of the classes, such as [0.9, 0.1], got {weights!r}."
        ) from None
    shares = first, second, *others
    for share in shares:
        check_number("each of the weights", share, 0, 1)
    if abs(sum(shares) - 1) > 1e-6:
        raise InputError(f"weights must sum to 1, but {weights!r} sums to {sum(shares):g}.")
