"""memtrace.so against the accesses that kinds.S and vectors.S are written to make."""

import struct
import unittest

import harness
from toolcase import EXACT_MODES, ToolCase, assemble, symbols

ROUNDS = 30


def expected(at):
    data, top = at["data"], at["stack"] - 8
    accesses = [
        ("load", data + 8, 4, 0), ("update", data + 16, 8, 0), ("update", data + 16, 8, 1),
        ("idle_cmov", data + 24, 8, 0),
        ("copy", data, 8, 0), ("copy", data + 32, 8, 1),
        ("copy", data + 8, 8, 0), ("copy", data + 40, 8, 1),
        ("direct_call", top, 8, 1), ("leaf", top, 8, 0),
        ("call_through_memory", at["leaf_slot"], 8, 0), ("call_through_memory", top, 8, 1),
        ("leaf", top, 8, 0), ("jump_through_memory", at["jump_slot"], 8, 0),
        ("push_target", top, 8, 1), ("jump_through_stack", top, 8, 0), ("counted", top, 8, 0)]
    return [(at[label], *rest) for label, *rest in accesses] * ROUNDS


class Memtrace(ToolCase):
    tool = "memtrace"

    def binary(self, program, **how):
        return list(struct.iter_unpack("<QQII", self.output(program, "-format", "binary", **how)))

    def test_both_formats(self):
        program = assemble("kinds", ROUNDS=ROUNDS)
        accesses = expected(symbols(program))
        lines = [f"{ip:#x}: {'RW'[write]} {address:#x}\n" for ip, address, _, write in accesses]
        for mode in EXACT_MODES:
            self.assertEqual(self.text(program, mode=mode), "".join(lines) + "#eof\n")
            self.assertEqual(self.binary(program, mode=mode), accesses)

    @unittest.skipUnless(harness.cpu_has("avx2"), "needs AVX2")
    def test_masks(self):
        at = symbols(assemble("vectors"))
        self.assertEqual(self.binary(assemble("vectors")), [
            (at["load_indexes"], at["indexes"], 16, 0), (at["load_mask"], at["mask"], 16, 0),
            (at["store"], at["data"] + 4, 8, 1),
            (at["gather"], at["data"] + 80, 4, 0), (at["gather"], at["data"] + 28, 4, 0)])

    def test_refusal(self):
        self.assert_refused("csv", "-format", "csv")
