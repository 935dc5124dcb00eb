"""Fuzzes the decoder: `pip install atheris`, then `python tests/fuzz_decoder.py -runs=N`."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["grader"]):
    from decoding import assert_plain, decode, sample_messages

    from grader.sandbox.boundary.inbound import BadMessage
    from grader.sandbox.guest.codecs.frames import has_columns

BETWEEN = b"<arrays>"


def try_one(data):
    tree, _, arrays = data.partition(BETWEEN)
    with contextlib.suppress(BadMessage):
        assert_plain(value := decode(tree, arrays + bytes(range(2)) * 64))
        if has_columns(value):
            with contextlib.suppress(Exception):  # pandas may refuse to use it, but must not crash
                repr(value), value.take([0]), value == value


with tempfile.TemporaryDirectory() as corpus:
    for number, message in enumerate(sample_messages()):
        Path(corpus, str(number)).write_bytes(BETWEEN.join(message))
    atheris.Setup([*sys.argv, corpus], try_one)
    atheris.Fuzz()
