"""Bad input gets one line that names the cause, and the status that env would give."""

import os
import shutil
import struct
from pathlib import Path

import harness

PROGRAMS = harness.TEST / "programs"
TRUE = Path("/usr/bin/true").read_bytes()


class Refusal(harness.TestCase):
    def expect(self, words, status, cause):
        result = harness.run([harness.SUPERPIN, *words], cwd=self.tmp).check(status)
        self.assertRegex(result.stderr, r"\Asuperpin: .*\n\Z")
        self.assertRegex(result.stderr, f"(?i){cause}")
        self.assertNotIn("internal error", result.stderr)
        self.assertEqual(result.stdout, "")


class Words(Refusal):
    def check(self, line, status, cause):
        self.expect(line.split(), status, cause)


for name, *row in [
    ("nothing", "", 125, "usage|tool|help"),
    ("no_tool", "-- true", 125, "-t"),
    ("no_program", "-t null.so --", 125, "program"),
    ("forgotten_dashes", "-t icount2.so true", 125, "--"),
    ("misspelt_option", "-spmsecs 5 -t null.so -- true", 125, "-spmsecs"),
    ("unknown_tool_option", "-t icount2.so -bogus 1 -- true", 125, "-bogus"),
    ("runner_option_after_the_tool", "-t icount2.so -spmsec 5 -- true", 125, "-spmsec"),
    ("no_value", "-spmsec", 125, "-spmsec"),
    ("no_tool_value", "-t icount2.so -o -- true", 125, "-o"),
    ("not_a_number", "-spmsec soon -t null.so -- true", 125, "-spmsec.*soon|soon.*-spmsec"),
    ("negative", "-spsysrecs -1 -t null.so -- true", 125, "-spsysrecs"),
    ("zero_timeslice", "-spmsec 0 -t null.so -- true", 125, "-spmsec"),
    ("zero_slices", "-spmp 0 -t null.so -- true", 125, "-spmp"),
    ("too_many_slices", "-spmp 1000000000 -t null.so -- true", 125, "-spmp"),
    ("not_a_truth_value", "-sp 2 -t null.so -- true", 125, "-sp"),
    ("unwritable_statistics", "-spstats no/stats -t null.so -- echo ran", 125, "no/stats"),
    ("unwritable_output", "-t icount2.so -o no/out -- echo ran", 125, "no/out"),
    ("missing_tool", "-t absent.so -- true", 125, "absent.so"),
    ("tool_is_no_library", "-t /etc/passwd -- true", 125, "/etc/passwd"),
    ("library_is_no_tool", "-t /lib/x86_64-linux-gnu/libm.so.6 -- true", 125, "libm.*tool"),
    ("program_not_in_path", "-t null.so -- absent", 127, "absent"),
    ("missing_program", "-t null.so -- ./absent", 127, "absent"),
    ("program_is_a_folder", "-t null.so -- /usr", 126, "/usr"),
    ("program_not_executable", "-t null.so -- /etc/passwd", 126, "/etc/passwd"),
]:
    harness.add_test(Words, name, *row)


class Files(Refusal):
    def check(self, contents, status, cause):
        (self.tmp / "program").write_bytes(contents)
        (self.tmp / "program").chmod(0o755)
        self.expect(["-t", "icount2.so", "--", "./program"], status, cause)


def patched(offset, layout, value):
    return TRUE[:offset] + struct.pack(layout, value) + TRUE[offset + struct.calcsize(layout):]


for name, *row in [
    ("truncated_header", TRUE[:40], 126, "truncated"),
    ("truncated_program_headers", TRUE[:200], 126, "truncated"),
    ("truncated_segment", TRUE[:len(TRUE) // 3], 126, "truncated"),
    ("for_arm", patched(18, "<H", 183), 126, "x86-64"),
    ("32_bit", patched(4, "B", 1), 125, "32-bit"),
    ("object_file", patched(16, "<H", 1), 126, "executable|object"),
    ("missing_elf_interpreter", TRUE.replace(b"/ld-linux-", b"/no-linux-", 1), 127, "no-linux"),
    ("missing_script_interpreter", b"#!/no/such/shell\n", 127, "/no/such/shell"),
    ("windows_line_end", b"#!/bin/sh\r\necho ran\r\n", 127, "Windows|carriage"),
    ("script_that_names_itself", b"#!./program\n", 126, "interpreter|#!|levels"),
]:
    harness.add_test(Files, name, *row)


class Tools(Refusal):
    def check(self, mistake, cause):
        tool = harness.build_tool(PROGRAMS / "faulty_tool.c", f"-D{mistake}")
        self.expect(["-sp", "0", "-t", tool, "--", "echo", "ran"], 125, cause)


for mistake, cause in [("MISSING_SYMBOL", "PIN_NoSuchFunction"), ("START_BEFORE_INIT", "PIN_Init"),
                       ("NEVER_STARTS", "PIN_StartProgram"), ("LATE_INIT", "SP_Init"),
                       ("THEN_WITHOUT_IF", "InsertThenCall")]:
    harness.add_test(Tools, mistake.lower(), mistake, cause)


class CannotRun(Refusal):
    def test_32_bit_code(self):
        for way in "-DINTERRUPT", "-DFAR":
            program = harness.build(PROGRAMS / "legacy.S", "-nostdlib", "-static", way)
            for mode in "serial", "sliced":
                with self.subTest(way=way, mode=mode):
                    self.expect([*harness.MODES[mode], "-t", "icount2.so", "--", program], 125,
                                "32-bit")

    def test_set_uid(self):
        if os.getuid() != 0:
            self.skipTest("only root can make a file that is set-uid to someone else")
        program = shutil.copy("/usr/bin/true", self.tmp / "program")
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
        self.expect(["-t", "icount2.so", "--", program], 125, "set-?uid|set-user")
