"""A model of a sliced run on any number of cores."""

from collections.abc import Sequence


def simulate(slices: Sequence[tuple[float, float]], cores: int) -> float:
    """Wall time for slices with these costs: (in the master, in the slice's own process).

    A slice starts once the master has passed its end. The master then waits while more than `cores`
    slices are unfinished, and no more than that many run. Those that run share the cores equally.
    """
    now = 0.0
    unfinished: list[float] = []

    def advance(master_left: float | None) -> float:
        """Until a slice or the master's stretch ends. Returns the work done by each."""
        nonlocal now
        running = unfinished[:cores] + ([] if master_left is None else [master_left])
        work = min(running)
        now += work * max(1, len(running) / cores)
        unfinished[:cores] = [left - work for left in unfinished[:cores] if left > work]
        return work

    for master_left, own in slices:
        while master_left > 0:
            master_left -= advance(master_left)
        unfinished.append(own)
        while len(unfinished) > cores:
            advance(None)
    while unfinished:
        advance(None)
    return now
