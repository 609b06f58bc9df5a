"""Whether a side collapses its hits on the field that judgments name, as it does with a product's variants."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gate.config.rankgate_yml import QueryConfig
from gate.corpus.file_corpus import FileCorpus
from gate.model.search import ConfigFile
from gate.repo.trees import Folder

# As in `collapse: {field: family}`, `{!collapse field=family}` and `group.field`, in JSON, YAML or XML.
_COLLAPSE = re.compile(r"\bcollapse\b(?=(.{0,500}))|\bgroup\.(field\W+[\w.-]+)", re.S)
_FIELD = re.compile(r"(?<![\w.])field\W+([\w.-]+)")  # `inner_hits` can name other fields first


def with_collapsing(corpus: FileCorpus, query: QueryConfig, index: Sequence[ConfigFile], folder: Folder) -> FileCorpus:
    """The files are read as text, since the corpus is needed before any request is rendered.

    A wrong yes scores nothing wrongly: a ranking that holds an id twice is refused.
    """
    if corpus.is_collapsed or not corpus.may_have_variants:
        return corpus
    # An index's files hold a Solr handler's defaults, and stored templates.
    texts = [file.content.decode(errors="replace") for file in index]
    texts += [folder.file(query.path).text()] if query.path else []
    options = ("".join(found) for text in texts for found in _COLLAPSE.findall(text))
    fields = {field.removesuffix(".keyword") for text in options for field in _FIELD.findall(text)}
    return replace(corpus, is_collapsed=True) if corpus.id_field in fields else corpus
