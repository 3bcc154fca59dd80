"""The benchmark's model of a sliced run, on schedules that can be worked out by hand."""

import unittest

from schedule import simulate


class Schedule(unittest.TestCase):
    def test_one_core_does_all_the_work(self) -> None:
        self.assertAlmostEqual(simulate([(1, 3), (2, 5), (1, 0.5)], 1), 12.5)

    def test_many_cores_leave_only_the_master_and_the_tail(self) -> None:
        self.assertAlmostEqual(simulate([(1, 3)] * 10, 64), 13)

    def test_an_early_slice_can_be_the_last_to_end(self) -> None:
        self.assertAlmostEqual(simulate([(1, 20), (1, 1), (1, 1)], 4), 21)

    def test_a_long_run_approaches_the_bound(self) -> None:
        for cores in 2, 4, 8:
            bound = max(1000, (1000 + 5000) / cores)
            self.assertTrue(bound <= simulate([(1, 5)] * 1000, cores) < 1.01 * bound, cores)
