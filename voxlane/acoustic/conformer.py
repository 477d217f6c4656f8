"""A trained Conformer in family-neutral terms: what an importer produces and the graph builder consumes.

Tensors go by these names, each with `.weight` and `.bias` unless it is a bare vector:

    cmvn.{mean,istd}    subsample.conv.N    subsample.out    final_norm    ctc
    block.N.{ff1,ff2}.{norm,up,down}        block.N.norm
    block.N.attention.{norm,q,k,v,out,position,bias_u,bias_v}
    block.N.conv.{norm,up,depthwise,inner_norm,down}
    {left,right}.{embedding,final_norm,out}
    {left,right}.block.N.{self,cross}.{norm,q,k,v,out}    {left,right}.block.N.ff.{norm,up,down}
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxlane.acoustic.features import Features, Floats
from voxlane.acoustic.units import Units
from voxlane.errors import ModelError


class Weights:
    """A checkpoint's tensors under neutral names. They are read on demand, and each must be used or declared unused."""

    def __init__(
        self, names: Iterable[str], read: Callable[[str], NDArray[Any]], renames: Mapping[str, str], unused: str
    ) -> None:
        """`renames` are regular-expression substitutions, applied in order; `unused` matches names to drop."""
        self._read = read
        self._sources: dict[str, str] = {}
        for source in names:
            if not re.search(unused, source):
                name = source
                for pattern, replacement in renames.items():
                    name = re.sub(pattern, replacement, name)
                self._sources[name] = source
        self._unread = set(self._sources)

    def __contains__(self, name: str) -> bool:
        return name in self._sources

    def __getitem__(self, name: str) -> Floats:
        if name not in self._sources:
            raise ModelError(f"the checkpoint has no tensor for {name}: it is not a Conformer of a supported kind")
        self._unread.discard(name)
        return np.asarray(self._read(self._sources[name]), np.float32)

    def count(self, prefix: str) -> int:
        """How many numbered layers `prefix.N` there are."""
        return len({name[len(prefix) :].split(".")[1] for name in self._sources if name.startswith(prefix + ".")})

    def check_all_read(self) -> None:
        if self._unread:
            names = sorted(self._sources[name] for name in self._unread)
            raise ModelError(
                f"the checkpoint has {len(names)} tensors that this Conformer has no place for: {', '.join(names[:3])}"
            )


@dataclass(frozen=True)
class SubsamplingLayer:
    """One square 2-D convolution over time and frequency."""

    name: str
    stride: int
    padding: int = 0
    relu: bool = True


@dataclass(frozen=True)
class Conformer:
    weights: Weights
    features: Features
    units: Units
    subsampling: tuple[SubsamplingLayer, ...]
    scale_input: bool
    # True: attention scores the distance from query to key (Transformer-XL). False: the key's own position (WeNet).
    relative_positions: bool
    causal: bool
    # Causal, and trained on chunks of every size, as WeNet's U2 models are.
    streams: bool = False
    decoder_heads: int = 0
    sos: int = 0
    eos: int = 0
    # Files to keep with the imported model, by the name they get there.
    tokenizer_files: Mapping[str, Path] = field(default_factory=dict)

    @property
    def subsampling_rate(self) -> int:
        return math.prod(layer.stride for layer in self.subsampling)

    @property
    def decoders(self) -> list[str]:
        return [side for side in ("left", "right") if self.weights.count(f"{side}.block")]
