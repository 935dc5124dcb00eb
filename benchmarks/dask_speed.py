"""A batch on a Dask cluster on loopback, against the same batch on the same cores without Dask. Linux only.

    python benchmarks/dask_speed.py [SIZE]

Times are wall-clock times of whole commands, with confinement on and an empty gradebook. The scheduler and
the coordinator share the workers' cores.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import light_course
import psutil
from timing import duration

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from clusters import Cluster

CORES = len(os.sched_getaffinity(0))
SINGLY = "import grader.batch.cluster.scheduler as dask; dask._MAX_PER_TASK = 1"
"""Makes each submission a task of its own, as it is when it takes half a second or more."""
FEW = 300


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """With the children that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def batch(scratch: Path, source: str, *options: str, prelude: str = "") -> tuple[float, float]:
    """Wall-clock seconds, and the CPU seconds of the command and its children."""
    for stored in scratch.glob("light/gradebook.sqlite*"):
        stored.unlink()
    command = [
        sys.executable,
        "-c",
        f"{prelude}\nimport grader.cli as c; c.main()",
        "batch",
        "light",
        f"../{source}",
        "--json",
        "../r.json",
    ]
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*command, *options], cwd=scratch / "light", stdout=subprocess.DEVNULL, check=True)
    times = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    results = json.loads((scratch / "r.json").read_bytes())["results"]
    full = [result["score"] == result["max_score"] for result in results]
    assert full == [student % 3 != 0 for student in range(len(results))], "the scores are not as planned"
    return times


def main(size: int = 3000) -> None:
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name, "cluster")) as cluster:
        scratch = Path(name)
        light_course.write_course(scratch / "light")
        light_course.write_class(scratch / "class", size)
        light_course.write_class(scratch / "few", FEW)
        light_course.write_class(scratch / "one", 1)
        workers = [cluster.add_worker(f"worker{number}") for number in range(CORES)]
        for number in range(CORES):
            cluster.address_of(f"worker{number}")
        _, to_start = batch(scratch, "one", "--scheduler", cluster.address)

        local, local_cpu = batch(scratch, "class")
        scheduler, theirs = -cpu_seconds([cluster.scheduler]), -cpu_seconds(workers)
        remote, coordinator = batch(scratch, "class", "--scheduler", cluster.address)
        scheduler += cpu_seconds([cluster.scheduler])
        theirs += cpu_seconds(workers)
        scheduler_singly = -cpu_seconds([cluster.scheduler])
        _, singly = batch(scratch, "few", "--scheduler", cluster.address, prelude=SINGLY)
        scheduler_singly += cpu_seconds([cluster.scheduler])

    print(f"| {size} submissions, {CORES} cores | Without Dask | With Dask | Ratio |\n|---|---|---|---|")
    remote_cpu = coordinator + scheduler + theirs
    for what, ours, dask in (("Wall-clock time", local, remote), ("CPU time in all", local_cpu, remote_cpu)):
        print(f"| {what} | {duration(ours)} | {duration(dask)} | {dask / ours:.2f} |")
    print("\n| CPU time per submission | Several to a task | One to a task |\n|---|---|---|")
    several, one = (coordinator - to_start) / size, (singly - to_start) / FEW
    print(f"| Coordinator | {duration(several)} | {duration(one)} |")
    print(f"| Dask's scheduler | {duration(scheduler / size)} | {duration(scheduler_singly / FEW)} |")
    print(f"| Workers | {duration(theirs / size)} | |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
