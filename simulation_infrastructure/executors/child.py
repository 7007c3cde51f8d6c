"""The program of a worker process: it answers its supervisor's requests, one at a time."""

import ctypes
import mmap
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from typing import BinaryIO

from simulation_infrastructure.common.streams import flush_c_buffers
from simulation_infrastructure.executors.timing import Loading
from simulation_infrastructure.replicates.attempts import Board

Request = Callable[[Board], object]

_PR_SET_PDEATHSIG = 1


def serve(requests: BinaryIO, replies: BinaryIO, board_path: str) -> None:
    if sys.platform == "linux":
        # A fit that holds the GIL would keep _receive from seeing that the supervisor is gone.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with open(board_path, "r+b") as file:
        board = Board(mmap.mmap(file.fileno(), Board.SIZE))
    with suppress(OSError):
        os.unlink(board_path)
    received: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests, received), daemon=True).start()
    loading = Loading(partial(setattr, board, "is_loading"))
    _listen_to_imports(loading)
    with loading.listening_to_numba():
        while True:
            try:
                reply = pickle.dumps(received.get()(board))
            except BaseException as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                reply = pickle.dumps(error)
            # The supervisor may kill this process as soon as it has the reply.
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError, ValueError):
                    stream.flush()
            flush_c_buffers()
            replies.write(reply)
            replies.flush()


def _receive(requests: BinaryIO, received: queue.SimpleQueue[Request]) -> None:
    try:
        while True:
            received.put(pickle.load(requests))
    finally:
        os._exit(1)


def _listen_to_imports(loading: Loading) -> None:
    """Tell `loading` when each import starts and ends.

    Python has no event for the end of an import, so its loaders are wrapped.
    """

    def heard(load: Callable[[object, object], object]) -> Callable[[object, object], object]:
        def load_and_tell(loader: object, module: object) -> object:
            loading.on_start()
            try:
                return load(loader, module)
            finally:
                loading.on_end()

        return load_and_tell

    for loader in (SourceFileLoader, ExtensionFileLoader):
        for method in ("create_module", "exec_module"):
            setattr(loader, method, heard(getattr(loader, method)))
