"""Where analysis routines are called, and with what."""

import harness
import support


def run(tool, *options):
    return harness.superpin(support.tool(tool), [support.program("subjects.c")],
                            tool_options=options).check().stdout


class Arguments(support.TestCase):
    def test_values(self):
        self.assertEqual(run("arguments.c").splitlines(), [
            "callsite 1 7 8",
            "constants fedcba9876543210 0x1234 1 4000000000 -5 10000000000 0 123456789",
            "entry 1 4 7 8",
            "context 6 1f80 37f",
            "result 87654321",
            "order first 0",
            "order last 7789",
            "parts 88 77 7788 55667788",
            "vector 1.5 1.5",
            "program 87654321 1122334455667788 3"])

    def test_changes(self):
        output = run("arguments.c", "-change")
        self.assertEqual(support.tagged(output, "program"), ["97654099 7789 20.5"])
        # The tool's own call of sum8 is instrumented like any other.
        self.assertEqual(support.tagged(output, "called"), ["92345099"])

    def test_execute_at(self):
        self.assertEqual(support.tagged(run("arguments.c", "-redirect"), "program"),
                         ["1 1122334455667788 3"])


class Points(support.TestCase):
    def check(self, output, expected):
        found = {tag: " ".join(support.tagged(output, tag)) for tag in expected}
        self.assertEqual(found, expected)

    def test_rep_as_a_loop(self):
        self.check(run("points.c"), {
            "block": "3 2 2 5 1 1 2 3 1", "trace": "3 2 2 5 1 1 2 3 1",
            "after": "2 1 0", "will": "1 1 0", "taken": "2 1", "fell": "0",
            "odd": "0 1 2 3", "block-then": "1", "trace-then": "0",
            "executing": "1 0 1 1 1 0", "predicated": "0 3 2 1", "if-predicated": "3 1",
            "then-predicated": "0 3 2 1", "first": "1 0 0 0", "syscall": "39 77"})

    def test_rep_once(self):
        self.check(run("points.c", "-once"), {
            "block": "3 2 2 10 1", "executing": "1 0 1 0", "predicated": "0 3", "first": "1 0"})


class Ways(support.TestCase):
    def test_inlined_called_slow_and_buffered_agree(self):
        digests = {
            way: support.tagged(harness.superpin(
                support.tool("digest.c"), [support.program("sorter.c")], options=["-repeatable"],
                tool_options=["-way", way]).check().stdout, "digest")[0]
            for way in ("inlined", "called", "slow", "buffered")}
        self.assertEqual(len(set(digests.values())), 1, digests)
        self.assertGreater(int(digests["inlined"].split()[0]), 300_000)
