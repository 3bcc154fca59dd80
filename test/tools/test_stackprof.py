"""stackprof.so on programs whose stacks are known."""

import os
from xml.etree import ElementTree

import harness
from toolcase import PROGRAMS, ToolCase

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAME = os.fsdecode("a;b<c&d\"é".encode() + b"\x01\xff")
ODD_ESCAPED = "a\\x3bb<c&d\"é\\x01\\xff"

# At one sample in 100,000 instructions.
SAMPLES = {"main;shapes::Box<int>::fill;spin": 60, "main;recurse;recurse;recurse;spin": 40,
           f"main;{ODD_ESCAPED};spin": 20}


def folded(text):
    return {stack: int(count) for stack, _, count in
            (line.rpartition(" ") for line in text.splitlines())}


def from_main(text):
    return {stack[stack.index(";main;") + 1:]: count for stack, count in folded(text).items()
            if stack.endswith(";spin")}


class Stackprof(ToolCase):
    tool = "stackprof"

    def program(self, *flags):
        built = harness.build(PROGRAMS / "stacks.cpp", "-fno-ipa-cp", "-static", *flags)
        harness.run(["objcopy", "--redefine-sym", f"odd={ODD_NAME}", built,
                     self.tmp / "stacks"]).check()
        return self.tmp / "stacks"

    def test_without_frame_pointers(self):
        program = self.program("-fomit-frame-pointer")
        for mode in ("serial", "tiny"):
            text = self.text(program, "-period", "100K", mode=mode)
            self.assertEqual(from_main(text), SAMPLES)
            self.assertTrue(all(stack.startswith("_start;") for stack in folded(text)), text)

    def test_by_frame_pointers(self):
        text = self.text(self.program("-fno-omit-frame-pointer"), "-period", "100K",
                         "-unwind", "fp")
        self.assertEqual(from_main(text), SAMPLES)

    def test_table_counts_recursion_once(self):
        self.output(self.program(), "-period", "100K", "-table", "table")
        rows = [line.split() for line in (self.tmp / "table").read_text().splitlines()[3:]]
        self.assertEqual([rows[0][0], rows[0][4]], ["120", "spin"])
        self.assertIn(["0", "40", "recurse"], [row[::2] for row in rows])

    def test_depth(self):
        stacks = folded(self.text(self.program(), "-period", "100K", "-depth", 2))
        self.assertEqual(stacks["[truncated];recurse;spin"], 40)

    def test_flame_graph(self):
        self.output(self.program(), "-period", "100K", "-svg", "flame.svg")
        frames = {}
        for frame in ElementTree.parse(self.tmp / "flame.svg").iter(SVG + "g"):
            box = {key: float(frame.find(SVG + "rect").get(key)) for key in ("x", "y", "width")}
            frames.setdefault(frame.find(SVG + "title").text.rpartition(" (")[0], []).append(box)
        [main], [odd], [fill] = (frames[name] for name in
                                 ("main", ODD_ESCAPED, "shapes::Box<int>::fill"))
        self.assertAlmostEqual(odd["width"], main["width"] / 6, delta=0.2)
        self.assertAlmostEqual(fill["x"], main["x"] + main["width"] / 2, delta=0.2)
        self.assertEqual((odd["y"], fill["y"]), (main["y"] - 17,) * 2)
        self.assertEqual((len(frames["recurse"]), len(frames["spin"])), (3, 3))

    def test_python_down_to_its_entry(self):
        stacks = folded(self.text(["/usr/bin/python3", "-S", "-c", "sum(range(3000000))"]))
        inside = [stack for stack in stacks if "_PyEval_EvalFrameDefault" in stack]
        self.assertGreater(sum(map(stacks.get, inside)), sum(stacks.values()) / 2)
        for stack in inside:
            self.assertRegex(stack, r"^_start;__libc_start_main;.*Py_BytesMain;")

    def test_refusals(self):
        self.assert_refused("-period", "-period", 0)
        self.assert_refused("-depth", "-depth", "1M")
