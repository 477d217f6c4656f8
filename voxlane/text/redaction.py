"""Masking sensitive numbers in a transcript's words and in its other fields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from voxlane.text.pieces import Line, Piece, merged
from voxlane.text.punctuation.labels import Pause
from voxlane.text.rules import Rewrite
from voxlane.text.sensitive import Ending, find_sensitive, is_aside
from voxlane.transcript import join_words


def redact_text(text: str) -> str:
    """`text` with each sensitive number replaced by a mask such as [PHONE]."""
    parts, position = [], 0
    for start, end, mask in sorted(find_sensitive(text), key=lambda found: found.start):
        if start >= position:
            parts += [text[position:start], mask]
        position = max(position, end)
    return "".join(parts) + text[position:]


def redact_channels(channels: Sequence[Sequence[Piece]], ending: Ending = Ending.CLOSED) -> list[list[Piece]]:
    """Each channel's pieces, with those of a sensitive number merged into one mask for each turn that it spans.

    Each channel is read alone, which finds a number however long its pauses and whatever the listener says in them.
    Then all are read as one conversation, which finds groups read back, and answers to "what are the last four?".
    """
    readings = list(channels)
    if len(channels) > 1:
        readings.append(sorted((piece for pieces in channels for piece in pieces), key=lambda piece: piece.segment))
    found: dict[int, Rewrite] = {}  # by id of piece, with the span counted within that piece
    for pieces in readings:
        line = Line([piece.text for piece in pieces])
        for start, end, guess in find_sensitive(line.text, ending):
            indexes = line.words_in(start, end)
            # A number and its echo add up to the wrong length, so a kind already found for part of it stands.
            mask = next((found[id(pieces[index])].text for index in indexes if id(pieces[index]) in found), guess)
            for index in indexes:
                span = Rewrite(max(0, start - line.starts[index]), end - line.starts[index], mask)
                known = found.get(id(pieces[index]), span)
                found[id(pieces[index])] = Rewrite(min(known.start, span.start), max(known.end, span.end), known.text)
    return [_masked(pieces, found) for pieces in channels]


def _masked(pieces: Sequence[Piece], found: dict[int, Rewrite]) -> list[Piece]:
    groups: list[list[Piece]] = []
    open_mask = None  # the mask of the number that may go on in the next piece
    for piece in pieces:
        span = found.get(id(piece))
        if span and span.start == 0 and span.text == open_mask:
            groups[-1].append(piece)
        else:
            groups.append([piece])
        open_mask = span.text if span and span.end >= len(piece.text) and piece.pause != Pause.TURN else None
    masked = []
    for group in groups:
        first = found.get(id(group[0]))
        if first and not is_aside(join_words(piece.text for piece in group)):
            text = group[0].text[: first.start] + first.text + group[-1].text[found[id(group[-1])].end :]
            masked.append(replace(merged(group, text), fixed=True))
        else:
            masked += group
    return masked
