"""An installed copy works from anywhere, for a user who is not root, without the checkout."""

import os
import shlex
import shutil

import catalog
import harness

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
LOOP = catalog.GUESTS["loop_memory"]


class Install(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.tmp.chmod(0o777)
        # The build is only copied: other tests are running it.
        harness.run(["make", "-C", harness.ROOT, "--assume-old=all", "install",
                     f"BUILD={harness.BUILD}", f"DESTDIR={self.tmp}/stage",
                     "PREFIX=/opt/süper pin"]).check()
        self.root = (self.tmp / "stage/opt/süper pin").rename(self.tmp / "moved here")
        self.loop = shutil.copy(LOOP.build()[0], self.tmp)

    def superpin(self, tool, *program):
        return harness.run([self.root / "bin/superpin", "-spmsec", "1", "-spstats", "stats", "-t",
                            tool, "--", *program], cwd=self.tmp, **NOBODY).check()

    def test_files(self):
        for name in "include/superpin/pin.h", "include/superpin/pin.H", "share/man/man1/superpin.1":
            self.assertTrue((self.root / name).is_file(), name)
        self.assertLessEqual({source.stem for source in harness.ROOT.glob("examples/*.c")},
                             {tool.stem for tool in self.root.glob("lib/superpin/*.so")})

    def test_bundled_tools_come_from_the_copy(self):
        (self.root / "lib/superpin/icount2.so").rename(self.root / "lib/superpin/renamed.so")
        self.assertEqual(self.superpin("renamed.so", self.loop).count, LOOP.count())
        stats, = harness.read_stats(self.tmp / "stats")
        self.assertEqual((stats["mode"], stats["verified"]), ("sliced", stats["slices"]))

    def test_a_new_image_is_followed(self):
        counts = self.superpin("icount2.so", "sh", "-c", f"exec {self.loop}").counts
        self.assertEqual(counts[1:], [LOOP.count()])

    def test_through_a_symbolic_link(self):
        (self.tmp / "link").symlink_to(self.root / "bin/superpin")
        result = harness.run(["./link", "-t", "icount2.so", "--", self.loop], cwd=self.tmp,
                             **NOBODY)
        self.assertEqual(result.check().count, LOOP.count())

    def test_the_examples_build_outside_the_tree(self):
        flags = harness.run(["pkg-config", "--cflags", "superpin"],
                            env={"PKG_CONFIG_PATH": str(self.root / "lib/pkgconfig")}).check()
        for name in "null", "icount1", "icount2":
            source = shutil.copy(harness.ROOT / f"examples/{name}.c", self.tmp)
            harness.run(["cc", "-O2", "-shared", "-fPIC", *shlex.split(flags.stdout), source, "-o",
                         "own.so"], cwd=self.tmp).check()
            self.assertEqual(self.superpin("./own.so", self.loop).counts,
                             [] if name == "null" else [LOOP.count()])
