"""Flashlight and pyctcdecode, set up to decode the same unit scores with the same n-grams."""

import logging

from voxlane.transcript import join_words


def flashlight(units, arpa, lm_weight, units_tried=20):
    """Its lexicon-free decoder at beam 20. It has no hotwords."""
    from flashlight.lib.text.decoder import CriterionType, LexiconFreeDecoder, LexiconFreeDecoderOptions
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    settings = LexiconFreeDecoderOptions(
        beam_size=20,
        beam_size_token=units_tried,
        beam_threshold=25,
        lm_weight=lm_weight,
        sil_score=0,
        log_add=True,
        criterion_type=CriterionType.CTC,
    )
    lm = KenLM(str(arpa), Dictionary(list(units.symbols)))
    decoder = LexiconFreeDecoder(settings, lm, units.blank, units.blank, [])

    def decode(log_probs, hotwords):
        frames = decoder.decode(log_probs.ctypes.data, *log_probs.shape)[0].tokens
        return "".join(units.spellings[unit] for unit, last in zip(frames, [-1, *frames], strict=False) if unit != last)

    return decode


def pyctcdecode(units, arpa, lm_weight, **settings):
    """At its default beam, pruning and hotword weight, but for `settings`."""
    from pyctcdecode import build_ctcdecoder

    logging.getLogger("pyctcdecode").setLevel(logging.ERROR)
    labels = ["" if unit == units.blank else symbol for unit, symbol in enumerate(units.symbols)]
    decoder = build_ctcdecoder(labels, str(arpa), alpha=lm_weight, beta=0.5, unk_score_offset=-3.0)
    return lambda log_probs, hotwords: decoder.decode(log_probs, hotwords=hotwords, **settings)


def transcribe_with(decode, utterances):
    return [
        join_words(decode(log_probs, utterance.hotwords) for log_probs in utterance.log_probs)
        for utterance in utterances
    ]
