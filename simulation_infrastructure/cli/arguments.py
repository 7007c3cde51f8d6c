"""Parsing the command line: the commands, their options, and the values of the options."""

import argparse
import difflib
import re
import sys
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from simulation_infrastructure.common.errors import unknown
from simulation_infrastructure.common.version import __version__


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
    """Parse text such as gm=0.002,cost(fn=5)=0.01. A number alone gets an empty name."""
    pairs = [part.rpartition("=") for part in _items(text)]
    try:
        return [(name.strip(), float(value)) for name, _, value in pairs]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like gm=0.002, got {text!r}") from None


def stopping_targets(text: str) -> list[tuple[str, float]]:
    """Parse the value of --until. The word "decided" becomes the pair ("decided", 0)."""
    return assignments(",".join(f"{t}=0" if t.strip() == "decided" else t for t in _items(text)))


def named_range(text: str) -> dict[str, tuple[float, ...]]:
    """Parse text such as n_train_samples=100:2000. An end written as an integer stays one."""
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
        raise argparse.ArgumentTypeError(
            f"must be one metric and its target, like gm=0.7, got {text!r}"
        )
    return dict(pairs)


def warn_of_repeat(name: str, before: object, last: object) -> None:
    if before != last:
        message = f"{name} is given more than once. imbsim uses the last, {last}, and not {before}."
        print(f"imbsim: warning: {message}", file=sys.stderr)


class Single(argparse.Action):
    """If the option is repeated, keeps the last value and warns."""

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
    """If the option is repeated, adds the items that are not yet in the list."""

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
        "a study file (TOML), or a built-in study, which imbsim list shows",
        "STUDY",
        nargs="?",
        default="default",
    ),
    "--replicates": _option("how many datasets to draw for each scenario", "N", type=whole(1)),
    "--seed": _option("the seed of all the random numbers", "S", type=whole(0)),
    "--scenario": _option(
        "use only this scenario; repeatable", "NAME", action="append", dest="scenarios"
    ),
    "--metrics": _option(
        "the metrics: names that imbsim list shows, or file.py:function", "A,B", action=CommaList
    ),
    "--engine": _option(
        "whose code fits the built-in methods: imbsim's (compiled, the default) or scikit-learn's",
        choices=("compiled", "sklearn"),
    ),
    "--workers": _option(
        "how many workers run at once; default: one for each core", "N", type=whole(1)
    ),
    "--executor": _option(
        "the kind of worker; default: auto",
        choices=("auto", "threads", "processes", "dask"),
        default="auto",
    ),
    "--scheduler": _option("run on the Dask cluster that has this scheduler", "ADDRESS"),
    "--timeout": _option(
        "count a fit as failed if one algorithm takes longer than this on one dataset",
        "SECONDS",
        type=float,
    ),
    "--out": _option("store the run in this folder, or resume the run that is there", "DIR"),
    "--keep-predictions": _option(
        "keep the predictions of the first N replicates, for the report's curves; default: 1 in "
        "compare, and 0 in run",
        "N",
        type=whole(0),
    ),
    "folder": _option("the folder of a stored run", "DIR"),
    "--replicate": _option(
        "the replicate's number, counted from 0", "I", type=whole(0), required=True
    ),
    "--save": _option("write the replicate's dataset to this file", "FILE.npz"),
    "plug_in": _option("the class of your DGP or algorithm", "FILE.py:CLASS"),
    "--params": _option(
        "the class's arguments, written as in a study file", "'A = 1, B = 2'", default=""
    ),
    "--data": _option(
        "read the paper's datasets from this folder, and do not download them", "DIR"
    ),
    "data": _option(
        "your table (CSV, TSV, .data, ARFF, KEEL, Parquet or xlsx), or a folder of tables",
        "FILE",
        nargs="+",
    ),
    "--study": _option("take the algorithms and settings from this study file", "FILE"),
    "--folds": _option(
        "the number of folds of the cross-validation; default: 10", "K", type=whole(2)
    ),
    "--groups": _option(
        "rows with the same value in this column stay on the same side of every split", "COLUMN"
    ),
    "--time": _option(
        "train on earlier rows only, by the dates or numbers in this column", "COLUMN"
    ),
    "--gap": _option(
        "with --time, do not train on rows less than N before a test period; for dates, N is "
        "in days",
        "N",
        type=float,
    ),
    "--sample-weight": _option("the column that says how many cases each row stands for", "COLUMN"),
    "--goal": _option(
        "the metric to tune for and to recommend an algorithm by, such as 'cost(fn=20)'", "METRIC"
    ),
    "--base": _option(
        "the learners under the corrections, as in LR,Boosting(max_depth=3) or module:Class; "
        "default: LR",
        "TYPE",
    ),
    "--target": _option(
        "the column to predict: its name, or its number from 1; default: the last column", "COLUMN"
    ),
    "--positive": _option(
        "the class of interest; repeatable; default: the smallest class", "LABEL", action="append"
    ),
    "--multiclass": _option(
        "keep all the classes apart, in place of one class against the rest", action=Switch
    ),
    "--costs": _option(
        "a cost matrix for the metric cost: its rows are true classes, and its columns are "
        "decisions",
        "FILE",
    ),
    "--delimiter": _option("the character between fields; default: detected", "CHARACTER"),
    "--decimal": _option("the decimal mark; default: detected", "CHARACTER"),
    "--header": _option("whether the file has a row of column names", action=Switch),
    "--encoding": _option("the file's text encoding; default: detected", "NAME"),
    "--sheet": _option("the sheet to read from a workbook", "NAME"),
    "--date-order": _option("how to read 01/02/2024; default: detected", choices=("dmy", "mdy")),
    "--date-format": _option(
        "how a column's dates are written, as in when=%%d%%m%%Y; repeatable",
        "COLUMN=FORMAT",
        action="append",
    ),
    "--missing": _option(
        "read this text as a missing value too; repeatable", "[COLUMN=]TEXT", action="append"
    ),
    "--impute": _option(
        "median (the default) fills in missing numbers; indicator also adds a 0/1 column that "
        "marks them",
        choices=("median", "indicator"),
    ),
    "--categorical": _option(
        "read this column as categories; repeatable", "COLUMN", action="append"
    ),
    "--drop": _option("leave this column out; repeatable", "COLUMN", action="append"),
    "--keep": _option(
        "keep this column though it looks like an identifier; repeatable", "COLUMN", action="append"
    ),
    "--test": _option("train on all of the data, and test on this file", "FILE"),
    "--save-model": _option("write the recommended model, for joblib.load; needs --goal", "FILE"),
    "--until": _option(
        "add replicates until the metric's Monte Carlo standard error (MCSE) is this small, or "
        "until the verdicts against the baseline are decided; --replicates is then the most to run",
        "METRIC=MCSE|decided",
        type=stopping_targets,
        action="extend",
    ),
    "--min-replicates": _option(
        "with --until, the fewest replicates to run; default: 100, or 25 with --until decided",
        "N",
        type=whole(1),
    ),
    "--test-on": _option(
        "score on drawn test rows (the default), or on the population, which has far less noise",
        choices=("rows", "population"),
    ),
    "--points": _option(
        "with --test-on population, how many points stand for the population; default: 2048",
        "N",
        type=whole(1),
    ),
    "--vary": _option(
        "the DGP's parameter to vary, and the range to search",
        "NAME=LOW:HIGH",
        type=named_range,
        required=True,
    ),
    "--precision": _option(
        "the half-width wanted for the answer's interval; default: 1%% of the range",
        "SIZE",
        type=float,
    ),
    "--baseline": _option(
        "compare every algorithm with this one, and give verdicts; 'uncorrected' compares each "
        "correction with its own learner",
        "NAME",
    ),
    "--intervals": _option(
        "how to compute the intervals; default: none for a folder, halves for a cross-validation "
        "of LR or Firth without --time, and otherwise bootstrap",
        choices=("halves", "bootstrap", "none"),
    ),
    "--by": _option(
        "show the recommended algorithm's results for each value of this column", "COLUMN"
    ),
    "--margin": _option(
        "with a baseline, differences this small count as equivalent",
        "[METRIC=]SIZE",
        type=assignments,
        action="extend",
    ),
    "--statistic": _option(
        "the statistic over the replicates that the tables show", choices=("mean", "median", "sd")
    ),
    "--layout": _option(
        "one table for each scenario (long, the default), or for each metric (wide)",
        choices=("long", "wide"),
    ),
    "--figures": _option(
        "the figures' file format; default: svg", choices=("svg", "pdf", "png"), default="svg"
    ),
    "--format": _option(
        "the format of the printed results; default: markdown",
        choices=("markdown", "csv", "json", "latex"),
        default="markdown",
    ),
    "--quiet": _option("do not show progress", action="store_true"),
}

_STUDY = ("--replicates", "--seed", "--scenario", "--metrics", "--engine")
_STOPPING = ("--until", "--min-replicates")
_SCORING = ("--test-on", "--points")
_SHOWING = ("--baseline", "--margin", "--statistic", "--layout")
_PRINTING = ("--format", "--quiet")
_COMPUTING = ("--workers", "--executor", "--scheduler", "--timeout")
_STORING = ("--out", "--keep-predictions")


class _Command(NamedTuple):
    summary: str
    sections: Mapping[str, tuple[str, ...]]
    """The options under each heading of its help."""
    own: Mapping[str, Mapping[str, object]] = {}
    """The settings of the options that mean something else in this command."""
    example: str = ""

    @property
    def options(self) -> list[str]:
        return [name for names in self.sections.values() for name in names]

    def settings(self, name: str) -> dict[str, Any]:
        return {"action": Single, **_OPTIONS[name], **self.own.get(name, {})}


_COMMANDS = {
    "run": _Command(
        "run a study (the default command)",
        {
            "the study": ("study", *_STUDY, "--data"),
            "a precise answer sooner": (*_STOPPING, *_SCORING),
            "tables and verdicts": _SHOWING,
            "output": (*_PRINTING, *_STORING),
            "where it runs": _COMPUTING,
        },
        example="imbsim run study.toml --baseline LR --until decided --out results",
    ),
    "compare": _Command(
        "cross-validate the algorithms on your own data",
        {
            "your data": (
                "data",
                "--target",
                "--positive",
                "--multiclass",
                "--drop",
                "--keep",
                "--categorical",
                "--sample-weight",
            ),
            "the decision": ("--goal", "--costs", "--base", "--save-model"),
            "splitting the rows": ("--folds", "--groups", "--time", "--gap", "--test"),
            "reading the file": (
                *("--delimiter", "--decimal", "--header", "--encoding"),
                *("--sheet", "--date-order", "--date-format", "--missing", "--impute"),
            ),
            "the study": ("--study", *_STUDY, *_STOPPING),
            "tables and verdicts": (*_SHOWING, "--intervals", "--by"),
            "output": (*_PRINTING, *_STORING),
            "where it runs": _COMPUTING,
        },
        {
            "--replicates": _option("how many times to repeat the cross-validation; default: 1"),
            "--scenario": _option("use only the table of this name; repeatable"),
            "--statistic": _option("show the mean or the median over the repeats"),
            # These are accepted only so that compare can say why they do not apply.
            **dict.fromkeys(_STOPPING, _option(argparse.SUPPRESS)),
        },
        'imbsim compare claims.csv --target fraud --goal "cost(fn=20)" --out results',
    ),
    "solve": _Command(
        "find the value of a DGP's parameter at which a metric reaches a target",
        {
            "the question": ("study", "--vary", "--target", "--baseline", "--statistic"),
            "the search": ("--precision", "--replicates", "--seed", "--scenario", *_SCORING),
            "output": _PRINTING,
            "where it runs": ("--workers", "--executor"),
        },
        {
            "--target": _option(
                "the metric, and the value that it should reach",
                "METRIC=VALUE",
                type=metric_target,
                required=True,
            ),
            "--baseline": _option("apply the target to the paired difference from this algorithm"),
            "--statistic": _option("the statistic that should reach the target; default: mean"),
            "--replicates": _option("the most datasets to draw in each search"),
        },
        "imbsim solve study.toml --vary n_train_samples=100:2000 --target auc=0.84",
    ),
    "report": _Command(
        "print a stored run's tables, and write its report.html",
        {
            "what to show": ("folder", "--scenario", "--metrics"),
            "tables and verdicts": _SHOWING,
            "output": ("--figures", *_PRINTING),
        },
        {
            "--metrics": _option(
                "the metrics to show: any that the run measured, or that follow from its confusion "
                "counts"
            )
        },
        "imbsim report results --baseline LR",
    ),
    "replay": _Command(
        "rerun one stored replicate, with tracebacks",
        {
            "the replicate": ("folder", "--scenario", "--replicate"),
            "output": ("--save", *_PRINTING),
        },
        {"--scenario": _option("the replicate's scenario")},
    ),
    "check": _Command(
        "test whether your DGP or algorithm works as imbsim requires",
        {"the plug-in": ("plug_in", "--params")},
    ),
    "list": _Command("show the studies, DGPs, algorithms and metrics", {}),
}


_ARITY = {None: "{}", "?": "[{}]", "+": "{}..."}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"imbsim: error: {message}\nSee: {self.prog} --help\n")


def _add_options(parser: argparse.ArgumentParser, command: _Command, without: str = "") -> None:
    for heading, names in command.sections.items():
        section = parser.add_argument_group(heading)
        for name in names:
            if name != without:
                section.add_argument(name, **command.settings(name))


def _usage(name: str) -> str:
    """The usage line. It shows only the required options, as the sections list the others."""
    command, words = _COMMANDS[name], ["imbsim", name]
    for key in command.options:
        settings = command.settings(key)
        if not key.startswith("-"):
            words.append(_ARITY[settings.get("nargs")].format(settings["metavar"]))
        elif settings.get("required"):
            words += [key, settings["metavar"]]
    return " ".join(words + ["[options]"] * bool(command.options))


def _description(command: _Command) -> str:
    return command.summary + f"\n\nexample:\n  {command.example}" * bool(command.example)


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
    _add_options(parser, _COMMANDS["run"], without="study")
    parser.set_defaults(command="run", study="default")
    return parser


def _command_position(given: list[str]) -> int | None:
    """The position of the first word that is neither an option nor an option's value."""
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
        parser = _Parser(
            f"imbsim {name}",
            _usage(name),
            _description(_COMMANDS[name]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        _add_options(parser, _COMMANDS[name])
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
                warn_of_repeat(f"--{by_metric} {metric}".strip(), value, last[metric])
            setattr(arguments, by_metric, last)
    if name == "run" and "" in (arguments.until or ()):
        parser.error("--until needs a metric, as in --until gm=0.002.")
    if vars(arguments).get("until") == {"decided": 0}:
        arguments.until = "decided"
    return arguments
