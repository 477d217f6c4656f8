"""Time, memory and size of `voxlane lm build`, how fast the result opens, and whether processes share it."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from voxlane.lm.folder import LanguageModel
from voxlane.lm.target import Target
from voxlane.textfile import read_text

BUILD = "from voxlane.cli import main; main()"
# Touches every page of the graph, then waits to be measured.
HOLD = """
import sys
from pathlib import Path
from voxlane.lm.folder import LanguageModel
graph = LanguageModel._read(Path(sys.argv[1])).graph
print(sum(int(array[::512].astype(bool).sum()) for array in graph[:5]), flush=True)
sys.stdin.read()
"""


def enlarged(text, times):
    """Copies in which a fifth of the words are swapped at random, so that n-grams keep growing as in real text."""
    rng, lines = np.random.default_rng(0), text.splitlines()
    words = np.array(text.split(), object)
    ends = np.cumsum([len(line.split()) for line in lines])[:-1]
    for _ in range(times - 1):
        mixed = np.where(rng.random(len(words)) < 0.2, rng.choice(words, len(words)), words)
        lines += map(" ".join, np.split(mixed, ends))
    return "\n".join(lines)


def build(text, over, out):
    start = time.perf_counter()
    arguments = ["lm", "build", "--model", "en", "--text", text, "--over", over, "--out", out]
    process = subprocess.Popen([sys.executable, "-c", BUILD, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the build failed")
    size = sum(file.stat().st_size for file in out.iterdir())
    print(
        f"  {time.perf_counter() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{usage.ru_maxrss / 1e6:.2f} GB at peak, {size / 1e6:.1f} MB on disk",
        flush=True,
    )


def report_sharing(folder):
    command = [sys.executable, "-c", HOLD, folder]
    holders = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for holder in holders:
        holder.stdout.readline()
    maps = Path(f"/proc/{holders[0].pid}/smaps").read_text()
    sizes = re.findall(rf"{re.escape(str(folder))}.*?^Rss:\s+(\d+).*?^Pss:\s+(\d+)", maps, re.DOTALL | re.MULTILINE)
    resident, own = np.array(sizes, int).sum(axis=0) * 1024 / 1e6
    print(f"  each of two processes has {resident:.1f} MB of it resident, and is charged for {own:.1f} MB")
    for holder in holders:
        holder.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of test sets")
    parser.add_argument("over", choices=["units", "words"])
    parser.add_argument("--times", type=int, default=1, help="enlarge the 5 MB text this many times")
    arguments = parser.parse_args()
    units, text = Target.of("en").units, arguments.data / "text/en-librispeech.txt.gz"
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.times > 1:
            Path(scratch, "text.txt").write_text(enlarged(read_text(text), arguments.times))
            text = Path(scratch, "text.txt")
        print(f"{len(read_text(text)) / 1e6:.1f} MB of text", flush=True)
        build(text, arguments.over, Path(scratch, "lm"))
        report_sharing(Path(scratch, "lm"))
        start = time.perf_counter()
        LanguageModel.open(Path(scratch, "lm"), units)
        print(f"  opens in {1000 * (time.perf_counter() - start):.1f} ms")


if __name__ == "__main__":
    main()
