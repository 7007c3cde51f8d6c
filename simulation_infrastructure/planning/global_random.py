"""Keeping code that uses a process-wide random generator reproducible under threads.

NumPy and Python each have such a generator, whose state shows whether a call drew from it.
liblinear and libsvm keep theirs in C. Each of their fits seeds it, so no two fits may overlap.
"""

import inspect
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from simulation_infrastructure.planning.containers import PLAIN, leaves
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.protocols import is_built_in

Result = TypeVar("Result")

# The ids that sys.monitoring does not reserve for debuggers, profilers and the like.
_MONITORING_IDS = (3, 4)


class Guard:
    """Watches each call of a model or DGP that is not built in for use of a global generator.

    A call that drew from NumPy's or Python's generator is repeated alone, with both seeded, and
    later calls run alone too. Calls that fit an SVM wait only for each other.
    For a user's function, such as a metric, `recipe` is None.
    """

    def __init__(self, recipe: Recipe | None) -> None:
        self.is_watched = recipe is None or not all(
            map(_is_known_to_use_no_global_generator, recipe.walk())
        )
        self.is_needed: bool | None = None if self.is_watched else False
        self.fits_an_svm = False

    @property
    def takes_turns(self) -> bool:
        return self.is_needed or self.fits_an_svm

    def call(self, seed: int, work: Callable[[], Result]) -> Result:
        return self.call_each([(seed, work)])[0]

    def call_each(self, calls: Sequence[tuple[int, Callable[[], Result]]]) -> list[Result]:
        """Make the calls under one watch. A watch for each would slow small fits a few percent."""
        if not self.is_watched:
            return [work() for _, work in calls]
        if self.is_needed or _has_unwatched_generator():
            return self._call_alone(calls)
        with _TURNS.together() as overlap, _SVM_FITS.made_by(self):
            try:
                results = [work() for _, work in calls]
                if not overlap.is_disturbed():
                    return results
            except Exception:
                if not overlap.is_disturbed():
                    raise
            overlap.to_repeat.append(self)
        try:
            return self._call_alone(calls)
        finally:
            overlap.note_repeated(self)

    def _call_alone(self, calls: Sequence[tuple[int, Callable[[], Result]]]) -> list[Result]:
        with _TURNS.alone(), _SVM_FITS.made_by(self):
            _SVM_FITS.start_monitoring()
            if _has_unwatched_generator():
                self.is_needed = True
            return [self._seeded(*call) for call in calls]

    def _seeded(self, seed: int, work: Callable[[], Result]) -> Result:
        while True:
            np.random.seed(seed)
            random.seed(seed)
            before = Snapshot()
            try:
                result = work()
            finally:
                if before.saw_a_draw():
                    self.is_needed = True
            # An import drew numbers that later calls will not draw, so this call is repeated.
            if not before.saw_an_import_draw():
                return result


@contextmanager
def global_state_kept() -> Iterator[None]:
    before = Snapshot()
    try:
        yield
    finally:
        before.restore()


class Snapshot:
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

    def saw_a_draw(self, until: "Snapshot | None" = None) -> bool:
        now = until or Snapshot()
        return now.numpy != self.numpy or (
            now.python != self.python and now.modules == self.modules
        )

    def saw_an_import_draw(self) -> bool:
        """Importing some libraries, scikit-learn among them, draws from Python's generator."""
        return len(sys.modules) != self.modules and Snapshot().python != self.python


class _Overlap:
    """Calls that run at the same time.

    If any of them drew from a global generator, each is repeated alone to find out which.
    """

    def __init__(self, before: Snapshot) -> None:
        self.to_repeat: list[Guard] = []
        self._before, self._lock = before, threading.Lock()
        self._is_explained = False

    def is_disturbed(self) -> bool:
        if _has_unwatched_generator() or self._before.saw_an_import_draw():
            self._is_explained = True
            return True
        return self._before.saw_a_draw()

    def note_repeated(self, guard: Guard) -> None:
        with self._lock:
            self.to_repeat.remove(guard)
            self._is_explained |= bool(guard.is_needed)
            if not self.to_repeat and not self._is_explained:
                _TURNS.stray_draws += 1


class _Turns:
    """Lets many calls run together, or one alone. The last to leave restores the generators."""

    def __init__(self) -> None:
        self.stray_draws = 0
        self._gate, self._changed = threading.Lock(), threading.Condition()
        self._inside = 0
        self._may_have_drawn = False

    @contextmanager
    def together(self) -> Iterator[_Overlap]:
        with self._gate, self._changed:
            self._enter()
        try:
            yield self._overlap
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

    def at_rest(self) -> Snapshot:
        """The state that the global generators had before the running calls drew from them."""
        with self._changed:
            return self._before if self._inside else Snapshot()

    def _enter(self) -> None:
        if not self._inside:
            self._before, self._may_have_drawn = Snapshot(), False
            self._overlap = _Overlap(self._before)
        self._inside += 1

    def _leave(self) -> None:
        with self._changed:
            self._inside -= 1
            if not self._inside:
                # Restoring after every call would add 1% to the time of fitting a small tree.
                if self._may_have_drawn or self._overlap.to_repeat:
                    self._before.restore()
                self._changed.notify_all()


class _SvmFits:
    """Makes a call wait for its turn when it starts a fit of liblinear or libsvm.

    Python's sys.monitoring reports the start of scikit-learn's `fit` methods, however deep in a
    user's code they are called, and slows no other function. Python 3.11 does not have it.
    """

    def __init__(self) -> None:
        self._is_monitoring = False
        self._turn, self._this_thread = threading.RLock(), threading.local()

    @property
    def may_go_unseen(self) -> bool:
        return not self._is_monitoring and "sklearn.svm" in sys.modules

    def start_monitoring(self) -> None:
        """Start watching for SVM fits.

        Call this while no other call runs, so that every call that may have missed a fit is
        repeated.
        """
        if sys.version_info >= (3, 12) and self.may_go_unseen:
            monitoring, start = sys.monitoring, sys.monitoring.events.PY_START
            for tool in [i for i in _MONITORING_IDS if monitoring.get_tool(i) is None][:1]:
                monitoring.use_tool_id(tool, "imbsim")
                monitoring.register_callback(tool, start, self._on_fit)
                for kind in _svm_classes():
                    monitoring.set_local_events(tool, inspect.unwrap(kind.fit).__code__, start)
                self._is_monitoring = True

    @contextmanager
    def made_by(self, guard: Guard) -> Iterator[None]:
        """Make the call. If it starts an SVM fit, it keeps its turn until the call ends."""
        outer_call = getattr(self._this_thread, "call", None)
        with ExitStack() as held:
            if guard.fits_an_svm:  # Wait now, so that the wait is not timed as part of a fit.
                held.enter_context(self._turn)
            held.callback(setattr, self._this_thread, "call", outer_call)
            self._this_thread.call = guard, held
            yield

    def _on_fit(self, *_: object) -> None:
        if not is_svm_fit(sys._getframe(1)):
            return
        if call := getattr(self._this_thread, "call", None):
            guard, held = call
            guard.fits_an_svm = True
            held.enter_context(self._turn)
        else:
            _TURNS.stray_draws += 1


def _svm_classes() -> tuple[Any, ...]:
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

    on_liblinear = LinearSVC, LinearSVR, LogisticRegression, LogisticRegressionCV
    return (*on_liblinear, SVC, SVR, NuSVC, NuSVR, OneClassSVM)


def is_svm_fit(frame: FrameType) -> bool:
    """Whether the frame is the `fit` of a scikit-learn model that runs liblinear or libsvm."""
    if frame.f_code.co_name != "fit" or "sklearn.svm" not in sys.modules:
        return False
    model = frame.f_locals.get("self")
    solver = getattr(model, "solver", "liblinear") if isinstance(model, _svm_classes()) else None
    return solver == "liblinear"


_TURNS, _SVM_FITS = _Turns(), _SvmFits()


class Watch:
    """Notices draws that no guard has seeded, from the moment it is made."""

    def __init__(self) -> None:
        self._before, self._stray_draws = _TURNS.at_rest(), _TURNS.stray_draws

    def saw_a_draw(self) -> bool:
        return _TURNS.stray_draws != self._stray_draws or self._before.saw_a_draw(_TURNS.at_rest())


def _has_unwatched_generator() -> bool:
    """Whether a call could use a global generator without a guard noticing, as with PyTorch's."""
    return "torch" in sys.modules or _SVM_FITS.may_go_unseen


def _is_known_to_use_no_global_generator(recipe: Recipe) -> bool:
    has_foreign_code = any(
        type(leaf) not in PLAIN
        and not isinstance(leaf, Recipe)
        and (callable(leaf) or is_user_module(sys.modules.get(type(leaf).__module__)))
        for leaf in leaves(recipe.params)
    )
    return is_built_in(recipe.kind) and not has_foreign_code
