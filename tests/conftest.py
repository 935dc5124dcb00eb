import gc
import importlib
import os

from hypothesis import settings

# Several test processes share the cores, and the same seeds must give the same numbers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# QuantEcon solves the small problems of the tests sooner than Numba compiles it.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")


def guvectorize(*signature, **options):
    """That switch misses QuantEcon's samplers, which then fail as they are imported. No test uses them."""
    compiled = numba.np.ufunc.guvectorize(*signature, **options)
    return lambda function: (
        function if function.__module__.startswith("quantecon.random") else compiled(function)
    )


numba = importlib.import_module("numba")  # once the switch is set
numba.guvectorize = guvectorize

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the libraries are loaded and stay, so the garbage collector need not search them again
