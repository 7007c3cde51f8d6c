"""How the text of an option becomes its value, and what a repeat of it does."""

import argparse
import re
import sys
from collections.abc import Callable


def whole(minimum: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.replace("_", "").isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(
                f"must be a whole number, at least {minimum}, got {text!r}"
            )
        return int(text)

    return convert


def _items(text: str) -> list[str]:
    return re.split(r",(?![^()]*\))", text)


def assignments(text: str) -> list[tuple[str, float]]:
    """From gm=0.002,cost(fn=5)=0.01. A bare number has an empty name."""
    pairs = [part.rpartition("=") for part in _items(text)]
    try:
        return [(name.strip(), float(value)) for name, _, value in pairs]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like gm=0.002, got {text!r}") from None


def named_range(text: str) -> dict[str, tuple[float, ...]]:
    """From n_train_samples=100:2000. An end that is written as a whole number stays one."""
    name, _, ends = text.partition("=")
    try:
        low, high = (
            int(end) if re.fullmatch(r"[-+\d_ ]+", end) else float(end) for end in ends.split(":")
        )
    except ValueError:
        message = f"must be like n_train_samples=100:2000, got {text!r}"
        raise argparse.ArgumentTypeError(message) from None
    return {name.strip(): (low, high)}


def metric_target(text: str) -> dict[str, float]:
    pairs = assignments(text)
    if len(pairs) != 1 or not pairs[0][0]:
        raise argparse.ArgumentTypeError(f"must be one metric's, like gm=0.7, got {text!r}")
    return dict(pairs)


def warn_of_repeat(name: str, before: object, last: object) -> None:
    if before != last:
        message = f"{name} is given more than once. Took the last, {last}, and not {before}."
        print(f"imbsim: warning: {message}", file=sys.stderr)


class Single(argparse.Action):
    """Keeps the last value, and says so."""

    given: object = None

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        if flag and self.given is not None:
            warn_of_repeat(flag, self.given, values)
        self.given = values
        setattr(namespace, self.dest, values)


class Switch(argparse.BooleanOptionalAction):
    given: str | None = None

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        warn_of_repeat(self.option_strings[0], self.given or flag, flag)
        self.given = flag
        setattr(namespace, self.dest, flag == self.option_strings[0])


class CommaList(argparse.Action):
    """Adds what is not yet listed."""

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        before = getattr(namespace, self.dest)
        listed = [item.strip() for item in _items(before)] if before else []
        added = [item for item in _items(str(values)) if item.strip() not in listed]
        setattr(namespace, self.dest, ",".join(listed + added))
