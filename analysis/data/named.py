"""Each named set, with its files, its credit and the figures that have been published on it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from doxa.analysis.data import sources
from doxa.analysis.data.bigtom import bigtom_items
from doxa.analysis.data.exploretom import prose_items, template_items
from doxa.analysis.data.hitom import hitom_items
from doxa.analysis.data.items import Item
from doxa.analysis.data.kosinski import irony_items, kosinski_items
from doxa.analysis.data.sources import Source
from doxa.analysis.data.tombench import tombench_items
from doxa.analysis.data.tomi import corrected_items, original_items

SYNTHETIC = "synthetic"


@dataclass(frozen=True, slots=True)
class NamedSet:
    about: str
    citation: str
    licence: str
    sources: tuple[Source, ...] = ()
    parse: Callable[..., list[Item]] = list
    """Takes the bytes of each source."""
    published: Mapping[str, float] = field(default_factory=dict)

    @property
    def sha256(self) -> str:
        joined = "".join(source.sha256 for source in self.sources)
        return joined if len(self.sources) == 1 else hashlib.sha256(joined.encode()).hexdigest()

    def to_json(self) -> dict[str, Any]:
        files = [{"url": s.url, "sha256": s.sha256, "path": str(s.path), "present": s.present} for s in self.sources]
        return {"about": self.about, "citation": self.citation, "licence": self.licence, "files": files}


# The published figures are those of DEL-ToM (Wu et al. 2025).
_HITOM = NamedSet(
    "200 questions on nested beliefs, of order 0 to 4",
    "Hi-ToM (He et al. 2023)",
    "Apache-2.0",
    (sources.HITOM,),
    partial(hitom_items, most_chapters=1),
    {
        "Qwen3-0.6B": 0.443,
        "Qwen3-0.6B, Best-of-1024": 0.6,
        "Qwen3-4B": 0.751,
        "Qwen3-4B, Best-of-1024": 0.845,
        "gpt-4o-mini": 0.75,
        "gpt-4o-mini, Best-of-4": 0.935,
        "o4-mini": 0.885,
    },
)
_BIGTOM = NamedSet(
    "200 pairs on what someone believes, truly or falsely",
    "BigToM (Gandhi et al. 2023)",
    "MIT",
    sources.BIGTOM_BELIEF,
    bigtom_items,
)
_EXPLORETOM = NamedSet(
    "11,123 questions on adversarial stories from templates",
    "ExploreToM (Sclar et al. 2024)",
    "CC BY-NC 4.0",
    (sources.EXPLORETOM,),
    template_items,
)
_KOSINSKI = NamedSet(
    "640 probes of unexpected contents and transfers",
    "Kosinski (2024), from the release of Wu et al.",
    "none stated",
    (sources.KOSINSKI,),
    kosinski_items,
    {
        "Qwen3-0.6B, transfers": 0.21,
        "Qwen3-0.6B, transfers, Best-of-1024": 0.275,
        "Qwen3-4B, transfers": 0.844,
        "Qwen3-4B, transfers, Best-of-1024": 0.894,
    },
)

NAMED_SETS = {
    "hitom": _HITOM,
    "hitom-all": replace(
        _HITOM,
        about="600 on nested beliefs, in stories of 1 to 3 chapters",
        parse=partial(hitom_items, most_chapters=3),
        published={},
    ),
    "tomi": NamedSet(
        "1,000 Sally-Anne questions, with corrected labels",
        "ToMi (Le et al. 2019), corrected by Sclar et al.",
        "CC BY-NC 4.0",
        (sources.TOMI,),
        corrected_items,
    ),
    "tomi-original": NamedSet(
        "ToMi's 5,994 test questions, some wrongly labelled",
        "ToMi (Le et al. 2019)",
        "CC BY-NC 4.0",
        (sources.TOMI_ZIP,),
        original_items,
    ),
    "bigtom": _BIGTOM,
    "bigtom-reworded": replace(
        _BIGTOM,
        about="BigToM's 200 pairs, with the cue of negation reversed",
        parse=partial(bigtom_items, reworded=True),
    ),
    "bigtom-action": replace(_BIGTOM, about="200 pairs on what someone will do", sources=sources.BIGTOM_ACTION),
    "kosinski": _KOSINSKI,
    "irony": replace(_KOSINSKI, about="12 remarks, each ironic and sincere", parse=irony_items, published={}),
    "exploretom": _EXPLORETOM,
    "exploretom-prose": replace(
        _EXPLORETOM, about="400 questions on ExploreToM's stories, told as prose", parse=prose_items
    ),
    "tombench": NamedSet(
        "967 questions on faux pas, lies, jokes and irony",
        "ToMBench (Chen et al. 2024)",
        "MIT; for evaluation only",
        sources.TOMBENCH,
        tombench_items,
    ),
    SYNTHETIC: NamedSet("Simulated stories, new for each seed", "written by Doxa's simulator", "Apache-2.0"),
}


ANALYSIS_DATA = {
    "wikitext2": NamedSet(
        "For sparsity: general text, in the version with <unk>",
        "WikiText-2 (Merity et al. 2017)",
        "CC BY-SA",
        (sources.WIKITEXT_VALID, sources.WIKITEXT_TEST),
    ),
    "mmlu": NamedSet(
        "For sparsity: ten subjects, from a reformatted copy",
        "MMLU (Hendrycks et al. 2021)",
        "MIT",
        tuple(source for splits in sources.MMLU.values() for source in splits.values()),
    ),
    "projection": NamedSet(
        "For rsa: people's and GPT models' ratings",
        "Degen and Tonhauser (2021), Pan and Degen (2023), Pan and Bergen (2025)",
        "none stated",
        (
            sources.HUMAN_CERTAINTY,
            sources.HUMAN_BELIEF,
            sources.PRIOR_BINS,
            sources.RECORDED_RSA,
            *sources.RECORDED_PRIORS.values(),
            *sources.RECORDED_CERTAINTY.values(),
        ),
    ),
    "gelp": NamedSet(
        "For gelp: 7,680 items with people's answers",
        "GELP (Asami and Sugawara 2024)",
        "CC BY 4.0",
        (sources.GELP_FOR_MODELS, sources.GELP_FOR_PEOPLE),
    ),
    "nli": NamedSet(
        "For gelp grid: 10,760 training pairs",
        "Kaushik, Hovy and Lipton (2020), on SNLI; Min et al. (2020), on MNLI",
        "Apache-2.0 and MIT; SNLI is CC BY-SA 4.0",
        (sources.SNLI_TRAIN, sources.SNLI_DEV, sources.INVERTED, sources.PASSIVISED),
    ),
    "litbank": NamedSet(
        "For train: 100 openings of novels, with their coreference and speakers",
        "LitBank (Bamman et al. 2019, 2020; Sims and Bamman 2020)",
        "CC BY 4.0",
        sources.published("litbank"),
    ),
    "fairytales": NamedSet(
        "For train: the tales that the labelled passages point into",
        "FairytaleQA (Xu et al. 2022)",
        "Apache-2.0",
        sources.published("fairytales"),
    ),
}


def all_data() -> dict[str, NamedSet]:
    return NAMED_SETS | ANALYSIS_DATA
