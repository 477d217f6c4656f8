"""Decoders and compiled phrase lists, kept for the next part or job that pins the same things."""

import tarfile
import tempfile
from functools import lru_cache

from pydantic import TypeAdapter

from voxlane.lm.folder import LanguageModel
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder
from voxlane.search.phrases import Phrase

from ..common.catalog import ServedModel
from ..common.options import Inline, to_phrases
from ..common.platform import Platform
from ..common.problems import Problem
from ..common.worker import Work

PHRASES = TypeAdapter(list[Phrase])


def search_for(work: Work) -> tuple[Decoder, Bias]:
    pins, platform = work.job.pins, work.platform
    try:
        decoder = _decoder(platform, work.model, pins["lm"] and pins["lm"]["key"], work.job.options["rescore"])
        lists = tuple(pin["key"] for pin in pins["hotword_lists"])
        enforced = sum(pin["enforced"] for pin in pins["hotword_lists"])
        return decoder, _bias(platform, decoder, lists[:enforced], work.job.inline_key, lists[enforced:])
    except FileNotFoundError as error:
        raise Problem("resource_unavailable", "a list or language model that the job pinned was deleted") from error


@lru_cache(maxsize=32)
def _decoder(platform: Platform, served: ServedModel, lm_key: str | None, rescore: bool) -> Decoder:
    model = platform.catalog.load(served)
    if not lm_key:
        return Decoder(model, rescore=rescore)
    # The arrays stay mapped after their files are removed, and the space is freed when the decoder is.
    with tempfile.TemporaryDirectory(dir=platform.objects.scratch) as folder, platform.objects.open(lm_key) as file:
        with tarfile.open(fileobj=file) as archive:
            archive.extractall(folder, filter="data")
        return Decoder(model, lm=LanguageModel.open(folder, model.units), rescore=rescore)


@lru_cache(maxsize=64)
def _bias(
    platform: Platform, decoder: Decoder, enforced: tuple[str, ...], inline_key: str | None, others: tuple[str, ...]
) -> Bias:
    """Where a phrase stands twice, the search takes its first weight."""

    def read(keys: tuple[str, ...]) -> list[Phrase]:
        return [phrase for key in keys for phrase in PHRASES.validate_json(platform.objects.get(key))]

    inline = Inline.model_validate_json(platform.objects.get(inline_key)) if inline_key else Inline()
    slots = {name: to_phrases(names) for name, names in inline.slots.items()}
    return decoder.bias([*read(enforced), *to_phrases(inline.hotwords), *read(others)], slots)
