"""Keeping code that uses a process-wide random generator reproducible under threads."""

import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import numpy as np

from simulation_infrastructure.planning.containers import PLAIN, leaves
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.planning.svm_generator import svm_fits_so_far
from simulation_infrastructure.protocols import is_built_in

Result = TypeVar("Result")

# Known users of an SVM queue before their call, so that the wait is not timed as fitting.
_SVM_QUEUE = threading.Lock()


class Guard:
    """Watches each call of code that is not ours for draws from NumPy's and Python's generators.

    A call that drew is repeated alone, with both seeded, and so are that code's later calls.
    No recipe stands for a user's functions.
    """

    def __init__(self, recipe: Recipe | None) -> None:
        self.is_watched = recipe is None or not all(map(_is_known_to_use_none, recipe.walk()))
        self.is_needed: bool | None = None if self.is_watched else False
        self.fits_an_svm = False

    @property
    def takes_turns(self) -> bool:
        return self.is_needed or self.fits_an_svm

    def call(self, seed: int, work: Callable[[], Result]) -> Result:
        return self.call_each([(seed, work)])[0]

    def call_each(self, calls: Sequence[tuple[int, Callable[[], Result]]]) -> list[Result]:
        """Each with its seed, under one watch, which would add a few percent to each small fit."""
        if not self.is_watched:
            return [work() for _, work in calls]
        if self.is_needed or _has_unwatched_generator():
            with _TURNS.alone():
                self.is_needed = True
                return [self._seeded(*call) for call in calls]
        with _SVM_QUEUE if self.fits_an_svm else nullcontext(), _TURNS.together() as company:
            fits = svm_fits_so_far()
            try:
                results = [work() for _, work in calls]
                if not company.is_disturbed():
                    return results
            except Exception:
                if not company.is_disturbed():
                    raise
            finally:
                if svm_fits_so_far() > fits:
                    self.fits_an_svm = True
            company.suspects.append(self)
        with _TURNS.alone():
            try:
                return [self._seeded(*call) for call in calls]
            finally:
                company.question(self)

    def _seeded(self, seed: int, work: Callable[[], Result]) -> Result:
        while True:
            np.random.seed(seed)
            random.seed(seed)
            before = _Snapshot()
            try:
                result = work()
            finally:
                if before.saw_a_draw():
                    self.is_needed = True
            # An import drew numbers that later calls will not, so this one is repeated.
            if not before.saw_an_import_draw():
                return result


@contextmanager
def global_state_kept() -> Iterator[None]:
    before = _Snapshot()
    try:
        yield
    finally:
        before.restore()


class _Snapshot:
    """The global generators at one moment."""

    def __init__(self) -> None:
        self.modules = len(sys.modules)
        self._numpy_state = np.random.get_state()
        _, keys, *position = self._numpy_state
        self.numpy = np.asarray(keys).tobytes(), position
        self.python = random.getstate()

    def restore(self) -> None:
        np.random.set_state(self._numpy_state)
        random.setstate(self.python)

    def saw_a_draw(self, until: "_Snapshot | None" = None) -> bool:
        now = until or _Snapshot()
        return now.numpy != self.numpy or (
            now.python != self.python and now.modules == self.modules
        )

    def saw_an_import_draw(self) -> bool:
        """Importing some libraries, scikit-learn among them, draws from Python's generator."""
        return len(sys.modules) != self.modules and _Snapshot().python != self.python


class _Company:
    """Calls that overlap. After a draw, each is a suspect until it has been repeated alone."""

    def __init__(self, before: _Snapshot) -> None:
        self.suspects: list[Guard] = []
        self._before = before
        self._is_explained = False

    def is_disturbed(self) -> bool:
        if _has_unwatched_generator() or self._before.saw_an_import_draw():
            self._is_explained = True
            return True
        return self._before.saw_a_draw()

    def question(self, suspect: Guard) -> None:
        self.suspects.remove(suspect)
        self._is_explained |= bool(suspect.is_needed)
        if not self.suspects and not self._is_explained:
            _TURNS.stray_draws += 1


class _Turns:
    """Many calls together or one alone. The last to leave puts the generators back."""

    def __init__(self) -> None:
        self.stray_draws = 0
        self._gate, self._changed = threading.Lock(), threading.Condition()
        self._inside = 0
        self._may_have_drawn = False

    @contextmanager
    def together(self) -> Iterator[_Company]:
        with self._gate, self._changed:
            self._enter()
        try:
            yield self._company
        except BaseException:
            self._may_have_drawn = True
            raise
        finally:
            self._leave()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._gate:
            with self._changed:
                self._changed.wait_for(lambda: not self._inside)
                self._enter()
                self._may_have_drawn = True
            try:
                yield
            finally:
                self._leave()

    def at_rest(self) -> _Snapshot:
        """The generators without what the running calls have done to them."""
        with self._changed:
            return self._before if self._inside else _Snapshot()

    def _enter(self) -> None:
        if not self._inside:
            self._before, self._may_have_drawn = _Snapshot(), False
            self._company = _Company(self._before)
        self._inside += 1

    def _leave(self) -> None:
        with self._changed:
            self._inside -= 1
            if not self._inside:
                # Restoring after every call would add a hundredth to the fit of a small tree.
                if self._may_have_drawn or self._company.suspects:
                    self._before.restore()
                self._changed.notify_all()


_TURNS = _Turns()


class Watch:
    """Notices draws that no guard has seeded, from the moment it is made."""

    def __init__(self) -> None:
        self._before, self._stray_draws = _TURNS.at_rest(), _TURNS.stray_draws

    def saw_a_draw(self) -> bool:
        return _TURNS.stray_draws != self._stray_draws or self._before.saw_a_draw(_TURNS.at_rest())


def _has_unwatched_generator() -> bool:
    """PyTorch has one for the whole process, which any watched call might seed."""
    return "torch" in sys.modules


def _is_known_to_use_none(recipe: Recipe) -> bool:
    has_foreign_code = any(
        type(leaf) not in PLAIN
        and not isinstance(leaf, Recipe)
        and (callable(leaf) or is_user_module(sys.modules.get(type(leaf).__module__)))
        for leaf in leaves(recipe.params)
    )
    return is_built_in(recipe.kind) and not has_foreign_code
