"""Hiding a DGP's newer arguments while they are at their defaults.

A stored run holds the DGP's description and attributes. A new argument that is left at its default
must change neither, or the run would not resume.
"""

from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def forget_unused(dgp: object, *names: str) -> None:
    """Delete each named attribute that is at its default, so that the class supplies the value."""
    for name in names:
        if getattr(dgp, name) == getattr(type(dgp), name):
            vars(dgp).pop(name, None)


def described(dgp: "DataclassInstance", without: Collection[str] = ()) -> str:
    """Return a dataclass's repr. A field with repr=False shows only if not at its default."""
    shown = [f.name for f in fields(dgp) if f.repr or getattr(dgp, f.name) != f.default]
    listed = ", ".join(f"{name}={getattr(dgp, name)!r}" for name in shown if name not in without)
    return f"{type(dgp).__qualname__}({listed})"
