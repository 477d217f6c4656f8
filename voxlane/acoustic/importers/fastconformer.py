"""NVIDIA's FastConformer CTC, in the layout that Hugging Face publishes it in (`ParakeetForCTC`)."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy, and so safetensors, bfloat16)
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from voxlane.acoustic.conformer import Conformer, SubsamplingLayer, Weights
from voxlane.acoustic.features import Features
from voxlane.acoustic.units import Units
from voxlane.errors import ModelError

FILES = ["config.json", "preprocessor_config.json", "tokenizer.json", "model.safetensors"]

RENAMES = {
    r"^encoder\.subsampling\.layers": "subsample.conv",
    r"^encoder\.subsampling\.linear": "subsample.out",
    r"^encoder\.layers": "block",
    r"^ctc_head": "ctc",
    r"conv\.norm": "conv.inner_norm",
    r"norm_feed_forward(\d)": r"ff\1.norm",
    r"norm_self_att": "attention.norm",
    r"norm_conv": "conv.norm",
    r"norm_out": "norm",
    r"feed_forward": "ff",
    r"self_attn": "attention",
    r"relative_k_proj": "position",
    r"o_proj": "out",
    r"_proj": "",
    r"depthwise_conv": "depthwise",
    r"linear1|pointwise_conv1": "up",
    r"linear2|pointwise_conv2": "down",
}

# Settings that leave no trace in the tensors, and the values that the graph and the features implement.
SUPPORTED = {
    "model_type": "parakeet_ctc",
    "hidden_act": "silu",
    "subsampler_hidden_act": "relu",
    "subsampling_conv_stride": 2,
    "subsampling_conv_kernel_size": 3,
    "sampling_rate": 16000,
    "win_length": 400,
    "hop_length": 160,
    "n_fft": 512,
    "preemphasis": 0.97,
}


def read_fastconformer(folder: Path) -> Conformer:
    def read_tensor(name: str) -> NDArray[Any]:
        # Opened anew each time, so that pages already converted do not stay mapped.
        with safe_open(folder / FILES[-1], "numpy") as file:
            tensor: NDArray[Any] = file.get_tensor(name)
        return tensor

    try:
        config, preprocessor, tokenizer = (json.loads((folder / name).read_bytes()) for name in FILES[:-1])
        settings = config.get("encoder_config", {}) | config | preprocessor
        for key, value in SUPPORTED.items():
            if settings.get(key, value) != value:
                raise ModelError(f"{folder}: {key} is {settings[key]}; voxlane runs {value}")
        with safe_open(folder / FILES[-1], "numpy") as file:
            weights = Weights(file.keys(), read_tensor, RENAMES, unused=r"num_batches_tracked$")
        vocabulary = tokenizer["model"]["vocab"]  # BPE: piece to id. Unigram: (piece, score) in order of id.
        pieces = sorted(vocabulary, key=vocabulary.__getitem__) if isinstance(vocabulary, dict) else dict(vocabulary)
        symbols = dict(enumerate(pieces)) | {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
        units = Units(tuple(symbols[unit] for unit in range(len(weights["ctc.bias"]))), blank=config["pad_token_id"])
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise ModelError(f"{folder}: not a whole FastConformer CTC model ({type(error).__name__}: {error})") from error

    # One full convolution, then depthwise and pointwise pairs. The gaps in the numbering are the activations.
    subsampling = [SubsamplingLayer("subsample.conv.0", stride=2, padding=1)]
    for pair in range(weights.count("subsample.conv") // 2):
        subsampling.append(SubsamplingLayer(f"subsample.conv.{3 * pair + 2}", stride=2, padding=1, relu=False))
        subsampling.append(SubsamplingLayer(f"subsample.conv.{3 * pair + 3}", stride=1))
    return Conformer(
        weights,
        Features("nemo", settings.get("sampling_rate", 16000), settings.get("feature_size", 80)),
        units,
        tuple(subsampling),
        scale_input=settings.get("scale_input", True),
        relative_positions=True,
        causal=False,
        tokenizer_files={"tokenizer.json": folder / "tokenizer.json"},
    )
