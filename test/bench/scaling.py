"""Time against cores: projected from slice costs, and measured on those that the host has."""

import os
import statistics
from typing import Any

import measure
import schedule
from results import Figures, Results, print_figures
from workloads import superpin

CORES = [1, 2, 4, 8, 16, 32, 64]
TIMESLICE_MS = "50"
SLICE_COSTS = ["count_s", "copy_s", "run_s", "proof_s", "merge_s"]


def sliced(tool: str, most_slices: int) -> list[str]:
    return superpin(tool, "-spmsec", TIMESLICE_MS, "-spmp", str(most_slices))


def project(stats: dict[str, Any]) -> dict[int, float]:
    costs = [(one["master_s"] + one["fork_s"], sum(one[part] for part in SLICE_COSTS))
             for one in stats["slice_list"]]
    return {cores: schedule.simulate(costs, cores) for cores in CORES}


def add(results: Results, tool: str, workload: str, repeats: int) -> None:
    """The costs come from runs of one slice at a time, in which nothing waits for a core."""
    usable = sorted(os.sched_getaffinity(0))
    native, projected = [], []
    measured: dict[int, list[float]] = {cores: [] for cores in CORES if cores <= len(usable)}
    for _ in range(repeats):
        native.append(measure.run(workload, []).seconds)
        stats = measure.run(workload, sliced(tool, 1)).stats
        assert stats and stats["mode"] == "sliced", f"{workload} went serial"
        projected.append(project(stats))
        for cores, times in measured.items():
            taskset = ["taskset", "-c", ",".join(map(str, usable[:cores]))]
            times.append(measure.run(workload, taskset + sliced(tool, cores)).seconds)

    def note(kind: str, cores: int, times: list[float]) -> None:
        figures = results.scaling.setdefault(tool, {"projected": {}, "measured": {}})[kind]
        ratio = statistics.median(times) / statistics.median(native)
        figures.setdefault(str(cores), {})[workload] = ratio

    for cores in CORES:
        note("projected", cores, [projection[cores] for projection in projected])
    for cores, times in measured.items():
        note("measured", cores, times)


def print_scaling(results: Results, workloads: list[str]) -> None:
    for tool, kinds in results.scaling.items():
        figures: Figures = {}
        for cores, projected in kinds["projected"].items():
            figures[f"{cores}, projected"] = projected
            if measured := kinds["measured"].get(cores):
                figures[f"{cores}, measured"] = measured
                figures[f"{cores}, projected / measured"] = {
                    name: projected[name] / ratio for name, ratio in measured.items()}
        print_figures(f"{tool} in {TIMESLICE_MS} ms slices: time over native, by cores. "
                      "Projections are simulated, not measured.", figures, workloads,
                      "{:.2f}".format)
