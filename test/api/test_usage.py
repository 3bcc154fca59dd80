"""Options, help, and the one line that each mistake gets."""

import harness
import support

MISTAKES = {
    "no init": "PIN_StartProgram: PIN_Init must be called first",
    "late option": "-late must be declared before PIN_Init",
    "late setup": "INS_AddInstrumentFunction: must be called before PIN_StartProgram",
    "narrow merge": "SP_CreateSharedArea: an automatic merge needs an array of UINT64",
    "same output": "two outputs",
    "no memory": "has no read of memory",
    "address after": "only at IPOINT_BEFORE",
    "no fall through": "has no IPOINT_AFTER",
    "missing kind": "5 is not an IARG_ kind",
    "wide register": "xmm0 does not fit",
    "lone if": "INS_InsertIfCall: must be followed by a Then call",
    "lone then": "INS_InsertThenCall: must follow an If call",
    "closed routine": "call RTN_Open first",
    "invalid routine": "RTN_Name: the handle is invalid",
    "late routine call": "only from an image or routine callback",
    "deadlock": "PIN_GetLock: deadlock",
    "stale handle": "INS_Address: the instruction is invalid",
    "total in a slice": "SP_TotalAt: is only for",
    "clock": "SP_UseClock",
    "detach when sliced": "PIN_Detach: works only in a serial run",
    "exit when sliced": "exit: works only in a serial run",
}


def run(*options):
    return harness.superpin(support.tool("options.c"), ["true"], tool_options=options)


class Options(support.TestCase):
    def test_values(self):
        for options, expected in [
                ("", "plain 0 5 64 1 [] 0"),
                ("-text -x -flag -count 100M -size 32K", "-x 1 100000000 32768 1 [] 1"),
                ("--count=1e8 -flag 0 --choice blue -name a -name=b",
                 "plain 0 100000000 64 2 [ab] 1")]:
            self.assertEqual(run(*options.split()).check().messages,
                             [f"superpin: options.so: {expected}"])

    def test_refusals(self):
        for options, words in [
                ("-colour red", "unknown option -colour"),
                ("-count 12x", "-count expects COUNT, not '12x'"),
                ("-choice gree", "red|green|blue"),
                ("-flag=maybe", "0 or 1"),
                ("-name ?", "NAME"),
                ("-size", "-size needs a value"),
                ("-size 1 -size 2", "-size is given twice"),
                ("stray", "'stray' is not an option")]:
            with self.subTest(options):
                self.assert_refused(run(*options.split()), words)

    def test_forgotten_dashes(self):
        result = harness.run([harness.SUPERPIN, "-t", support.tool("options.c"), "-flag", "true."])
        self.assert_refused(result, "put -- before the program")

    def test_help(self):
        text = harness.run([harness.SUPERPIN, "-t", support.tool("options.c"), "-h"]).check().stdout
        self.assertIn("Prints its options.", text)
        self.assertRegex(text, r"-choice red\|green\|blue +a colour \(default green\)\n")
        self.assertRegex(text, r"-count COUNT +a count \(default 5\)\n")


class Mistakes(support.TestCase):
    def test_each_is_named(self):
        for mistake, words in MISTAKES.items():
            with self.subTest(mistake):
                result = harness.superpin(support.tool("mistakes.c"), ["true", mistake],
                                          cwd=self.tmp)
                self.assertEqual(result.status, 125, result)
                self.assertIn(words, result.messages[0])

    def test_libraries_that_are_not_tools(self):
        for source, words in [
                ("int main(void) { return 0; }", "not a superpin tool"),
                ('#include "pin.h"', "has no main"),
                ("const unsigned long superpin_tool[2] = {99};", "ABI version 99")]:
            with self.subTest(source):
                (self.tmp / "tool.c").write_text(source)
                harness.run(["gcc", "-shared", "-fPIC", f"-I{harness.INCLUDE}", "tool.c", "-o",
                             "tool.so"], cwd=self.tmp).check()
                self.assert_refused(harness.superpin(self.tmp / "tool.so", ["true"]), words)
