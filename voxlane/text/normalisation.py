"""Inverse text normalisation: numbers said in words become digits, with the times of the words they replace."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

from voxlane.text.en.compounds import find_split_words
from voxlane.text.pieces import Line, Piece, merged
from voxlane.text.punctuation.labels import Pause
from voxlane.text.rules import BREAK, OPAQUE, STOP, Rewrite

Finder = Callable[[str], Iterator[Rewrite]]


class Normaliser:
    def __init__(self, language: str) -> None:
        # Compiling a language's rules is most of the start-up time, so the other language's are left unloaded.
        rules = import_module(f"voxlane.text.{language}.normalisation")
        self._passes: list[Finder] = [find_split_words] if language == "en" else []
        self._passes.append(rules.find_numbers)

    def normalise(self, pieces: Sequence[Piece]) -> list[Piece]:
        """One channel's pieces, with those of each rewritten number or word merged into one."""
        for find in self._passes:
            pieces = _rewritten(pieces, find)
        return list(pieces)


def _rewritten(pieces: Sequence[Piece], find: Finder) -> list[Piece]:
    line = Line([piece.text for piece in pieces], [_ending(piece) for piece in pieces])
    visible = list(line.text)
    for piece, start in zip(pieces, line.starts, strict=True):
        if piece.fixed:
            visible[start : start + len(piece.text)] = OPAQUE * len(piece.text)
    written: list[Piece] = []
    done = 0
    for words, rewrites in _by_words(line, find("".join(visible))):
        text, position = "", line.starts[words[0]]
        for rewrite in rewrites:
            between = line.text[position : rewrite.start]
            text += (between or " " * bool(text)) + rewrite.text  # two numbers must not run together
            position = rewrite.end
        text += line.text[position : line.starts[words[-1]] + len(pieces[words[-1]].text)]
        written += [*pieces[done : words.start], merged(pieces[words.start : words.stop], text)]
        done = words.stop
    return [*written, *pieces[done:]]


def _ending(piece: Piece) -> str:
    if piece.pause >= Pause.STOP:
        return STOP
    return BREAK if piece.mark or piece.pause == Pause.LONG else ""


def _by_words(line: Line, rewrites: Iterator[Rewrite]) -> list[tuple[range, list[Rewrite]]]:
    """Group rewrites that share a word, as they can when a Chinese word has several characters."""
    groups: list[tuple[range, list[Rewrite]]] = []
    for rewrite in rewrites:
        words = line.words_in(rewrite.start, rewrite.end)
        if groups and words.start in groups[-1][0]:
            earlier, group = groups.pop()
            groups.append((range(earlier.start, words.stop), [*group, rewrite]))
        else:
            groups.append((words, [rewrite]))
    return groups
