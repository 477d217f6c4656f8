"""Transcripts made from text, as a recogniser would give them."""

import re

from voxlane.text.spoken import HAN
from voxlane.transcript import HotwordHit, Segment, Transcript, Word

WORD_SECONDS = 0.25
_WORD = re.compile(rf"\{{[^}}]+\}}|<[^>]+>|[{HAN}]|[^\s{HAN}{{<]+")


def said(language, *turns, pause=1.0):
    """`turns` alternate between channels 0 and 1.

    In each, "|" is a pause that starts a new segment, {braces} make a hotword, and <brackets> make one word.
    """
    segments, hits, time = [], [], 0.0
    for number, turn in enumerate(turns):
        for part in turn.split("|"):
            words = []
            for text in _WORD.findall(part):
                word = Word(text.strip("{}<>"), time, time + WORD_SECONDS, 0.9)
                if text.startswith("{"):
                    hits.append(HotwordHit(word.word, number % 2, word.start, word.end))
                words.append(word)
                time = word.end
            segments += [Segment.of(number % 2, words)] if words else []
            time += pause
    return Transcript.of(segments, language=language, duration=time, hotwords=hits)


def words_of(transcript, channel=0):
    return [word for segment in transcript.segments if segment.channel == channel for word in segment.words]
