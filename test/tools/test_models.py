"""dcache.so and branchpred.so against plain models of walk.S."""

from collections import Counter, defaultdict

from toolcase import EXACT_MODES, ToolCase, assemble, symbols, walk

STEPS = 40 * 256


def last_table(text):
    return [line.split() for line in text.split("\n\n")[-1].splitlines()[1:]]


def cache_model(arena, size, line_size, ways):
    """Accesses and misses, of the reads and of the writes."""
    sets, counts = defaultdict(list), [[0, 0], [0, 0]]
    for _, writes, offset in walk(STEPS):
        counts[writes][0] += 1
        start = arena + offset
        for line in range(start // line_size, (start + (0 if writes else 7)) // line_size + 1):
            held = sets[line % (size // line_size // ways)]
            counts[writes][1] += line not in held
            held[:] = [line, *(other for other in held if other != line)][:ways]
    return counts


class Dcache(ToolCase):
    tool = "dcache"

    def test_geometries(self):
        program = assemble("walk", STEPS=STEPS)
        arena = symbols(program)["arena"]
        for size, line, ways in ((8192, 64, 8), (1024, 16, 1), (12288, 32, 12), (4096, 64, 64),
                                 (32768, 4, 2)):
            reads, writes = cache_model(arena, size, line, ways)
            for mode in EXACT_MODES:
                with self.subTest(size=size, mode=mode):
                    text = self.text(program, "-size", f"{size // 1024}K", "-line", line,
                                     "-ways", ways, mode=mode)
                    self.assertEqual(last_table(text), [
                        [*map(str, reads), "0", "0", "reader", "(walk)"],
                        ["0", "0", *map(str, writes), "writer", "(walk)"]])
                    self.assertRegex(text, rf"total +{STEPS} +{reads[1] + writes[1]} ")

    def test_refusals(self):
        self.assert_refused("-line 48", "-line", 48)
        self.assert_refused("-size 32000", "-size", 32000)
        self.assert_refused("-ways 0", "-ways", 0)
        self.assert_refused("-size 49152", "-size", "48K")
        self.assert_refused("more than", "-size", "1T")


def predictor_model(at, bits, history_bits):
    """For each branch: executed, taken, and the misses of bimodal and of gshare."""
    tables, history = [defaultdict(lambda: 1), defaultdict(lambda: 1)], 0
    counts = defaultdict(Counter)
    for left, writes, _ in walk(STEPS):
        for label, taken in (("choose", writes), ("alternate", left % 2 == 0),
                             ("pause", left % 256 != 0), ("again", left > 1)):
            counts[label].update({0: 1, 1: taken})
            for which, index in enumerate((at[label], at[label] ^ history)):
                counter = tables[which][index % 2**bits]
                counts[label][2 + which] += (counter >= 2) != taken
                tables[which][index % 2**bits] = max(0, min(3, counter + (1 if taken else -1)))
            history = (2 * history + taken) % 2**history_bits
    return {label: [int(count[column]) for column in range(4)] for label, count in counts.items()}


class Branchpred(ToolCase):
    tool = "branchpred"

    def test_sizes(self):
        # The first slice has 3 branches, fewer than the history holds.
        program = assemble("walk", STEPS=STEPS)
        at = symbols(program)
        owners = {"choose": "_start", "alternate": "rest", "pause": "rest", "again": "rest"}
        names = {f"{owner}+{at[label] - at[owner]:#x}": label for label, owner in owners.items()}
        for bits, history in ((14, 12), (16, 16), (3, 2), (1, 0), (0, 0)):
            expected = predictor_model(at, bits, history)
            for mode in EXACT_MODES:
                with self.subTest(bits=bits, mode=mode):
                    text = self.text(program, "-bits", bits, "-history", history, mode=mode)
                    rows = {names[row[6]]: list(map(int, row[:4])) for row in last_table(text)}
                    self.assertEqual(rows, expected)
                    misses = [row[3] for row in rows.values()]
                    self.assertEqual(misses, sorted(misses, reverse=True))
                    self.assertRegex(text, rf"gshare misses +{sum(misses)} ")

    def test_refusals(self):
        self.assert_refused("-bits 40", "-bits", 40)
        self.assert_refused("-history 9", "-bits", 8, "-history", 9)
