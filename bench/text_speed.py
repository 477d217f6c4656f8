"""Speed and start-up of punctuation and normalisation on one core, beside wetext if it is installed.

python bench/text_speed.py DATA
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import click

from voxlane.text.spoken import TOKEN, clauses
from voxlane.text.writer import Writer
from voxlane.transcript import Segment, Transcript, Word

# Texts rich in numbers, said briskly (words or characters a second) and with no silence: the hard case for speed.
TEXTS = {"zh": ("punct-zh/test-crosswoz.txt", 5.0), "en": ("punct-en/test-earnings.txt", 3.0)}
CASES = Path(__file__).parents[1] / "tests" / "text" / "cases"
# The recogniser has loaded NumPy and ONNX Runtime already, so the clock starts after them.
START_UP = """
import time, numpy, onnxruntime
from voxlane.transcript import Segment, Transcript, Word
start = time.perf_counter()
from voxlane.text.writer import Writer
Writer({0!r}).write(Transcript.of([Segment.of(0, [Word("a", 0, 1, 1)])], language={0!r}, duration=1))
print(time.perf_counter() - start)
"""


def call(lines: list[str], language: str, rate: float, seconds: float) -> Transcript:
    """A two-channel transcript of about `seconds`, with a segment for each clause and a turn for each line."""
    segments: list[Segment] = []
    count = 0
    for number, line in enumerate(cycle(lines)):
        for clause in clauses(line, language):
            tokens = list(enumerate(TOKEN.findall(clause), count))
            segments.append(Segment.of(number % 2, [Word(t, n / rate, (n + 1) / rate, 0.9) for n, t in tokens]))
            count += len(tokens)
        if count / rate >= seconds:
            break
    return Transcript.of(segments, language=language, duration=count / rate)


def speed(work: Callable[[Transcript], object], transcripts: list[Transcript]) -> str:
    start = time.process_time()
    for transcript in transcripts:
        work(transcript)
    return f"{sum(transcript.duration for transcript in transcripts) / (time.process_time() - start):,.0f}x"


def start_up(language: str) -> str:
    runs = [float(subprocess.check_output([sys.executable, "-c", START_UP.format(language)])) for _ in range(5)]
    return f"{median(runs):.2f} s"


def measure(data: Path, language: str) -> dict[str, str]:
    file, rate = TEXTS[language]
    lines = (data / file).read_text(encoding="utf-8").splitlines()
    calls = [call(list(islice(cycle(lines), 50 * n, 50 * n + 200)), language, rate, 180) for n in range(30)]
    writer = Writer(language)
    writer.write(calls[0], redact=True)
    results = {
        "Start-up": start_up(language),
        "Punctuation and normalisation, 3-minute calls": speed(writer.write, calls),
        "The same, one 1-hour recording": speed(writer.write, [call(lines, language, rate, 3600)]),
        "The same, one 10-hour recording": speed(writer.write, [call(lines, language, rate, 36000)]),
        "The same with redaction, 3-minute calls": speed(lambda t: writer.write(t, redact=True), calls),
        "Normalisation alone": speed(Writer(language, punct=False).write, calls),
    }
    return results | (measure_peer(language, calls[:5]) if find_spec("wetext") else {})


def measure_peer(language: str, calls: list[Transcript]) -> dict[str, str]:
    from wetext import Normalizer

    normalise = Normalizer(lang=language, operator="itn").normalize
    rows = (CASES / f"{language}-normalisation.tsv").read_text(encoding="utf-8").splitlines()
    # wetext has no notion of pauses or hotwords, so those cases are left out.
    plain = [row.removesuffix("\t=") for row in rows if row.endswith("\t=") and not set(row) & set("{|")]
    changed = sum(normalise(text) != text for text in plain)
    return {
        "wetext, normalisation alone": speed(lambda t: [normalise(segment.text) for segment in t.segments], calls),
        "wetext rewrites, of our cases that must stay": f"{changed} of {len(plain)}",
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    chinese, english = measure(data, "zh"), measure(data, "en")
    print("| | Chinese | English |\n|---|---|---|")
    for name in chinese:
        print(f"| {name} | {chinese[name]} | {english[name]} |")


if __name__ == "__main__":
    main()
