"""The cmocka programs of test/unit/, as built by `make units`: plain, and under ASan and UBSan."""

import harness


class Units(harness.TestCase):
    pass


def add(name, variant):
    def test(self):
        # Without randomisation, since GCC 12's ASan cannot start where the kernel uses 32 bits.
        result = harness.run(["setarch", "-R", harness.BUILD / "test" / variant / name])
        self.assertIn("[  PASSED  ]", result.check().stderr)

    setattr(Units, f"test_{name}_{variant}", test)


for source in sorted((harness.TEST / "unit").glob("*.c")):
    add(source.stem, "unit")
    add(source.stem, "sanitized")
