"""WeNet's Conformer, U2 and U2++: a published package, or an experiment folder, in any of the three YAML layouts."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from voxlane.acoustic.conformer import Conformer, SubsamplingLayer, Weights
from voxlane.acoustic.features import Features
from voxlane.acoustic.importers.checkpoint import read_checkpoint
from voxlane.acoustic.units import Units
from voxlane.errors import ModelError
from voxlane.textfile import read_text

RENAMES = {
    r"^encoder\.global_cmvn": "cmvn",
    r"^encoder\.embed\.conv": "subsample.conv",
    r"^encoder\.embed\.(out\.0|linear)": "subsample.out",
    r"^encoder\.encoders": "block",
    r"^ctc\.ctc_lo": "ctc",
    r"^decoder\.(left|right)_decoder": r"\1",
    r"^decoder": "left",
    r"(encoder\.)?after_norm": "final_norm",
    r"embed\.0": "embedding",
    r"output_layer": "out",
    r"(decoders\.\d+)\.self_attn": r"\1.self",
    r"(decoders\.\d+)\.feed_forward": r"\1.ff",
    r"decoders": "block",
    r"src_attn": "cross",
    r"norm1": "self.norm",
    r"norm2": "cross.norm",
    r"norm3": "ff.norm",
    r"feed_forward_macaron": "ff1",
    r"feed_forward": "ff2",
    r"norm_ff_macaron": "ff1.norm",
    r"norm_ff": "ff2.norm",
    r"norm_mha": "attention.norm",
    r"norm_conv": "conv.norm",
    r"norm_final": "norm",
    r"self_attn": "attention",
    r"linear_pos": "position",
    r"linear_|pos_(?=bias)": "",
    r"conv_module\.norm": "conv.inner_norm",
    r"conv_module": "conv",
    r"depthwise_conv": "depthwise",
    r"w_1|pointwise_conv1": "up",
    r"w_2|pointwise_conv2": "down",
}
# Layers that old versions saved but never ran, position tables, and batch norm's step counter.
UNUSED = r"concat_linear|\.pe$|num_batches_tracked$"

STRIDES = {"conv2d": (2, 2), "conv2d6": (2, 3), "conv2d8": (2, 2, 2)}

# Settings that leave no trace in the tensors, with the values that the graph implements. WeNet's default is first.
SUPPORTED: dict[str, tuple[object, ...]] = {
    "encoder": ("conformer",),
    "encoder_conf.input_layer": tuple(STRIDES),
    "encoder_conf.activation_type": ("swish",),
    "encoder_conf.pos_enc_layer_type": ("rel_pos",),
    "encoder_conf.normalize_before": (True,),
    "encoder_conf.concat_after": (False,),
    "encoder_conf.static_chunk_size": (0, -1),
    "encoder_conf.norm_eps": (1e-5,),
    "decoder": ("bitransformer", "transformer"),
    "decoder_conf.input_layer": ("embed",),
    "decoder_conf.activation_type": ("relu",),
    "decoder_conf.normalize_before": (True,),
    "decoder_conf.concat_after": (False,),
    "dataset_conf.feats_type": ("fbank",),
    "dataset_conf.fbank_conf.frame_length": (25,),
    "dataset_conf.fbank_conf.frame_shift": (10,),
    "dataset_conf.fbank_conf.window_type": ("povey",),
    "dataset_conf.resample_conf.resample_rate": (16000, 8000),
    "collate_conf.feature_extraction_conf.feature_type": ("fbank",),
    "collate_conf.feature_extraction_conf.frame_length": (25,),
    "collate_conf.feature_extraction_conf.frame_shift": (10,),
}


class _Package:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._config = yaml.safe_load(read_text(folder / "train.yaml"))
        except yaml.YAMLError as error:
            raise ModelError(f"{folder / 'train.yaml'}: {' '.join(str(error).split())}") from error
        for key, values in SUPPORTED.items():
            if self.setting(key) not in values:
                supported = " or ".join(map(str, values))
                raise ModelError(f"{folder / 'train.yaml'}: {key} is {self.setting(key)}; voxlane runs {supported}")

    def setting(self, key: str, default: Any = None) -> Any:
        value = self._config
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return SUPPORTED.get(key, (default,))[0] if value is None else value

    def find(self, names: Iterable[str | None]) -> Path | None:
        """Paths in the YAML are relative to the recipe that trained the model, and stale in a published package."""
        paths = [Path(name) for name in names if name]
        beside = [self.folder / path.name for path in paths]
        in_recipe = [
            parent / path for parent in self.folder.resolve().parents[:3] for path in paths if path.parent.name
        ]
        return next((path for path in beside + in_recipe if path.is_file()), None)


def choose_checkpoint(folder: Path) -> Path:
    """An averaged checkpoint is what WeNet's recipes decode with; a package calls it final.pt."""
    for pattern in ("avg*.pt", "final.pt", "*.pt"):
        match sorted(folder.glob(pattern)):
            case [only]:
                return only
            case [_, _, *_] as several:
                names = ", ".join(path.name for path in several[:5])
                raise ModelError(f"{folder} has several checkpoints ({names}): use `voxlane model import --checkpoint`")
    raise ModelError(f"{folder} has no checkpoint (*.pt). A libtorch package (final.zip) cannot be imported")


def read_wenet(folder: Path, checkpoint: Path | None = None) -> Conformer:
    package = _Package(folder)
    tensors = read_checkpoint(checkpoint or choose_checkpoint(folder))
    if "encoder.global_cmvn.mean" not in tensors:
        tensors |= _read_cmvn(package)
    weights = Weights(tensors, tensors.__getitem__, RENAMES, UNUSED)
    symbols = _read_symbols(package, len(weights["ctc.bias"]))
    # A YAML from another version of the recipe can be wrong about this, so the unit list comes first.
    special = package.setting("tokenizer_conf.special_tokens", {})
    sos, eos = (
        symbols.index("<sos/eos>") if "<sos/eos>" in symbols else special.get(name, len(symbols) - 1)
        for name in ("<sos>", "<eos>")
    )
    mel_bins = package.setting(
        "dataset_conf.fbank_conf.num_mel_bins", package.setting("collate_conf.feature_extraction_conf.mel_bins", 80)
    )
    strides = STRIDES[package.setting("encoder_conf.input_layer")]
    pieces = package.find([package.setting("tokenizer_conf.bpe_path"), *(path.name for path in folder.glob("*.model"))])
    causal = package.setting("encoder_conf.causal", False)
    return Conformer(
        weights,
        Features("kaldi", package.setting("dataset_conf.resample_conf.resample_rate"), mel_bins),
        Units(symbols, blank=package.setting("ctc_conf.ctc_blank_id", 0)),
        tuple(SubsamplingLayer(f"subsample.conv.{2 * index}", stride) for index, stride in enumerate(strides)),
        scale_input=True,
        relative_positions=False,
        causal=causal,
        streams=causal and package.setting("encoder_conf.use_dynamic_chunk", False),
        decoder_heads=package.setting("decoder_conf.attention_heads", 4),
        sos=sos,
        eos=eos,
        tokenizer_files={"units.model": pieces} if pieces else {},
    )


def _read_symbols(package: _Package, count: int) -> tuple[str, ...]:
    named = package.setting("tokenizer_conf.symbol_table_path")
    path = package.find(["units.txt", named, "data/dict/lang_char.txt", "words.txt"])
    if path is None:
        raise ModelError(f"{package.folder} has no unit list: copy the one it was trained with there, as units.txt")
    symbols = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        match line.split():
            case []:
                pass
            case [symbol, unit] if unit.isdecimal():
                symbols[int(unit)] = symbol
            case _:
                raise ModelError(f"{path}, line {number}: expected a symbol and its id")
    if sorted(symbols) != list(range(count)):
        raise ModelError(f"{path} lists {len(symbols)} units, but the checkpoint needs ids 0 to {count - 1}")
    return tuple(symbols[unit] for unit in range(count))


def _read_cmvn(package: _Package) -> dict[str, Any]:
    named = package.setting("cmvn_conf.cmvn_file", package.setting("cmvn_file"))
    if not named:
        return {}
    path = package.find([named])
    try:
        statistics = json.loads(read_text(path)) if path else {}
        mean, square = (np.array(statistics[key]) / statistics["frame_num"] for key in ("mean_stat", "var_stat"))
    except (KeyError, ValueError) as error:
        raise ModelError(f"{package.folder}: neither the checkpoint nor a JSON file {named} holds the CMVN") from error
    return {"cmvn.mean": mean, "cmvn.istd": (square - mean**2).clip(min=1e-20) ** -0.5}
