"""The C++ examples, and the serial tool that the guide starts from."""

import re

import harness
import support

GUIDE = (harness.ROOT / "docs/writing-tools.md").read_text()
ROUNDS = 30000


class Examples(support.TestCase):
    def test_malloctrace(self):
        result = harness.superpin("malloctrace.so", [support.program("allocate.c")], cwd=self.tmp)
        self.assertEqual(result.check().stdout.count("\n"), 4)
        self.assertIn(result.stdout, (self.tmp / "malloctrace.out").read_text())

    def test_rtncount(self):
        program = support.program("counting.S", "-nostdlib", "-static", "-DMARKS=3000",
                                  "-DSPINS=10000")
        for mode in ("serial", "tiny"):
            table = harness.superpin("rtncount.so", [program], mode=mode).check().stderr
            self.assertEqual(table.split()[3:], [str(3000 * 20006 + 4), "1", "counting:_start",
                                                 "3000", "3000", "counting:mark"])

    def test_cachesim(self):
        source = self.tmp / "serial.cpp"
        source.write_text(re.findall(r"```cpp\n(#include.*?)```", GUIDE, re.S)[0])
        serial = self.tmp / "serial.so"
        harness.run(["g++", "-O2", "-shared", "-fPIC", f"-I{harness.INCLUDE}", source, "-o",
                     serial]).check()

        def results(*program):
            return {harness.superpin(tool, program, mode=mode, options=["-repeatable"])
                    .check().stderr for tool, mode in
                    [(serial, "auto"), ("cachesim.so", "serial"), ("cachesim.so", "tiny")]}

        # Of 640 lines, 128 pairs share a set and always miss; the other 384 miss once.
        sweep = support.program("sweep.S", "-nostdlib", "-static", f"-DROUNDS={ROUNDS}")
        self.assertEqual(results(sweep),
                         {f"{640 * ROUNDS} accesses, {256 * ROUNDS + 384} misses\n"})
        self.assertEqual(len(results(support.program("sorter.c"), 30)), 1)

    def test_guide_quotes_the_example(self):
        example = (harness.ROOT / "examples/pin/cachesim.cpp").read_text()
        excerpts = re.findall(r"```cpp\n(static .*?)```", GUIDE, re.S)
        self.assertEqual(len(excerpts), 2)
        for excerpt in excerpts:
            self.assertIn(excerpt, example)
