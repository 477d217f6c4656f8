"""`en` in fp32 and fp16 against transformers. Needs torch and transformers.

python bench/parity.py DATA FP32_FOLDER [FP16_FOLDER]
"""

import sys

import numpy as np
import torch
from sets import RATE, load, rows
from transformers import ParakeetFeatureExtractor, ParakeetForCTC

from voxlane.acoustic.model import AcousticModel
from voxlane.acoustic.sources import EN_REPOSITORY

torch.set_num_threads(1)
reference = ParakeetForCTC.from_pretrained(EN_REPOSITORY, dtype=torch.float32).eval()
extractor = ParakeetFeatureExtractor.from_pretrained(EN_REPOSITORY)
for folder in sys.argv[2:]:
    model = AcousticModel.load(folder)
    for row in rows(sys.argv[1], "librispeech-other")[1::40]:
        samples = load(row["audio"])[0]
        inputs, features = extractor(samples, sampling_rate=RATE, return_tensors="pt"), model.card.features(samples)
        states = model.encode_features(features)
        with torch.no_grad():
            expected = reference.encoder(**inputs).last_hidden_state[:, : len(states)]
            log_probs = reference(**inputs).logits[0, : len(states)].log_softmax(-1).numpy()
        gaps = {
            "features": features - inputs["input_features"][0, :-1].numpy(),
            "encoder": states - expected[0].numpy(),
            "log-probabilities": model.log_probs(states) - log_probs,
        }
        print(model.card.precision, row["id"], *(f"{name} {np.abs(gap).max():.1e}" for name, gap in gaps.items()))
