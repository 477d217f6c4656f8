"""From a transcript of spoken words to one that people can read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from voxlane.text.normalisation import Normaliser
from voxlane.text.pieces import Piece, channel_pieces
from voxlane.text.punctuation.labels import Case, Pause
from voxlane.text.punctuation.punctuator import Punctuator
from voxlane.text.redaction import redact_channels, redact_text
from voxlane.text.sensitive import Ending
from voxlane.text.spoken import check_language
from voxlane.transcript import HotwordHit, Segment, Transcript, Word, join_words


class Writer:
    """Punctuates, writes numbers in digits and redacts. It keeps no state between calls, so threads may share it.

    `punct` is True for the shipped model, False for none, or the folder of a trained one.
    """

    def __init__(self, language: str, *, punct: bool | str | Path = True, itn: bool = True) -> None:
        check_language(language)
        folder = None if isinstance(punct, bool) else Path(punct)
        self._punctuator = None if punct is False else Punctuator(language, folder)
        self._normaliser = Normaliser(language) if itn else None

    def write(self, transcript: Transcript, *, redact: bool = False) -> Transcript:
        if not (self._punctuator or self._normaliser or redact):
            return transcript
        # The tagger goes first, as it was trained on spoken words. Its marks then tell one number from the next.
        channels = channel_pieces(transcript)
        for pieces in channels:
            self._tag(pieces)
        hotwords, warnings = transcript.hotwords, transcript.warnings
        if redact:
            channels = redact_channels(channels)
            hotwords = _unmasked_hits(transcript, channels)
            warnings = tuple(map(redact_text, warnings))
        segments = [segment for pieces in channels for segment in self._segments(pieces, transcript)]
        return Transcript.of(
            segments, language=transcript.language, duration=transcript.duration, hotwords=hotwords, warnings=warnings
        )

    def write_next(
        self, spoken: Segment, hotwords: Sequence[HotwordHit], earlier: Sequence[Segment], redact: bool
    ) -> tuple[Segment, tuple[HotwordHit, ...]]:
        """One utterance of a live stream. Those `earlier` can no longer change, but redaction reads them."""
        transcript, channels = _live_pieces(spoken, hotwords, earlier)
        self._tag(_newest(channels, transcript))
        hits = transcript.hotwords
        if redact:
            channels = redact_channels(channels, Ending.PAUSED)
            hits = _unmasked_hits(transcript, channels)
        return self._segments(_newest(channels, transcript), transcript)[0], hits

    def mask_partial(self, spoken: Segment, earlier: Sequence[Segment]) -> str:
        """An unfinished utterance as it was spoken, without anything that could grow into a sensitive number."""
        transcript, channels = _live_pieces(spoken, (), earlier)
        return join_words(piece.text for piece in _newest(redact_channels(channels, Ending.OPEN), transcript))

    def _tag(self, pieces: Sequence[Piece]) -> None:
        if self._punctuator:
            tags = self._punctuator.tag([piece.text for piece in pieces], [piece.pause for piece in pieces])
            for piece, (mark, case) in zip(pieces, tags, strict=True):
                piece.mark, piece.case = mark, Case.LOWER if piece.fixed else case

    def _segments(self, pieces: Sequence[Piece], transcript: Transcript) -> list[Segment]:
        if self._normaliser:
            pieces = self._normaliser.normalise(pieces)
        texts = [piece.text for piece in pieces]
        if self._punctuator:
            texts = self._punctuator.attach(texts, [(piece.mark, piece.case) for piece in pieces])
        return [
            Segment.of(
                transcript.segments[index].channel,
                [Word(text, piece.start, piece.end, piece.confidence) for piece, text in group],
            )
            for index, group in groupby(zip(pieces, texts, strict=True), lambda pair: pair[0].segment)
        ]


def _live_pieces(
    spoken: Segment, hotwords: Sequence[HotwordHit], earlier: Sequence[Segment]
) -> tuple[Transcript, list[list[Piece]]]:
    transcript = Transcript("", "", spoken.end, (*earlier, spoken), tuple(hotwords))
    channels = channel_pieces(transcript)
    for pieces in channels:
        for piece in pieces:
            if piece.segment < len(earlier):
                piece.pause = Pause.TURN  # so that no mask takes a new word into an utterance that has been sent
    return transcript, channels


def _newest(channels: Sequence[Sequence[Piece]], transcript: Transcript) -> list[Piece]:
    return [piece for pieces in channels for piece in pieces if piece.segment == len(transcript.segments) - 1]


def _unmasked_hits(transcript: Transcript, channels: Sequence[Sequence[Piece]]) -> tuple[HotwordHit, ...]:
    """The hits whose words came through redaction untouched. The others would give away what was masked."""
    before = {(s.channel, word.start, word.end): word.word for s in transcript.segments for word in s.words}
    after = {(transcript.segments[p.segment].channel, p.start, p.end): p.text for pieces in channels for p in pieces}
    return tuple(
        replace(hit, phrase=redact_text(hit.phrase))
        for hit in transcript.hotwords
        if (place := (hit.channel, hit.start, hit.end)) in after and after[place] == before.get(place)
    )
