"""Training a tagger, from nothing, from pretrained embeddings or from another tagger."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from voxlane.errors import InputError
from voxlane.folders import staged_folder
from voxlane.text.punctuation.augmentation import epoch_text
from voxlane.text.punctuation.corpus import Sentence
from voxlane.text.punctuation.embeddings import pretrained_vectors
from voxlane.text.punctuation.folder import GRAPH_FILE, read_vocabulary, write_vocabulary
from voxlane.text.punctuation.graph import Weights, read_graph, write_graph
from voxlane.text.punctuation.labels import Mark, Pause, Token
from voxlane.text.punctuation.network import WIDTH, Network
from voxlane.text.punctuation.tagger import Tagger
from voxlane.text.punctuation.vocabulary import EDGE, RESERVED, Vocabulary, pair

_CHUNK_TOKENS = 80
_BATCH_CHUNKS = 24
_MIN_TOKENS = 2 * _CHUNK_TOKENS
_MIN_TOKENS_SEEN = 100_000
_MIN_TOKEN_COUNT = 4
_MIN_PAIR_COUNT = 10
_MAX_PAIRS = 8000
_ROW_SCALE = 0.6
_WARM_UP_SHARE = 0.03
_OFFSET_RATE_FACTOR = 4
_CASE_LOSS_WEIGHT = 0.3
_UNLABELLED = -100  # cross_entropy's default ignore_index


@dataclass(frozen=True)
class Recipe:
    """`start` is a model folder to go on from. Without one, `embeddings` may name a BERT model."""

    language: str
    epochs: int
    learning_rate: float
    dropout: float
    clean_share: float
    start: Path | None = None
    embeddings: str | None = None
    seed: int = 0
    threads: int = 1


def usual_epochs(sentences: Sequence[Sentence]) -> int:
    """Five, or up to twenty for a text so short that five would be only a few steps."""
    return min(max(5, _MIN_TOKENS_SEEN // sum(map(len, sentences))), 20)


def train(sentences: Sequence[Sentence], recipe: Recipe, out: Path) -> None:
    """Write a model to `out`, which must be new or empty. The folder appears whole or not at all."""
    tokens = [token.text for sentence in sentences for token in sentence]
    if len(tokens) < _MIN_TOKENS:
        raise InputError(f"{len(tokens)} words or characters are too few to train on; give at least {_MIN_TOKENS}")
    try:
        if out.exists() and any(out.iterdir()):
            raise InputError(f"{out}: already holds files; choose a new folder")
        with staged_folder(out) as staged:
            torch.set_num_threads(recipe.threads)
            torch.manual_seed(recipe.seed)
            vocabulary, network = _starting_point(tokens, recipe)
            _fit(network, vocabulary, sentences, recipe)
            write_graph(network.weights(), staged / GRAPH_FILE)
            write_vocabulary(staged, recipe.language, vocabulary)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error


def _starting_point(tokens: list[str], recipe: Recipe) -> tuple[Vocabulary, Network]:
    """The network before training, with a row for each common token and pair of the text."""
    known, weights = _prior(recipe)
    words = [word for word, count in Counter(tokens).most_common() if count >= _MIN_TOKEN_COUNT]
    pair_counts = Counter(map(pair, tokens, tokens[1:])).most_common(_MAX_PAIRS)
    pairs = [both for both, count in pair_counts if count >= _MIN_PAIR_COUNT]
    new_words, new_pairs = ([entry for entry in group if entry not in known.rows] for group in (words, pairs))
    vocabulary = Vocabulary([*known.entries, *new_words, *new_pairs])
    # A new word starts as what the model already made of it, so adding it changes nothing until it is trained.
    word_rows = [weights.table[list(known.pieces(word))].sum(axis=0) for word in new_words]
    if not (recipe.start or recipe.embeddings):  # nothing is known, so words need something to tell them apart
        word_rows = list(_ROW_SCALE * torch.randn(len(new_words), WIDTH).numpy())
    table = np.vstack([weights.table, *word_rows, np.zeros((len(new_pairs), WIDTH), np.float32)])
    network = Network(table, [vocabulary.rows[entry] for entry in (*RESERVED[1:], *words, *pairs)], recipe.dropout)
    if weights.layers:
        network.load_layers(weights.layers)
    return vocabulary, network


def _prior(recipe: Recipe) -> tuple[Vocabulary, Weights]:
    if recipe.start:
        Tagger(recipe.language, recipe.start)  # refuses a damaged model with a clear message
        return read_vocabulary(recipe.start, recipe.language), read_graph(recipe.start / GRAPH_FILE)
    reserved = np.zeros((len(RESERVED), WIDTH), np.float32)
    if not recipe.embeddings:
        return Vocabulary(RESERVED), Weights(reserved, {})
    entries, vectors = pretrained_vectors(recipe.embeddings, recipe.language, WIDTH)
    return Vocabulary([*RESERVED, *entries]), Weights(np.vstack([reserved, _ROW_SCALE * vectors]), {})


def _fit(network: Network, vocabulary: Vocabulary, sentences: Sequence[Sentence], recipe: Recipe) -> None:
    layers = [*network.lstm.parameters(), *network.output.parameters()]
    groups = [{"params": layers}, {"params": [network.offsets]}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    rng = random.Random(recipe.seed)
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc="Training", total=1.0, bar_format=layout, disable=None) as bar:
        for epoch in range(recipe.epochs):
            batches = list(_batches(*epoch_text(sentences, recipe.clean_share, rng), vocabulary))
            for step, (features, marks, cases) in enumerate(batches):
                progress = (epoch + (step + 0.5) / len(batches)) / recipe.epochs
                rate = recipe.learning_rate * min(progress / _WARM_UP_SHARE, 1, (1 - progress) / 0.7)
                for group, factor in zip(optimiser.param_groups, (1, _OFFSET_RATE_FACTOR), strict=True):
                    group["lr"] = rate * factor
                optimiser.zero_grad()
                torch.autograd.backward(_loss(network(features), marks, cases))
                torch.nn.utils.clip_grad_norm_(layers, 1.0)
                optimiser.step()
                bar.update(progress - bar.n)
        bar.update(1 - bar.n)


def _loss(scores: Tensor, marks: Tensor, cases: Tensor) -> Tensor:
    scores = scores.flatten(0, 1)
    mark_loss = cross_entropy(scores[:, : len(Mark)], marks.flatten(), reduction="sum")
    case_loss = cross_entropy(scores[:, len(Mark) :], cases.flatten(), reduction="sum")
    return (mark_loss + _CASE_LOSS_WEIGHT * case_loss) / len(scores)


def _batches(tokens: Sequence[Token], pauses: Sequence[Pause], vocabulary: Vocabulary) -> Iterator[list[Tensor]]:
    """One epoch of features, marks and cases, each [token, batch, ...], cut without regard to sentences."""
    columns = [
        torch.from_numpy(vocabulary.encode([token.text for token in tokens], pauses)),
        torch.tensor([_UNLABELLED if token.text == EDGE else int(token.mark) for token in tokens]),
        torch.tensor([_UNLABELLED if token.case is None else int(token.case) for token in tokens]),
    ]
    starts = torch.randperm(math.ceil(len(tokens) / _CHUNK_TOKENS)) * _CHUNK_TOKENS
    for batch in torch.split(starts, _BATCH_CHUNKS) if tokens else ():
        places = (torch.arange(_CHUNK_TOKENS)[:, None] + batch) % len(tokens)
        yield [column[places] for column in columns]
