"""Which plugins a config needs. The local runtime's packages have none."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gate.engines.opensearch.setup import NodeRequest, Resource
from gate.model.section import one_or_many
from gate.repo.structured import entries

# Each plugin, and the names of its field types and analysis components.
_COMPONENTS = {
    "k-NN": "knn_vector",
    "neural-search": "semantic",
    "analysis-icu": r"icu_\w+",
    "analysis-kuromoji": r"kuromoji\w*|ja_stop",
    "analysis-nori": r"nori\w*",
    "analysis-phonetic": "phonetic",
    "analysis-smartcn": r"smartcn\w*",
    "analysis-stempel": "polish|polish_stem|polish_stop",
    "analysis-ukrainian": "ukrainian",
}
_NAMES_A_COMPONENT = re.compile(r"(.*\.)?(type|tokenizer|(char_)?filter|(search_|search_quote_)?analyzer|normalizer)")
_PROCESSORS = {
    "neural-search": "normalization-processor|score-ranker-processor|text_embedding|text_image_embedding|"
    "sparse_encoding|text_chunking|neural_query_enricher|neural_sparse_two_phase_processor|rerank|"
    "hybrid_score_explanation",
    "ml-commons": "ml_inference",
}
_PATHS = {"LTR": r"_ltr\b.*", "ml-commons": "_plugins/_ml/.*", "k-NN": "_plugins/_knn/.*", "Querqy": ".*_querqy/.*"}


def needed_plugins(config: dict[str, Any], setup: Sequence[Resource | NodeRequest]) -> tuple[str, ...]:
    """`config` has flat settings, and mappings."""
    settings = config["settings"]
    analysis = {name: value for name, value in settings.items() if name.startswith("analysis.")}
    own_names = {part for name in analysis for part in name.split(".")[2:3]}
    components = [
        name
        for key, value in (*analysis.items(), *entries(config["mappings"]))
        if _NAMES_A_COMPONENT.fullmatch(key)
        for name in one_or_many(value)
        if isinstance(name, str) and (key.endswith("type") or name not in own_names)
    ]
    processors = [key for item in setup if isinstance(item, Resource) for key, _ in entries(item.body)]
    paths = [item.api if isinstance(item, Resource) else item.path for item in setup]
    plugins = {*_owners(_COMPONENTS, components), *_owners(_PROCESSORS, processors), *_owners(_PATHS, paths)}
    if any(name.partition(".")[0] == "knn" for name in settings):
        plugins.add("k-NN")
    return tuple(sorted(plugins))


def _owners(patterns: dict[str, str], names: Sequence[str]) -> Iterator[str]:
    return (plugin for plugin, pattern in patterns.items() if any(re.fullmatch(pattern, name) for name in names))
