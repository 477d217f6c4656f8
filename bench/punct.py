"""Punctuation F1 on the test sets: clean, with simulated recognition errors, and with simulated pauses as well.

python bench/punct.py DATA [--models FOLDER]
"""

from __future__ import annotations

import random
from pathlib import Path

import click

from voxlane.text.punctuation.augmentation import misrecognised, simulated_pauses
from voxlane.text.punctuation.corpus import read_sentences
from voxlane.text.punctuation.scoring import evaluate
from voxlane.text.punctuation.tagger import Tagger

ERROR_RATE = 0.1


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="The output of scripts/train-punctuation.")
def main(data: Path, models: Path | None) -> None:
    sets = [(language, file) for language in ("en", "zh") for file in sorted(data.glob(f"punct-{language}/test-*"))]
    sets.append(("zh", Path(__file__).with_name("punct-calls-zh.txt")))
    runs = [(language, language, file) for language, file in sets]
    if models:
        runs.append(("zh", "zh-without-calls", sets[-1][1]))
        runs.append(("en", "en-without-primock57", data / "punct-en" / "test-primock57.txt"))
    print(f"| Model | Set | Comma | Period | Question | Overall | {ERROR_RATE:.0%} errors | Errors and pauses |")
    print("|---" * 8 + "|")
    for language, name, file in runs:
        tagger = Tagger(language, models / name if models else None)
        tokens = [token for sentence in read_sentences(file, language) for token in sentence]
        rng = random.Random(0)
        heard = misrecognised(tokens, ERROR_RATE, [token.text for token in tokens], rng)
        scores = [
            *evaluate(tagger, tokens).values(),
            evaluate(tagger, heard)["overall"],
            evaluate(tagger, heard, simulated_pauses(heard, rng))["overall"],
        ]
        print(f"| {name} | {file.stem} | " + " | ".join(f"{100 * score.f1:.1f}" for score in scores) + " |")


if __name__ == "__main__":
    main()
