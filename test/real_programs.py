"""Programs from Debian, each with a short job."""

import dataclasses
import shutil
import tempfile
import unittest
from pathlib import Path

import harness


@dataclasses.dataclass
class Program:
    name: str
    argv: list[str]
    setup: str = ""  # a shell command that makes its input, natively
    deterministic: bool = False
    may_go_serial: bool = False

    def run(self, function, *arguments, **how):
        """In a new folder, whose name has the same length each time, since counts depend on it."""
        with tempfile.TemporaryDirectory(prefix="superpin-") as folder:
            harness.run(["sh", "-ec", self.setup], cwd=folder, env={"HOME": folder}).check()
            result = function(*arguments, cwd=Path(folder), **how)
            made = Path(folder, "out")
            result.output += made.read_bytes() if made.exists() else b""
            return result

    def run_natively(self):
        result = self.run(harness.run, self.argv).check()
        assert result.output, f"it should print something, or make the file 'out'\n{result}"
        return result

    def run_and_compare(self, native, tool, options, **how):
        options = [*options, "-repeatable"] if self.deterministic else options
        result = self.run(harness.superpin, tool, self.argv, options=options, **how).check()
        assert result.output == native.output, f"the output is not the native one\n{result}"
        assert result.counts and all(result.counts), f"expected counts\n{result}"
        allowed = "serially" if self.may_go_serial else "\0"
        assert all(allowed in message for message in result.messages), f"a message\n{result}"
        return result


def python(text):
    return ["python3", "-S", "-c", text]


def installed(name):
    path = shutil.which(name)
    if not path:
        raise unittest.SkipTest(f"{name} is not installed")
    return path


# Where a slice's registers and stack come round again, so that only memory can tell its end.
COUNTING_LOOPS = [Program(f"{name}_loop", argv, deterministic=True) for name, argv in [
    ("lua", ["lua5.4", "-e", "local n = 0 for i = 1, 5000000 do n = n + 1 end print(n)"]),
    ("bash", ["bash", "-c", "for ((i = 0; i < 10000; i++)); do :; done; echo $i"]),
    ("perl", ["perl", "-e", "$n++ while $n < 600000; print $n"]),
    ("python", python("n = 0\nwhile n < 300000: n += 1\nprint(n)")),
]]

NUMBERS = "seq 140000 | sed 's/\\(.*\\)\\(..\\)/\\2\\1/' >in"
MAKEFILE = r"printf 'out: a b\n\tcat a b >out\na b:\n\techo made $@ >$@\n' >Makefile"
HISTORY = """git init -q; git config user.name A; git config user.email a@example.com
for n in 1 2 3; do seq $n $n 300 >file; git add file; git commit -qm $n; done"""

OTHERS = [
    Program("gzip", ["gzip", "-nc", "in"], "seq 60000 >in", deterministic=True),
    Program("pipeline", ["sh", "-c", "seq 5000 | grep 7 | sort -r | head -3"]),
    Program("gcc", ["gcc", "-O1", "-c", "in.c", "-o", "out"],
            "echo 'int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }' >in.c"),
    Program("make", ["make", "-sj2"], MAKEFILE),
    Program("xz_threads", ["xz", "-T2", "-0", "--block-size=100000", "-c", "in"], "seq 60000 >in"),
    Program("sort_threads", ["sort", "--parallel=2", "-S", "50M", "in"], NUMBERS),
    Program("sqlite_wal", ["sqlite3", "db", "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                           "CREATE TABLE t AS SELECT value FROM generate_series(1, 20000);"
                           "UPDATE t SET value = value * 2; SELECT sum(value) FROM t"]),
    Program("git_log", ["git", "log", "-p", "--format=%s"], HISTORY),
    Program("python_threads", python("""
import threading
sums = [0] * 3
def add(n): sums[n] = sum(i * n for i in range(100000))
threads = [threading.Thread(target=add, args=[n]) for n in range(3)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sums)""")),
    # Its semaphores are memory that is shared with live processes.
    Program("python_multiprocessing", python("""
import multiprocessing
with multiprocessing.Pool(2) as pool: print(pool.map(abs, range(-5, 5)))"""), may_go_serial=True),
]

USUAL = COUNTING_LOOPS + OTHERS


def node():
    return Program("node", [installed("node"), "-e", """
let sum = 0; for (let i = 0; i < 3e7; i++) sum = (sum * 31 + i) | 0;
require('fs').promises.readFile('/dev/null').then(() => console.log(sum))"""], may_go_serial=True)


def java():
    return Program("java", [installed("java"), "Main"], f"""cat >Main.java <<END
class Main {{ public static void main(String[] arguments) {{
    System.out.println(java.util.stream.IntStream.range(0, 30000000).parallel().sum()); }} }}
END
{installed("javac")} Main.java""", may_go_serial=True)


def go():
    return Program("go", ["./main"], f"""cat >main.go <<END
package main
import "fmt"
func add(sums chan int) {{ s := 0; for i := 0; i < 1e8; i++ {{ s += i % 7 }}; sums <- s }}
func main() {{ sums := make(chan int); go add(sums); go add(sums); fmt.Println(<-sums + <-sums) }}
END
{installed("go")} build main.go""")
