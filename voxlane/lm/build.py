"""Building a language model from text and ARPA files, and saving it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from voxlane.acoustic.units import WORD_START
from voxlane.errors import InputError, ModelError
from voxlane.folders import staged_folder
from voxlane.lm import corpus, kneser_ney
from voxlane.lm.arpa import read_arpa
from voxlane.lm.folder import FILES, LanguageModel, fingerprint
from voxlane.lm.grammar import slots_of, unit_graph
from voxlane.lm.mixing import interpolate
from voxlane.lm.ngrams import SPECIAL_WORDS, NgramModel
from voxlane.lm.pruning import prune
from voxlane.lm.speller import Speller
from voxlane.lm.target import Target
from voxlane.search.graph import Graph
from voxlane.search.weights import Weights
from voxlane.text.spoken import spoken

Over = Literal["units", "words"]

MAX_ORDER = 20
# docs/language-models.md has the measurements behind these.
DEFAULT_ORDER = {("zh", "units"): 5, ("en", "units"): 4, ("zh", "words"): 3, ("en", "words"): 3}
DEFAULT_WEIGHTS = {"zh": Weights(lm=0.5, unit_bonus=2.0), "en": Weights(lm=0.05, unit_bonus=0.2)}


@dataclass(frozen=True, slots=True)
class Recipe:
    """`texts` are pooled into the business's model. Each of `general_texts` and `arpas` is a model of its own."""

    texts: Sequence[Path] = ()
    general_texts: Sequence[Path] = ()
    arpas: Sequence[Path] = ()
    lexicon: Sequence[str] = ()  # words to keep whole and in the vocabulary
    over: Over | None = None  # by default what the ARPA files are over, or else units
    order: int | None = None
    text_share: float = 0.7  # the business model's share of the mixture; the others share the rest equally
    max_ngrams: int = 5_000_000


def estimate(recipe: Recipe, target: Target, notify: Callable[[str], None]) -> tuple[NgramModel, Over]:
    """Train, interpolate and prune. `notify` is told of words that the acoustic model cannot write."""
    if not (recipe.texts or recipe.general_texts or recipe.arpas):
        raise InputError("nothing to build from: give --text or --arpa")
    if recipe.order is not None and not 1 <= recipe.order <= MAX_ORDER:
        raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {recipe.order}")
    if not 0 < recipe.text_share < 1:
        raise InputError(f"the text's share must be between 0 and 1, not {recipe.text_share}")
    if recipe.order and not (recipe.texts or recipe.general_texts):
        raise InputError("--order is for training on text; an ARPA file keeps its own")
    given = [read_arpa(path) for path in recipe.arpas]
    over = _choose_kind(recipe, given, target)
    parts = [*_train(recipe, over, target, notify), *given]
    shares = [1.0] * len(parts)
    if recipe.texts and len(parts) > 1:
        shares[0] = recipe.text_share / (1 - recipe.text_share) * (len(parts) - 1)
    return prune(interpolate(parts, shares), recipe.max_ngrams), over


def compile_model(ngrams: NgramModel, over: Over, target: Target) -> LanguageModel:
    """Compile the graph. The weights are the language's defaults, which are cautious."""
    return LanguageModel(
        graph=unit_graph(ngrams, target.units) if over == "units" else _word_graph(ngrams, target),
        weights=DEFAULT_WEIGHTS[target.language],
        slots=tuple(slot.removeprefix("$") for slot in slots_of(ngrams)),
        units=fingerprint(target.units),
        over=over,
        ngrams=tuple(len(level.keys) for level in ngrams.levels),
    )


def check_destination(out: Path) -> None:
    """Only an earlier language model may be replaced."""
    if out.exists() and not (out.is_dir() and {path.name for path in out.iterdir()} in (FILES, set())):
        raise InputError(f"{out} holds something other than a language model; name a new folder")


def save(lm: LanguageModel, out: Path) -> None:
    """The folder appears whole or not at all. Processes that have the earlier one open keep reading that."""
    try:
        check_destination(out)
        with staged_folder(out, replace=True) as staged:
            lm.write(staged)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error


def _choose_kind(recipe: Recipe, arpas: Sequence[NgramModel], target: Target) -> Over:
    over = recipe.over or ("words" if recipe.lexicon else None)
    for path, arpa in zip(recipe.arpas, arpas, strict=True):
        kind = _kind_of(path, arpa, target)
        if over not in (None, kind):
            raise InputError(f"{path} is a model over {kind}, and cannot be part of one over {over}")
        over = kind
    if over == "units" and recipe.lexicon:
        raise InputError("a lexicon is for a model over words; leave out --lexicon or --over units")
    return over or "units"


def _kind_of(path: Path, arpa: NgramModel, target: Target) -> Over:
    """An ARPA file is over units if it has word pieces, or if its Chinese is all single characters."""
    words = set(arpa.words) - {*SPECIAL_WORDS, *slots_of(arpa)}
    chinese = [word for word in words if not word.isascii()] if target.language == "zh" else []
    if not (any(word.startswith(WORD_START) for word in words) or (chinese and max(map(len, chinese)) == 1)):
        return "words"
    # A general model may know many rare characters that the acoustic model lacks, so either share will do.
    if 2 * len(words.intersection(target.units.spellings)) < min(len(words), len(target.units.spellings)):
        raise InputError(f"{path}: its units are not this model's")
    return "units"


def _train(recipe: Recipe, over: Over, target: Target, notify: Callable[[str], None]) -> Iterator[NgramModel]:
    speller, unspellable = Speller(target.units, target.folder), Counter[str]()
    for paths in filter(None, [recipe.texts, *([path] for path in recipe.general_texts)]):
        text = corpus.read_clauses(paths, target.language)
        if over == "units":
            read = corpus.over_units(text, speller)
        else:
            lexicon = [spoken(entry, target.language) for entry in recipe.lexicon]
            read = corpus.over_words(text, speller, corpus.word_segmenter(target.language, lexicon), lexicon)
        unspellable += read.unspellable
        yield kneser_ney.train(read.words, read.tokens, recipe.order or DEFAULT_ORDER[target.language, over])
    if unspellable:
        commonest = ", ".join(word for word, _ in unspellable.most_common(10))
        notify(f"The model cannot write {len(unspellable):,} of the text's words, such as {commonest}")


def _word_graph(ngrams: NgramModel, target: Target) -> Graph:
    try:
        from voxlane.lm.word_graph import word_graph
    except ImportError as error:
        raise ModelError("a model over words needs the lm extra: run pip install '.[lm]' in the checkout") from error
    return word_graph(ngrams, Speller(target.units, target.folder))
