import pickle
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import torch

from tests.sounds import WENET_MODELS, mandarin
from voxlane import ModelError
from voxlane.acoustic.importers.checkpoint import read_checkpoint
from voxlane.acoustic.model import AcousticModel

ORIGINAL = WENET_MODELS / "random-new-layout"


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(ORIGINAL, tmp_path / "exp" / "conformer")


def change_tensors(package, change):
    tensors = torch.load(package / "final.pt")
    change(tensors)
    torch.save(tensors, package / "final.pt")


def change_yaml(package, old, new):
    (package / "train.yaml").write_text((package / "train.yaml").read_text().replace(old, new))


def encodes_like_the_original(source):
    ours, original = (AcousticModel.load(model).encode(mandarin()) for model in (source, ORIGINAL))
    return np.abs(ours - original).max() < 0.05


def test_checkpoints_are_read_as_torch_reads_them(tmp_path):
    base = torch.randn(6, 8)
    tensors = {"view": base.T[2:, 1::2], "half": base.half(), "brain": base.bfloat16(), "steps": torch.tensor(7)}
    torch.save(tensors, tmp_path / "model.pt")
    read = read_checkpoint(tmp_path / "model.pt")
    assert all(
        np.array_equal(read[name].astype(np.float32), tensor.float().numpy()) for name, tensor in tensors.items()
    )


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Copier:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Copier()))
    with pytest.raises(ModelError, match="only tensors"):
        read_checkpoint(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


def test_an_archive_is_imported_whatever_its_top_folder(tmp_path):
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        archive.add(ORIGINAL, "20220506_u2pp_conformer_exp")
    assert encodes_like_the_original(tmp_path / "model.tar.gz")


def test_an_experiment_folder_uses_its_averaged_checkpoint_and_its_recipes_dictionary(package, tmp_path):
    (package / "final.pt").rename(package / "avg_30.pt")
    (package / "epoch_1.pt").write_bytes(b"not this one")
    (tmp_path / "data" / "dict").mkdir(parents=True)
    (package / "units.txt").rename(tmp_path / "data" / "dict" / "lang_char.txt")
    assert encodes_like_the_original(package)


def test_several_checkpoints_need_a_choice(package, tmp_path, run_cli):
    (package / "final.pt").rename(package / "epoch_2.pt")
    (package / "epoch_1.pt").write_bytes(b"not this one")
    assert "--checkpoint" in run_cli("model", "import", package, tmp_path / "out").stderr
    assert run_cli("model", "import", package, tmp_path / "out", "--checkpoint", "epoch_2.pt").exit_code == 0
    assert encodes_like_the_original(tmp_path / "out")


def test_cmvn_comes_from_its_file_when_the_checkpoint_has_none(package):
    change_tensors(package, lambda tensors: [tensors.pop(f"encoder.global_cmvn.{name}") for name in ("mean", "istd")])
    assert encodes_like_the_original(package)
    (package / "global_cmvn").unlink()
    with pytest.raises(ModelError, match="CMVN"):
        AcousticModel.load(package)


def test_the_unit_list_overrules_a_yaml_from_another_version(package):
    change_yaml(package, "<sos>: 2", "<sos>: 39")
    assert AcousticModel.load(package).card.sos == 2


def test_word_pieces_make_english_words(package):
    symbols = ["<blank>", "<unk>", "<sos/eos>", "▁TAIL", "GATE", "▁", "'S", *(f"▁X{'X' * n}" for n in range(33))]
    (package / "units.txt").write_text(
        "".join(f"{symbol} {unit}\r\n" for unit, symbol in enumerate(symbols)), "utf-8-sig"
    )
    model = AcousticModel.load(package)
    assert model.language == "en"
    assert [word[0] for word in model.units.words([3, 4, 6, 5, 4, 3])] == ["tailgate's", "gate", "tail"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: change_tensors(p, lambda t: t.update({"encoder.adapter.weight": torch.ones(2)})), "encoder.adapter"),
        (lambda p: change_tensors(p, lambda t: t.pop("encoder.encoders.1.norm_ff.bias")), "block.1.ff2.norm.bias"),
        (lambda p: change_yaml(p, "activation_type: swish", "activation_type: gelu"), "activation_type is gelu"),
        (lambda p: change_yaml(p, "input_layer: conv2d6", "input_layer: conv2d"), "subsample.out"),
        (lambda p: change_yaml(p, "num_mel_bins: 80", "num_mel_bins: 40"), "do not fit"),
        (lambda p: change_yaml(p, "cmvn_conf:", "cmvn_conf: ["), "train.yaml"),
        (lambda p: (p / "units.txt").write_text("<blank> 0\n"), "needs ids 0 to 39"),
        (lambda p: (p / "units.txt").unlink(), "no unit list"),
        (lambda p: (p / "final.pt").write_bytes(b"PK"), "not a state dict"),
        (lambda p: (p / "final.pt").rename(p / "final.zip"), "libtorch"),
    ],
)
def test_a_package_that_would_run_wrongly_is_refused(package, spoil, message):
    spoil(package)
    with pytest.raises(ModelError, match=message):
        AcousticModel.load(package)
