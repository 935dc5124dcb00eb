"""Fuzzes the decoder: `pip install atheris`, then `python tests/fuzz_decoder.py -runs=N`."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["grader"]):
    from decoding import assert_plain, decode, sample_messages

    from grader.sandbox.boundary.inbound import BadMessage


def try_one(data):
    with contextlib.suppress(BadMessage):
        assert_plain(decode(data, bytes(range(2)) * 64))


with tempfile.TemporaryDirectory() as corpus:
    for number, (tree, _) in enumerate(sample_messages()):
        Path(corpus, str(number)).write_bytes(tree)
    atheris.Setup([*sys.argv, corpus], try_one)
    atheris.Fuzz()
