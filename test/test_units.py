"""The cmocka programs of test/unit/, as built by `make units`: plain, and under ASan and UBSan."""

import harness


class Units(harness.TestCase):
    def check(self, program):
        # Without randomisation, since GCC 12's ASan cannot start where the kernel uses 32 bits.
        result = harness.run(["setarch", "-R", harness.BUILD / "test" / program])
        self.assertIn("[  PASSED  ]", result.check().stderr)


for source in sorted((harness.TEST / "unit").glob("*.c")):
    harness.add_test(Units, source.stem, f"unit/{source.stem}")
    harness.add_test(Units, f"{source.stem}_sanitized", f"sanitized/{source.stem}")
