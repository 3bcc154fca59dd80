"""opmix.so against arithmetic."""

import harness
from toolcase import EXACT_MODES, PROGRAMS, ToolCase, assemble


def tables(text):
    return [{name: int(count) for count, _, name in map(str.split, table.splitlines()[1:])}
            for table in text.split("\n\n")[1:]]


class Opmix(ToolCase):
    tool = "opmix"

    def test_known_mix(self):
        n = 20
        total = 312 * n + 6
        for mode in EXACT_MODES:
            text = self.text(assemble("phases", ROUNDS=n), mode=mode)
            self.assertEqual(text.splitlines()[0], f"instructions {total}")
            mnemonics, categories, extensions = tables(text)
            self.assertEqual(mnemonics, {
                "MOV": 3 * n + 2, "JMP": 2, "XOR": 1, "SYSCALL": n + 1, "NOP": 101 * n,
                "DEC": 101 * n, "JNZ": 101 * n, "LEA": n, "REP_STOSB": n, "CALL_NEAR": n,
                "PXOR": n, "RET_NEAR": n})
            self.assertEqual(list(mnemonics)[:4], ["DEC", "JNZ", "NOP", "MOV"])
            self.assertEqual((categories["COND_BR"], categories["STRINGOP"]), (101 * n, n))
            self.assertEqual(sum(categories.values()), total)
            self.assertEqual(extensions, {"BASE": total - 2 * n - 1, "LONGMODE": n + 1, "SSE2": n})

    def test_rewritten_code(self):
        for mode in EXACT_MODES:
            mnemonics = tables(self.text(harness.build(PROGRAMS / "rewrite.c"), mode=mode))[0]
            self.assertEqual((mnemonics["STC"], mnemonics["CMC"]), (1500, 2000))
