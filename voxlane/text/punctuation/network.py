"""The tagger in torch, for training."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from voxlane.text.punctuation.graph import LAYERS, Array, Weights
from voxlane.text.punctuation.labels import Case, Mark
from voxlane.text.punctuation.vocabulary import PAIR, PAUSE

WIDTH = 128
_HIDDEN = 128
_EXTRA_PAIR_DROPOUT = 0.2  # pairs are the easiest thing to learn by heart


class Network(nn.Module):
    """Embeddings, two bidirectional LSTM layers, and scores for the mark after each token and for its case.

    The starting table is frozen, and common entries learn an offset from it. Words that training never sees thus stay
    in the same space as those it does, and dropping offsets now and then makes the network use that space.
    """

    def __init__(self, table: Array, learned_rows: list[int], dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.table = torch.from_numpy(table)
        self.offset_rows = torch.zeros(len(table), dtype=torch.long)
        self.offset_rows[learned_rows] = torch.arange(1, len(learned_rows) + 1)
        self.offsets = nn.Parameter(torch.zeros(len(learned_rows) + 1, WIDTH))
        self.lstm = nn.LSTM(WIDTH, _HIDDEN, LAYERS, bidirectional=True, dropout=dropout)
        self.output = nn.Linear(2 * _HIDDEN, len(Mark) + len(Case))

    def forward(self, features: Tensor) -> Tensor:
        """[token, batch, feature] to [token, batch, marks + cases]."""
        if self.training:
            features = features.clone()
            features[..., PAIR] *= torch.rand(features.shape[:2]) > self.dropout + _EXTRA_PAIR_DROPOUT
        offset_rows = self.offset_rows[features]
        if self.training:
            offset_rows[..., :PAUSE] *= torch.rand(*features.shape[:2], 1) > self.dropout
        bag = nn.functional.embedding_bag
        summed = bag(features.flatten(0, 1), self.table, mode="sum")
        summed = summed + bag(offset_rows.flatten(0, 1), self.offsets, mode="sum", padding_idx=0)
        inputs = nn.functional.dropout(summed.view(*features.shape[:2], -1), self.dropout, self.training)
        states, _ = self.lstm(inputs)
        scores: Tensor = self.output(states)
        return scores

    def load_layers(self, layers: dict[str, Array]) -> None:
        tensors = {name: torch.from_numpy(array) for name, array in layers.items()}
        self.load_state_dict(tensors | {"offsets": self.offsets})

    def weights(self) -> Weights:
        layers = {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}
        return Weights(self.table.numpy() + layers.pop("offsets")[self.offset_rows.numpy()], layers)
