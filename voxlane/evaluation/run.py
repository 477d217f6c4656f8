"""Transcribing a manifest in one or more ways, with each recording encoded once."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from voxlane.acoustic.encoded import EncodedSpeech
from voxlane.errors import AudioError
from voxlane.evaluation.manifest import Row
from voxlane.evaluation.results import FileResult, judge
from voxlane.pipeline import Outcome, Progress, Task
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.search.phrases import Phrase
from voxlane.transcriber import Decoded, Transcriber, assemble, decode_segment
from voxlane.transcript import Transcript, join_words


@dataclass(frozen=True)
class Setup:
    """One way to decode. Hotwords are always scored; `boosts` says whether the search is told of them."""

    decoder: Decoder
    boosts: bool


@dataclass
class Evaluation:
    results: dict[str, list[FileResult]]  # by setup
    hotwords: tuple[str, ...]  # scored in every row, besides the row's own
    audio_seconds: float = 0.0
    cpu_seconds: float = 0.0
    stage_cpu_seconds: dict[str, float] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)  # an ordered set


def ablations(transcriber: Transcriber, *, hotwords: bool) -> dict[str, Setup]:
    """Each combination of the language model and the hotwords that there are, ending with all of them."""
    full = transcriber.decoder
    plain = Decoder(transcriber.model, rescore=transcriber.rescore) if full.lm else full
    setups = {"none": Setup(plain, False)}
    if full.lm:
        setups["lm"] = Setup(full, False)
    if hotwords:
        setups["hotwords"] = Setup(plain, True)
    if full.lm and hotwords:
        setups["both"] = Setup(full, True)
    return setups


def evaluate(
    transcriber: Transcriber,
    rows: Sequence[Row],
    setups: Mapping[str, Setup],
    *,
    hotwords: Sequence[Phrase] = (),
    slots: Mapping[str, Sequence[Phrase]] | None = None,
    mix_channels: bool = False,
    redact: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """The text stages run on the last setup's transcript, for their cost. Words are scored as they were spoken."""
    stopwatch, language = transcriber.pipeline.stopwatch, transcriber.model.language
    compiled: dict[int, list[Bias]] = {}

    @lru_cache(maxsize=2 * len(setups))
    def bias(decoder: Decoder, row_hotwords: tuple[str, ...] | None) -> Bias:
        phrases = [] if row_hotwords is None else [*hotwords, *map(Phrase, row_hotwords)]
        return decoder.bias(phrases, slots if decoder is transcriber.decoder else None)

    def decode(biases: list[Bias], speech: EncodedSpeech) -> list[Decoded]:
        return [decode_segment(setup.decoder, own, speech) for setup, own in zip(setups.values(), biases, strict=True)]

    def tasks() -> Iterator[Task[list[Decoded]]]:
        for index, row in enumerate(rows):
            with stopwatch("decoder"):
                compiled[index] = [bias(s.decoder, row.hotwords if s.boosts else None) for s in setups.values()]
            yield Task(row.audio, partial(decode, compiled[index]), mix_channels)

    for setup in setups.values():
        _load_kernels(setup)
    listed = tuple(phrase.text for phrase in hotwords if phrase.weight > 0)
    evaluation = Evaluation({name: [] for name in setups}, listed)
    transcripts: list[tuple[Row, list[Transcript]]] = []
    started, stages_before = time.process_time(), dict(stopwatch.seconds)
    for index, outcome in enumerate(transcriber.pipeline.run_many(tasks(), progress)):
        row, biases = rows[index], compiled.pop(index)
        if isinstance(outcome, AudioError):
            evaluation.errors.append(str(outcome))
            continue
        each = [
            assemble(
                Outcome(outcome.duration, outcome.warnings, [decoded[way] for decoded in outcome.results]),
                own,
                language,
            )
            for way, own in enumerate(biases)
        ]
        transcriber.write(each[-1], redact=redact)
        transcripts.append((row, each))
        evaluation.audio_seconds += outcome.duration
        evaluation.warnings |= dict.fromkeys([*(f"{row.audio}: {w}" for w in outcome.warnings), *biases[-1].warnings])
    evaluation.cpu_seconds = time.process_time() - started
    evaluation.stage_cpu_seconds = {stage: spent - stages_before[stage] for stage, spent in stopwatch.seconds.items()}

    for row, each in transcripts:
        for name, transcript in zip(setups, each, strict=True):
            evaluation.results[name].append(judge(row, _pairs(row, transcript), language, listed))
    return evaluation


def _pairs(row: Row, transcript: Transcript) -> list[tuple[str, str]]:
    """What was said and what was written, for each of the row's references."""
    segments = transcript.segments
    return [
        (said, join_words(segment.text for segment in segments if channel in (None, segment.channel)))
        for channel, said in row.references({segment.channel for segment in segments}).items()
    ]


def _load_kernels(setup: Setup) -> None:
    """Compiled code is loaded on first use. That is part of loading the model, which the CPU time leaves out."""
    decoder, units = setup.decoder, setup.decoder.model.units
    unit = next(unit for unit, spelling in enumerate(units.spellings) if spelling.isalpha())
    log_probs = np.full((1, len(units.symbols)), -20, np.float32)
    log_probs[0, unit] = 0
    decoder.search(log_probs, decoder.bias([units.spellings[unit]] if setup.boosts else []))
