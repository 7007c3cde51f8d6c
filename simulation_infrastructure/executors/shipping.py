"""Sending a plan to another process with the user's code inside it, and running it there."""

import pickle
import sys
import uuid
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from weakref import WeakKeyDictionary

import cloudpickle

from simulation_infrastructure.common.errors import InputError, command_line, option
from simulation_infrastructure.executors.conditions import (
    BLAS_CAP,
    sklearn_settings,
    worker_conditions,
)
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.protocols import Params
from simulation_infrastructure.records.rows import Block
from simulation_infrastructure.replicates.attempts import Board
from simulation_infrastructure.replicates.block import Task, run_block


class Packer:
    """Pickles each of a run's plans once, with the user's code and scikit-learn's settings."""

    def __init__(self) -> None:
        self.run_id = uuid.uuid4().hex
        self._packed: WeakKeyDictionary[Plan, bytes] = WeakKeyDictionary()
        self._settings = sklearn_settings()
        self._user_modules = user_modules()

    def pack(self, plan: Plan) -> bytes:
        if plan not in self._packed:
            try:
                self._packed[plan] = dumps_with_code((plan, self._settings), self._user_modules)
            except Exception as error:
                raise InputError(
                    f"scenario {plan.name!r} cannot be sent to another process: {error}. "
                    "Create the object that cannot be sent inside fit or sample, or use "
                    f"{option('executor', 'threads')} without a timeout."
                ) from error
        return self._packed[plan]


def user_modules() -> list[ModuleType]:
    """Return the user's modules, whose code must be sent. cloudpickle would send only names."""
    registered = cloudpickle.list_registry_pickle_by_value()
    return [
        module
        for name, module in list(sys.modules.items())
        if module is not None and is_user_module(module)
        if module.__name__ == name and name not in registered
    ]


def dumps_with_code(value: object, modules: list[ModuleType]) -> bytes:
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@lru_cache(maxsize=4)
def _unpack(packed: bytes) -> tuple[Plan, Params]:
    try:
        unpacked: tuple[Plan, Params] = pickle.loads(packed)
    except ImportError as error:
        raise InputError(
            f"a worker lacks a library: {error}. Install the library where the workers run."
        ) from None
    return unpacked


def pack_call(work: Callable[[], object]) -> bytes:
    return dumps_with_code((work, sklearn_settings(), command_line.get()), user_modules())


def call_packed(packed: bytes, board: Board) -> object:
    work, settings, command = pickle.loads(packed)
    command_line.set(command)  # So that a message spells an option as the user does.
    with BLAS_CAP.held(), worker_conditions(settings):
        board.post(0, 0, 0)
        try:
            return work()
        finally:
            board.clear()


def run_packed(packed: bytes, task: Task, board: Board) -> Block:
    plan, settings = _unpack(packed)
    with BLAS_CAP.held(), worker_conditions(settings):
        return run_block(plan, task, board)
