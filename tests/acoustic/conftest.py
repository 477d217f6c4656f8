import json

import pytest


@pytest.fixture(scope="session")
def fastconformer(tmp_path_factory):
    """A small one with random weights: its folder, and transformers' model and feature extractor for it."""
    import torch
    from transformers import ParakeetCTCConfig, ParakeetFeatureExtractor, ParakeetForCTC

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "subsampling_conv_channels": 16}
    config = ParakeetCTCConfig(vocab_size=4, pad_token_id=3, encoder_config=sizes | {"num_attention_heads": 2})
    reference, extractor = ParakeetForCTC(config).eval(), ParakeetFeatureExtractor()
    for name, tensor in reference.state_dict().items():
        if tensor.is_floating_point():
            tensor += 0.15 * (torch.rand_like(tensor) if "var" in name else torch.randn_like(tensor))
    source = tmp_path_factory.mktemp("fastconformer")
    reference.save_pretrained(source)
    extractor.save_pretrained(source)
    tokenizer = {"model": {"vocab": {"<unk>": 0, "▁a": 1, "b": 2}}, "added_tokens": [{"id": 3, "content": "<pad>"}]}
    (source / "tokenizer.json").write_text(json.dumps(tokenizer))
    return source, reference, extractor
