"""Damaged executables and command lines. superpin runs or refuses them, and never breaks."""

import random
import struct

import catalog
import harness

CASES_PER_SEED = 40
EDGES = [0, 1, 2, 3, 7, 56, 0xfff, 0x1000, 0xffff, 2**31, 2**32 - 1, 2**40, 2**47 - 4096, 2**47,
         2**63, 2**64 - 4096, 2**64 - 1]
# Offsets and sizes of the fields of the ELF header, and of a program header.
HEADER_FIELDS = [(4, 1), (5, 1), (16, 2), (18, 2), (24, 8), (32, 8), (40, 8), (54, 2), (56, 2),
                 (58, 2), (60, 2), (62, 2)]
SEGMENT_FIELDS = [(0, 4), (4, 4), (8, 8), (16, 8), (24, 8), (32, 8), (40, 8), (48, 8)]

OPTIONS = ["sp", "spmsec", "spmp", "spsysrecs", "spstats", "spmaxmem", "sptrace", "spprogress",
           "repeatable", "follow", "follow_execv", "t", "o", "h", "version"]
VALUES = ["", "0", "1", "2", "-1", "50", "1e3", "1e99", "1.5", "0x", "0x10", "4G", "1K", " 1", "é",
          "18446744073709551615", "18446744073709551616", "%p", "%s%n", "%", "-", "--", "=", ".",
          "missing/file", "x" * 5000, "a\nb"]


def damage(image, pick):
    image = bytearray(image)
    table, = struct.unpack_from("<Q", image, 32)
    segments, = struct.unpack_from("<H", image, 56)
    for _ in range(pick.randint(1, 3)):
        offset, size = pick.choice(HEADER_FIELDS)
        if pick.random() < 0.75:
            offset, size = pick.choice(SEGMENT_FIELDS)
            offset += table + 56 * pick.randrange(segments)
        old = int.from_bytes(image[offset:offset + size], "little")
        new = pick.choice([pick.choice(EDGES), old ^ 1 << pick.randrange(8 * size), old + 1])
        image[offset:offset + size] = (new % 256**size).to_bytes(size, "little")
    return image[:pick.randrange(len(image))] if pick.random() < 0.1 else image


def random_words(pick):
    words = []
    for _ in range(pick.choice([0, 1, 1, 2])):
        name = pick.choice(["-", "-", "--"]) + pick.choice(OPTIONS)
        if pick.random() < 0.15:
            cut = pick.randrange(len(name))
            name = name[:cut] + pick.choice(["", "x", "="]) + name[cut + 1:]
        value = pick.choice(VALUES)
        words += pick.choice([[name, value], [name, value], [f"{name}={value}"], [name]])
    return words


class Loader(harness.TestCase):
    def check(self, seed):
        """The tool leaves at the first instruction, since what damaged code does is its affair."""
        pick = random.Random(seed)
        tool = harness.build_tool(harness.TEST / "programs/stop_at_entry.c")
        originals = [catalog.GUESTS[name].build()[0].read_bytes()
                     for name in ("link_kinds", "link_kinds_2", "loop_register", "loop_register_3")]
        program = harness.BUILD / "test" / f"damaged_{seed}"
        for _ in range(CASES_PER_SEED):
            program.write_bytes(damage(pick.choice(originals), pick))
            program.chmod(0o755)
            result = harness.run(harness.command(tool, [program], mode="serial"), alone=True)
            if result.stderr != "loaded\n":
                self.assertIn(result.status, (125, 126, 127), result)
                self.assertRegex(result.stderr.encode(), rb"\Asuperpin: (?!internal).*\n\Z", result)
        program.unlink()


class Options(harness.TestCase):
    def check(self, seed):
        pick = random.Random(seed)
        for _ in range(CASES_PER_SEED):
            words = [*random_words(pick), "-t", "icount2.so", *random_words(pick), "--", "true"]
            if pick.random() < 0.1:
                del words[pick.randrange(len(words))]
            result = harness.run([harness.SUPERPIN, *words], cwd=self.tmp, alone=True)
            self.assertIn(result.status, (0, 125, 126, 127), result)
            self.assertEqual(len(result.messages), 1 if result.status else 0, result)
            self.assertNotIn("internal error", result.stderr, result)


for seed in harness.seeds(3):
    harness.add_test(Loader, f"seed_{seed}", seed)
    harness.add_test(Options, f"seed_{seed}", seed)
