"""Arguments that show in a DGP's description and state only where they are used.

Stored runs hold both, so an argument that joins a DGP must change neither at its default.
"""

from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def forget_unused(dgp: object, *names: str) -> None:
    """Leave those at their default to the class's attribute."""
    for name in names:
        if getattr(dgp, name) == getattr(type(dgp), name):
            vars(dgp).pop(name, None)


def described(dgp: "DataclassInstance", without: Collection[str] = ()) -> str:
    """A dataclass's repr. A field with repr=False shows where it is not at its default."""
    shown = [f.name for f in fields(dgp) if f.repr or getattr(dgp, f.name) != f.default]
    listed = ", ".join(f"{name}={getattr(dgp, name)!r}" for name in shown if name not in without)
    return f"{type(dgp).__qualname__}({listed})"
