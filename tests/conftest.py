import gc
import importlib
import os

from hypothesis import settings

# Several test processes share the cores, and the same seeds must give the same numbers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# QuantEcon solves the small problems of the tests sooner than Numba compiles it.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
# That switch misses the vectorised samplers, which QuantEcon compiles as it is imported. No test uses them.
importlib.import_module("numba").guvectorize = lambda *signature, **options: lambda function: function

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the libraries are loaded and stay, so the garbage collector need not search them again
