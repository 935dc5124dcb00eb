"""The messages between the trusted process and the student's.

To the student: REQUEST (size, the test's token), then a pickle of (operation, target, arguments, keywords).
From the student: REPLY (two sizes), then a MessagePack tree [kind, flags, payload], then its arrays' bytes.
In a tree, None, booleans, 64-bit integers, floats, text and bytes stand for themselves; every other value is
a list that begins with one of the tags below.
"""

import struct

import msgspec

REQUEST = struct.Struct("<QQ")
REPLY = struct.Struct("<QQ")
MAX_DEPTH = 100
TREE_SHARE = 8
"""Containers take far more memory than arrays of the same size, so they get an eighth of the size limit."""

# Kinds of message from the student
RETURNED, RAISED, CALLS, NOTICES, REACHED, CHANGES, NEWS, CAPTURED, LINKS, LINKS_CHANGED = range(10)

# Flags: there is new text in the log; the process is not fit for another test
PRINTED, SPENT = 1, 2

# Tags. Handouts store replies, so a new one goes last.
(
    LIST, TUPLE, SET, FROZENSET, DEQUE, DICT, DEFAULTDICT, COUNTER, BIG_INT, COMPLEX, FRACTION, DECIMAL,
    RANGE, ARRAY, SCALAR, OBJECT_ARRAY, SPARSE, NAMED_TUPLE, DATACLASS, ENUM, SYMPY, DATE,
    STUDENT_OBJECT, TEST_OBJECT, MASKED_ARRAY, TIMEDELTA, TIME, PATH, UUID, SLICE,
    NUMPY_DTYPE, FRAME, SERIES, INDEX, MULTI_INDEX, PANDAS_ARRAY, PANDAS_DTYPE, OFFSET, NA, NAT, TIMESTAMP,
    PANDAS_TIMEDELTA, PERIOD, INTERVAL, TENSOR, TORCH_DTYPE, DEVICE, LINKED_TENSOR, LIBRARY_OBJECT,
    SHARED, ORDERED_DICT, KEYS, DICT_WITH_MISSING, LINKED, VIEW, VALUES, ITEMS,
) = range(57)  # fmt: skip

ARRAY_KINDS = "biufcSUmM"
DEFAULT_FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict, str)}

# Commands to the forking parent
FORK, REAP, WAS_KILLED = b"f", b"r", b"k"


class Settings(msgspec.Struct):
    """All that a student's process is told before it starts."""

    import_path: list[str]
    provided_roots: dict[str, str]
    provided: list[str]
    preload: list[str]
    """Imported for certain."""
    likely_imports: list[str]
    """Imported if they turn out to be modules."""
    scratch: str
    memory_bytes: int
    file_bytes: int
    output_bytes: int
    result_bytes: int
    many: bool
    """Many processes will be forked, so it pays to prepare."""
    readable: list[str] | None = None
    """None lets the code use any file."""
    listable: list[str] = []
    links: list[str] = []
    """Libraries that are installed as links. Landlock judges their targets instead."""
    landlock: bool = False
    """The kernel holds the code to `readable`."""
    font_lists: dict[str, str] = {}
    user: int | None = None
    """Confines the process by file modes, with or without Landlock: it gives up root for this user."""
