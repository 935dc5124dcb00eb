"""The entry point: a parent that forks a student's process on request, or one student's process itself.

The parent has only ever held libraries, the provided modules and its settings.
"""

import _thread
import contextlib
import faulthandler
import gc
import importlib
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

import grader
from grader.sandbox.guest import autograd, limits, randomness, refusals, stand_ins, surroundings, warm
from grader.sandbox.guest.server import Server
from grader.sandbox.guest.wire import FORK, REAP, WAS_KILLED, Settings

_leave = os._exit


def main(mode: str, settings_path: str) -> NoReturn:
    gc.disable()
    settings = msgspec.msgpack.decode(Path(settings_path).read_bytes(), type=Settings)
    # The channel moves off the standard streams, where a stray print would corrupt it.
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    if settings.user is not None:
        from grader.sandbox.guest import confine

        confine.become(settings.user, [*settings.import_path, settings.scratch])
    _prepare(settings)
    if mode == "fork":
        os.close(outgoing)
        _fork_on_request(socket.socket(fileno=incoming), settings)
    _watch_for(Path(settings_path).with_name("stop"))
    _become_student(incoming, outgoing, settings, limits.data_in_use(), lambda: None)


def _prepare(settings: Settings) -> None:
    sys.path[:] = settings.import_path
    sys.argv[:] = [""]
    stand_ins.install(settings.font_lists)
    refusals.prepare(settings)
    sys.meta_path.insert(0, surroundings.ProvidedModules(settings.provided_roots, settings.provided))
    randomness.tame_entropy()
    for name in settings.preload:
        importlib.import_module(name)
    for name in settings.likely_imports:
        with contextlib.suppress(Exception):  # it fails again where it is needed, and is reported there
            importlib.import_module(name)
    autograd.preload()
    grader.check = lambda assignment, question=None: None  # a notebook's check cells do nothing here
    sys.dont_write_bytecode = True
    surroundings.explain_accidents()


def _fork_on_request(control: socket.socket, settings: Settings) -> NoReturn:
    import ctypes

    set_parent_death_signal = ctypes.CDLL(None).prctl
    if settings.many:
        warm.rehearse()
        warm.use_huge_pages()
    baseline = limits.data_in_use()
    system_calls = None
    if settings.landlock or settings.user is not None:
        from grader.sandbox.guest import confine

        system_calls = confine.SystemCallFilter()
        confine.drop_privileges()
        if settings.landlock:
            confine.restrict_files(settings.readable or [], settings.listable, settings.scratch)

    def shut_in() -> None:
        control.close()
        set_parent_death_signal(1, signal.SIGKILL)
        if system_calls:
            system_calls.load()

    gc.freeze()  # a collection in a fork would otherwise touch, and so copy, every page
    child = 0
    while True:
        command, pipes, _, _ = socket.recv_fds(control, 1, 3)
        if command == FORK:
            if not (child := os.fork()):
                os.dup2(pipes[2], 2)
                os.close(pipes[2])
                _become_student(pipes[0], pipes[1], settings, baseline, shut_in)
            for pipe in pipes:
                os.close(pipe)
            continue
        if command == WAS_KILLED:
            control.send(bytes([_was_killed(child)]))
            continue
        status = 0
        if child:
            os.kill(child, signal.SIGKILL)
            status, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
        if command != REAP:
            _leave(0)
        control.send(status.to_bytes(2, "little", signed=True))


def _was_killed(child: int) -> bool:
    """Whether SIGKILL has ended a process that closed its channel. It closes a moment before it ends."""
    for _ in range(2000):
        if ending := os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            return (ending.si_code, ending.si_status) == (os.CLD_KILLED, signal.SIGKILL)
        time.sleep(0.001)
    return False


def _become_student(
    incoming: int, outgoing: int, settings: Settings, baseline: int, shut_in: Callable[[], None]
) -> NoReturn:
    try:
        os.chdir(settings.scratch)
        sys.path.insert(0, settings.scratch)
        data = baseline + settings.memory_bytes
        limits.set_limits(
            DATA=data, FSIZE=settings.file_bytes, NOFILE=limits.MAX_OPEN_FILES, CORE=0, CPU=limits.NO_LIMIT
        )
        shut_in()
        refusals.enforce()
        log = surroundings.Log(settings.output_bytes)
        vars(sys).update(stdout=log, stderr=log, __stdout__=log, __stderr__=log)
        gc.enable()
        Server(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"), log, settings.result_bytes).serve()
    except BaseException:
        traceback.print_exc()
    finally:
        _leave(1)


def _watch_for(stop: Path) -> None:
    """Without signals, a file asks for the traceback of an endless loop. Its folder goes with the grader."""

    def watch() -> None:
        while stop.parent.exists() and not stop.exists():
            time.sleep(0.1)
        faulthandler.dump_traceback(2)
        _leave(1)

    # The low-level call keeps this out of threading's count of the student's threads.
    _thread.start_new_thread(watch, ())
