"""Decoders and compiled phrase lists, kept for the next part, job or stream that pins the same things."""

import tarfile
from functools import lru_cache
from pathlib import Path

from voxlane.lm.folder import LanguageModel
from voxlane.search.bias import Bias
from voxlane.search.decoder import Decoder

from ..common.catalog import ServedModel
from ..common.ledger.database import Record
from ..common.phrases import PhraseKeys, pinned, read_phrases
from ..common.platform import Platform


class _Search:
    def __init__(self, platform: Platform, decoder: Decoder) -> None:
        self.decoder = decoder

        @lru_cache(maxsize=64)
        def bias(keys: PhraseKeys) -> Bias:
            return decoder.bias(*read_phrases(platform.objects, keys))

        self.bias = bias


def search_for(platform: Platform, job: Record) -> tuple[Decoder, Bias]:
    served = ServedModel(**job.pins["model"])
    model, lm_key, rescore = platform.catalog.load(served), (job.pins["lm"] or {}).get("key"), job.options["rescore"]

    def open_search(folder: Path) -> _Search:
        if lm_key:
            with platform.objects.local(lm_key) as file, tarfile.open(fileobj=file) as archive:
                archive.extractall(folder, filter="data")
        lm = LanguageModel.open(folder, model.units) if lm_key else None
        return _Search(platform, Decoder(model, lm=lm, rescore=rescore))

    with pinned():
        search = platform.objects.cache.get((served.version, lm_key, rescore), open_search, keep_files=False)
        return search.decoder, search.bias(PhraseKeys.of(job))
