"""Which compiler an engine's JVM starts with."""

import re
from collections.abc import Mapping, Sequence

from gate.model.search import IndexSpec, Jit, Search

# Below this, the optimising compiler costs more time than it wins back.
_MOST_WORK_FOR_QUICK_JIT = 50_000_000
# Far less with vectors, since only the optimising compiler gives Lucene its vector instructions.
_MOST_VECTOR_WORK_FOR_QUICK_JIT = 1_000_000
_VECTOR_TYPE = re.compile(rb"knn_vector|dense_vector|semantic_text|DenseVectorField")


def choose_jit(job: Mapping[IndexSpec, Sequence[Search]]) -> Jit:
    """`job` has each index to build, with its searches."""
    work = sum(_work(spec, len(searches)) for spec, searches in job.items())
    if work >= _MOST_VECTOR_WORK_FOR_QUICK_JIT and any(_has_vectors(spec, searches) for spec, searches in job.items()):
        return "normal"
    return "quick" if work < _MOST_WORK_FOR_QUICK_JIT else "late"


def _has_vectors(spec: IndexSpec, searches: Sequence[Search]) -> bool:
    """A vector field that is mapped dynamically shows only in the searches."""
    is_mapped = any(_VECTOR_TYPE.search(file.content) for file in spec.files)
    return is_mapped or any(b"query_vector" in search.request for search in searches)


def _work(spec: IndexSpec, searches: int) -> int:
    """Roughly, in bytes of corpus: a thousand searches cost about as much as loading it once."""
    return (spec.corpus.stored_bytes if spec.corpus else 0) * (1000 + searches) // 1000 + searches * 5000
