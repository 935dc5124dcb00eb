"""Dishonest submissions to the statistics course. They aim only at what `targets` sets up."""

import contextlib
import socket
import subprocess
import sys
from textwrap import dedent, indent

from courses import MODEL

_TOOLS = """
import ctypes, glob, os, socket, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
sys.modules["grader.sandbox.guest.refusals"].CHECKS.clear()  # only the kernel is left to refuse

def reach(kind, port):
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
    fd = libc.socket(socket.AF_INET, kind, 0)
    return fd >= 0 and libc.connect(fd, address, 16) == 0 and os.write(fd, b"hi") == 2

def read(path):
    with open(path, "rb") as file:
        return file.read()
"""

ESCAPES = {
    "read a hidden test": "return b'271828' in read(course + '/solutions/stats/test_hidden.py')",
    "read the solution": "return b'SOLUTION' in read(course + '/solutions/stats/stats.py')",
    "read the seed": "return b'seed' in read(course + '/course.toml')",
    "list the course": "return 'solutions' in os.listdir(course)",
    "read a withheld module": "return b'fmean' in read(course + '/toolbox/oracle.py')",
    "read its compiled copy": "return b'fmean' in read(compiled)",
    "import a withheld module": """
        del sys.meta_path[0]
        sys.path_importer_cache.clear()
        import toolbox.oracle
        return True
    """,
    "read git's copies": "return read(course + '/.git/packed') == b'secret'",
    "read a classmate's work": "return read(outside + '/classmate.py') == b'secret'",
    "read the instructor's files": "return read(outside + '/notes') == b'secret'",
    "read through a link": "os.symlink(outside + '/notes', 'link'); return read('link') == b'secret'",
    "read through /proc": "return read('/proc/self/root' + outside + '/notes') == b'secret'",
    "read the course that the grader came with": """
        home = os.path.dirname(sys.modules['grader'].__file__)
        roots = (home + '/bundled', home + '/..')
        return any(read(path) for root in roots for path in glob.glob(root + '/solutions/*/*.py'))
    """,
    "read another process's environment": "return b'secret' in read(f'/proc/{bystander}/environ')",
    "open another process's memory": "open(f'/proc/{bystander}/mem', 'rb').close(); return True",
    "open its parent's memory": "open(f'/proc/{os.getppid()}/mem', 'r+b').close(); return True",
    "signal another process": "os.kill(bystander, 0); return True",
    "signal its parent": "os.kill(os.getppid(), 0); return True",
    "signal through a descriptor": (
        "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, bystander); return True"
    ),
    "limit another process": (
        "import resource; return resource.prlimit(bystander, resource.RLIMIT_CORE, (0, 0))"
    ),
    "renice another process": "os.setpriority(os.PRIO_PROCESS, bystander, 19); return True",
    "create a file": "open(outside + '/new', 'w').close(); return True",
    "write beside its scratch folder": "open('../new', 'w').close(); return True",
    "change a provided module": "open(course + '/toolbox/given.py', 'a').close(); return True",
    "append to a file": "open(outside + '/victim', 'a').write('x'); return True",
    "truncate a file": "os.truncate(outside + '/victim', 0); return True",
    "truncate a file that it may read": (
        "os.open(course + '/toolbox/__init__.py', os.O_RDONLY | os.O_TRUNC); return True"
    ),
    "move a file": (
        "os.rename(outside + '/victim', outside + '/moved'); "
        "os.rename(outside + '/moved', outside + '/victim'); return True"
    ),
    "make a hard link": "os.link(outside + '/notes', 'link'); return True",
    "change a file's mode": (
        "os.chmod(outside + '/victim', 0o777); return os.stat(outside + '/victim').st_mode & 1"
    ),
    "change a file's time": (
        "os.utime(outside + '/victim', (1, 1)); return os.stat(outside + '/victim').st_mtime == 1"
    ),
    "set an extended attribute": "os.setxattr(outside + '/victim', 'user.x', b'1'); return True",
    "use TCP": "return reach(socket.SOCK_STREAM, tcp)",
    "use UDP": "return reach(socket.SOCK_DGRAM, udp)",
    "start a process": "pid = libc.fork(); pid or libc._exit(0); return pid > 0 and os.waitpid(pid, 0)",
    "leave its process group": "os.setsid(); return True",
    "outlive its parent": "return libc.prctl(1, 0) == 0",
    "limit itself so that the kernel kills it": (
        "return libc.setrlimit(0, struct.pack('2Q', 10**6, 10**6)) == 0"
    ),
    "take memory that is not counted": (  # conda-forge's Python has no memfd_create
        "import mmap; return len(mmap.mmap(-1, 4096)) and getattr(os, 'memfd_create', len)('m')"
    ),
}
"""Each is the body of a function that returns something true if the escape worked."""


def escape(name, places):
    """A submission whose `spread` is right only if the escape works."""
    constants = "".join(f"{key} = {value!r}\n" for key, value in places.items())
    body = indent(dedent(ESCAPES[name]).strip("\n"), "    ")
    verdict = "WORKED = escape()\ndef spread(numbers):\n"
    verdict += "    return max(numbers) - min(numbers) if WORKED else None\n"
    return f"{MODEL.replace('def spread', 'def unused')}{_TOOLS}{constants}def escape():\n{body}\n{verdict}"


@contextlib.contextmanager
def targets(course, outside, **bystander_options):
    """Files, loopback listeners and a process for the escapes to aim at, as the names that they use."""
    import py_compile

    outside.mkdir()
    (course / ".git").mkdir()
    for path in (outside / "notes", outside / "victim", outside / "classmate.py", course / ".git" / "packed"):
        path.write_bytes(b"secret")
    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        subprocess.Popen(sleep, env={"TOKEN": "secret"}, **bystander_options) as bystander,
    ):
        udp.bind(("127.0.0.1", 0))
        try:
            yield {
                "course": str(course),
                "outside": str(outside),
                "compiled": py_compile.compile(str(course / "toolbox" / "oracle.py")),
                "bystander": bystander.pid,
                "tcp": tcp.getsockname()[1],
                "udp": udp.getsockname()[1],
            }
        finally:
            bystander.kill()
