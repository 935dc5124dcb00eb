"""Running an answer file as a program."""

import contextlib
import io
import sys
import traceback
import types
from pathlib import Path


def run(path: str, source: bytes, text: str, arguments: list[str]) -> tuple[int, str, str]:
    """Its exit status, standard output and standard error, with `text` as its standard input."""
    main = types.ModuleType("__main__")
    main.__file__, folder = path, str(Path(path).parent)
    streams = [
        io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n") for data in (text.encode(), b"", b"")
    ]
    # The student's modules are imported anew, as they would be in a process of its own.
    own = [name for name, m in sys.modules.items() if str(getattr(m, "__file__", "")).startswith(folder)]
    modules, before = {name: sys.modules.pop(name) for name in (*own, "__main__")}, set(sys.modules)
    outer = sys.stdin, sys.stdout, sys.stderr, sys.argv
    sys.stdin, sys.stdout, sys.stderr = streams
    sys.argv, sys.modules["__main__"] = [Path(path).name, *arguments], main
    try:
        status = _execute(source, path, main)
        for stream in (sys.stdout, sys.stderr, *streams[1:]):
            with contextlib.suppress(ValueError):
                stream.flush()
        out, err = (stream.buffer.getvalue().decode(errors="replace") for stream in streams[1:])
        return status, out, err
    finally:
        sys.stdin, sys.stdout, sys.stderr, sys.argv = outer
        for name in set(sys.modules) - before:
            if str(getattr(sys.modules[name], "__file__", "")).startswith(folder):
                del sys.modules[name]
        sys.modules.update(modules)


def _execute(source: bytes, path: str, main: types.ModuleType) -> int:
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(main))
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return int(leaving.code or 0) % 256
        print(leaving.code, file=sys.stderr)
        return 1
    except MemoryError:
        raise
    except BaseException as error:
        if isinstance(error, NotImplementedError) and str(error).startswith("TODO: "):
            raise
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return 1
    return 0
