"""The commands and their options."""

import argparse
import difflib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from simulation_infrastructure.errors import unknown
from simulation_infrastructure.version import __version__


def _whole(minimum: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.replace("_", "").isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(
                f"must be a whole number, at least {minimum}, got {text!r}"
            )
        return int(text)

    return convert


def _items(text: str) -> list[str]:
    return re.split(r",(?![^()]*\))", text)


def _assignments(text: str) -> list[tuple[str, float]]:
    """From gm=0.002,cost(fn=5)=0.01. A bare number has an empty name."""
    pairs = [part.rpartition("=") for part in _items(text)]
    try:
        return [(name.strip(), float(value)) for name, _, value in pairs]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like gm=0.002, got {text!r}") from None


def _range(text: str) -> dict[str, tuple[float, ...]]:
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


def _target(text: str) -> dict[str, float]:
    pairs = _assignments(text)
    if len(pairs) != 1 or not pairs[0][0]:
        raise argparse.ArgumentTypeError(f"must be one metric's, like gm=0.7, got {text!r}")
    return dict(pairs)


def _warn_of_repeat(name: str, before: object, last: object) -> None:
    if before != last:
        message = f"{name} is given more than once. Took the last, {last}, and not {before}."
        print(f"imbsim: warning: {message}", file=sys.stderr)


class _Single(argparse.Action):
    """Keeps the last value, and says so."""

    given: object = None

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        if flag and self.given is not None:
            _warn_of_repeat(flag, self.given, values)
        self.given = values
        setattr(namespace, self.dest, values)


class _Switch(argparse.BooleanOptionalAction):
    given: str | None = None

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        _warn_of_repeat(self.option_strings[0], self.given or flag, flag)
        self.given = flag
        setattr(namespace, self.dest, flag == self.option_strings[0])


class _CommaList(argparse.Action):
    """Adds what is not yet listed."""

    def __call__(
        self, parser: object, namespace: object, values: object, flag: str | None = None
    ) -> None:
        before = getattr(namespace, self.dest)
        listed = [item.strip() for item in _items(before)] if before else []
        added = [item for item in _items(str(values)) if item.strip() not in listed]
        setattr(namespace, self.dest, ",".join(listed + added))


def _option(help: str, metavar: str | None = None, **settings: object) -> dict[str, Any]:
    return {"help": help, **({"metavar": metavar} if metavar else {}), **settings}


_OPTIONS = {
    "study": _option(
        "a TOML file, or a built-in study (see list)", "STUDY", nargs="?", default="default"
    ),
    "--replicates": _option(
        "datasets for each scenario, or repeats of a cross-validation", "N", type=_whole(1)
    ),
    "--seed": _option("the study's seed", "S", type=_whole(0)),
    "--scenario": _option(
        "only this scenario; repeatable", "NAME", action="append", dest="scenarios"
    ),
    "--metrics": _option("names (see list), or file.py:function", "A,B", action=_CommaList),
    "--engine": _option("our kernels, or the libraries", choices=("compiled", "sklearn")),
    "--workers": _option("default: one for each core", "N", type=_whole(1)),
    "--executor": _option(
        "default: auto", choices=("auto", "threads", "processes", "dask"), default="auto"
    ),
    "--scheduler": _option("join this Dask scheduler", "ADDRESS"),
    "--timeout": _option("fail an algorithm that takes longer on a dataset", "SECONDS", type=float),
    "--out": _option("store the rows here, and resume from them", "DIR"),
    "--keep-predictions": _option(
        "of the first N replicates, for the curves; default: 1 in compare, else 0",
        "N",
        type=_whole(0),
    ),
    "folder": _option("a stored run", "DIR"),
    "--replicate": _option("its number, from 0", "I", type=_whole(0), required=True),
    "--save": _option("write its dataset here", "FILE.npz"),
    "plug_in": _option("a DGP or an algorithm", "FILE.py:CLASS"),
    "--params": _option("its arguments, as in a study file", "'A = 1, B = 2'", default=""),
    "--data": _option("the paper's datasets, instead of downloading them", "DIR"),
    "data": _option("CSV, TSV, .data, ARFF, KEEL, Parquet or xlsx", "FILE", nargs="+"),
    "--study": _option("take the algorithms, metrics and seed from this study file", "FILE"),
    "--folds": _option("default: 10", "K", type=_whole(2), default=10),
    "--groups": _option("keep each group's rows on one side of every split", "COLUMN"),
    "--time": _option("dates or numbers: train on earlier rows only", "COLUMN"),
    "--goal": _option("tune for this, and recommend; such as 'cost(fn=20)'", "METRIC"),
    "--base": _option("the learner under the corrections, as module:Class; default: LR", "TYPE"),
    "--target": _option("a name, or a number from 1; default: the last column", "COLUMN"),
    "--positive": _option(
        "the class of interest; repeatable; default: the smallest", "LABEL", action="append"
    ),
    "--delimiter": _option("between fields; default: detected", "CHARACTER"),
    "--decimal": _option("the decimal mark; default: detected", "CHARACTER"),
    "--header": _option("whether a row names the columns", action=_Switch),
    "--encoding": _option("of the text; default: detected", "NAME"),
    "--sheet": _option("of a workbook", "NAME"),
    "--date-order": _option("how to read 01/02/2024; default: detected", choices=("dmy", "mdy")),
    "--missing": _option("one more marker of a missing value; repeatable", "TEXT", action="append"),
    "--categorical": _option("read it as categories; repeatable", "COLUMN", action="append"),
    "--drop": _option("leave it out; repeatable", "COLUMN", action="append"),
    "--keep": _option(
        "keep it though it looks like an identifier; repeatable", "COLUMN", action="append"
    ),
    "--test": _option("train on all of the data, and test on this file", "FILE"),
    "--save-model": _option("write the recommended model, for joblib.load; needs --goal", "FILE"),
    "--until": _option(
        "add replicates until every MCSE meets this; --replicates is then the cap",
        "METRIC=MCSE",
        type=_assignments,
        action="extend",
    ),
    "--min-replicates": _option("with --until; default: 100", "N", type=_whole(1)),
    "--vary": _option(
        "the DGP's parameter, and its range", "NAME=LOW:HIGH", type=_range, required=True
    ),
    "--precision": _option(
        "the interval's half-width; default: 1%% of the range", "SIZE", type=float
    ),
    "--baseline": _option("give paired verdicts against this algorithm", "NAME"),
    "--margin": _option(
        "differences this small count as equivalent",
        "[METRIC=]SIZE",
        type=_assignments,
        action="extend",
    ),
    "--statistic": _option("what the tables show", choices=("mean", "median", "sd")),
    "--layout": _option(
        "a table for each scenario (long, the default) or metric (wide)", choices=("long", "wide")
    ),
    "--figures": _option(
        "their file format; default: svg", choices=("svg", "pdf", "png"), default="svg"
    ),
    "--format": _option(
        "default: markdown", choices=("markdown", "csv", "json", "latex"), default="markdown"
    ),
    "--quiet": _option("no progress on standard error", action="store_true"),
}

_COMPUTING = (
    *("--replicates", "--seed", "--scenario", "--metrics", "--engine"),
    *("--workers", "--executor", "--scheduler", "--timeout", "--out", "--keep-predictions"),
)
_READING = (
    *("--target", "--positive", "--delimiter", "--decimal", "--header", "--encoding"),
    *("--sheet", "--date-order", "--missing", "--categorical", "--drop", "--keep"),
    *("--groups", "--time", "--test"),
)
_SHOWING = ("--baseline", "--margin", "--statistic", "--layout", "--format", "--quiet")


class _Command(NamedTuple):
    summary: str
    options: tuple[str, ...]
    own: Mapping[str, Mapping[str, object]] = {}
    """The settings of the options that mean something else in this command."""


_COMMANDS = {
    "run": _Command(
        "run a study (the default command)",
        ("study", "--data", *_COMPUTING, "--until", "--min-replicates", *_SHOWING),
    ),
    "compare": _Command(
        "cross-validate the algorithms on your own data",
        (
            *("data", *_READING, "--folds", "--goal", "--base", "--study", "--save-model"),
            *_COMPUTING,
            *_SHOWING,
        ),
    ),
    "solve": _Command(
        "find the value of a DGP's parameter at which a metric reaches a target",
        (
            *("study", "--vary", "--target", "--baseline", "--statistic", "--precision"),
            *("--replicates", "--seed", "--scenario", "--workers", "--executor"),
            *("--format", "--quiet"),
        ),
        {
            "--target": _option("what to reach", "METRIC=VALUE", type=_target, required=True),
            "--baseline": _option("the target is the paired difference from this one", "NAME"),
            "--statistic": _option("what is to reach the target"),
            "--replicates": _option("the most datasets for each search", "N"),
        },
    ),
    "report": _Command(
        "print a stored run's tables, and write its report.html",
        ("folder", "--scenario", "--metrics", "--figures", *_SHOWING),
    ),
    "replay": _Command(
        "rerun one stored replicate, with tracebacks",
        ("folder", "--scenario", "--replicate", "--save", "--format", "--quiet"),
    ),
    "check": _Command("test a DGP or an algorithm against its contract", ("plug_in", "--params")),
    "list": _Command("show the studies, DGPs, algorithms and metrics", ()),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"imbsim: error: {message}\nSee: {self.prog} --help\n")


def _add_options(parser: argparse.ArgumentParser, names: Sequence[str], command: str) -> None:
    own = _COMMANDS[command].own
    for name in names:
        settings: dict[str, Any] = {"action": _Single, **_OPTIONS[name], **own.get(name, {})}
        parser.add_argument(name, **settings)


def _overview() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:9}{command.summary}" for name, command in _COMMANDS.items())
    parser = _Parser(
        "imbsim",
        "imbsim [COMMAND] [options]",
        "Which correction for class imbalance helps, by how much, and at what cost?\n\n"
        f"commands, each with its own --help:\n{commands}\n\n"
        "With no command, imbsim runs the default study, with the options below.",
        "exit status: 0 done; 1 an algorithm or DGP always failed; 2 bad input; 130 interrupted",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"imbsim {__version__}")
    _add_options(parser, _COMMANDS["run"].options[1:], "run")
    parser.set_defaults(command="run", study="default")
    return parser


def _command_position(given: list[str]) -> int | None:
    """The first word that is neither an option nor an option's value."""
    for position, (before, word) in enumerate(pairwise(["", *given])):
        if before in _OPTIONS and before.startswith("-"):
            is_value = "metavar" in _OPTIONS[before] or "choices" in _OPTIONS[before]
        else:
            is_value = before.startswith("-") and "=" not in before and word not in _COMMANDS
        if not (is_value or word.startswith("-")):
            return position
    return None


def parse(given: list[str]) -> argparse.Namespace:
    parser, position, name = _overview(), _command_position(given), "run"
    if position is not None:
        name, given = given[position], given[:position] + given[position + 1 :]
        if name not in _COMMANDS:
            parser.error(f"{unknown('command', name, _COMMANDS)} To run a study: imbsim run {name}")
        parser = _Parser(f"imbsim {name}", description=_COMMANDS[name].summary, allow_abbrev=False)
        _add_options(parser, _COMMANDS[name].options, name)
        parser.set_defaults(command=name)
    arguments, extra = parser.parse_known_intermixed_args(given)
    if extra:
        near = difflib.get_close_matches(extra[0].partition("=")[0], _COMMANDS[name].options, n=1)
        hint = f" Did you mean {near[0]}?" if near and near[0].startswith("-") else ""
        parser.error(f"{name} does not take {' '.join(extra)}.{hint}")
    for by_metric in ("until", "margin"):
        if pairs := vars(arguments).get(by_metric):
            last = dict(pairs)
            for metric, value in pairs:
                _warn_of_repeat(f"--{by_metric} {metric}".strip(), value, last[metric])
            setattr(arguments, by_metric, last)
    if "" in (vars(arguments).get("until") or ()):
        parser.error("--until needs a metric, as in --until gm=0.002.")
    return arguments
