"""What could move a ranking, and that our core is not given as production's is."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, canonicalize, tostring

from gate.engines.solr import ltr, solrconfig
from gate.engines.solr.layout import (
    DATA,
    LIB,
    REPLACED,
    SOLRCONFIG,
    by_name,
    command_texts,
    jars_of_directive,
    properties_of,
    under,
)
from gate.engines.solr.properties import filled
from gate.model.search import ConfigFile, IndexSpec, Omission, fingerprint

_SOLRS_OWN_JARS = re.compile(r"(^|/)(modules|contrib|dist)(/|$)")
_PLAIN_MERGE_POLICY = re.compile(r"(solr|org\.apache\.solr\.index)\.\w+MergePolicyFactory")
_EXACT_STATS_CACHE = re.compile(r"\.Exact(Shared)?StatsCache$")
# Solr's default configset has this chain, and switches it off with a property.
_SCHEMALESS_CHAIN = "add-unknown-fields-to-the-schema"


class Omissions:
    """solrconfig.HARMLESS lists the rest of what is left out."""

    def __init__(self, spec: IndexSpec, *, in_cloud: bool) -> None:
        self._files, self._shards, self._in_cloud = by_name(spec.files), spec.engine.shards, in_cloud
        self._root, self._properties = solrconfig.parse(SOLRCONFIG, self._files), properties_of(self._files)
        self._origin = self._files[SOLRCONFIG].origin

    def of_config(self, *, searches_vectors: bool) -> Iterator[Omission]:
        yield from self._core_properties()
        yield from self._lib_directives()
        yield from self._segment_settings(searches_vectors=searches_vectors)
        yield from self._term_statistics()
        yield from self._update_processors()
        yield from self._files_left_out()

    def of_external_fields(self, names: Iterable[str]) -> Iterator[Omission]:
        for field in names:
            if not has_external_file(self._files, field):
                name = f"external_{field}"
                reason = f"Every document has the default value. Add the file in rankgate.yml: files: {{{name}: PATH}}"
                yield Omission(self._origin, name, "", f"The file of this ExternalFileField is missing. {reason}")

    def of_exact_statistics(self) -> Iterator[Omission]:
        """Our core scores the same with and without ExactStatsCache. Production's shards do not."""
        if any(map(_EXACT_STATS_CACHE.search, self._stats_caches())):
            reason = "Without ExactStatsCache each shard scores with its own term statistics, and RankGate never does."
            yield Omission(self._origin, "statsCache", "exact", reason, only_edits_matter=True)

    def _in_config(self, key: str, elements: Iterable[Element], reason: str) -> Omission:
        written = (canonicalize(tostring(element, encoding="unicode"), strip_text=True) for element in elements)
        return Omission(self._origin, key, fingerprint(filled(text, self._properties) for text in written), reason)

    def _core_properties(self) -> Iterator[Omission]:
        reasons = {
            "configSet": "The core takes its config from this configset, and RankGate from the folder under index.",
            "properties": "The file that it names is not in the repository, so its values were not used.",
        }
        for key, reason in reasons.items():
            if value := self._properties.get(key):
                yield Omission("core.properties", key, fingerprint([value]), reason)

    def _lib_directives(self) -> Iterator[Omission]:
        unresolved = [
            directive
            for number, directive in enumerate(self._root.iterfind("lib"))
            if not under(self._files, jars_of_directive(number))
            and not _SOLRS_OWN_JARS.search(directive.get("dir") or directive.get("path", ""))
        ]
        if unresolved:
            reason = "It leads to no jar in the repository. Put the jars in a lib folder beside conf."
            yield self._in_config("lib", unresolved, reason)

    def _segment_settings(self, *, searches_vectors: bool) -> Iterator[Omission]:
        for path in solrconfig.SEGMENT_SETTINGS:
            settings = self._root.findall(path)
            if not searches_vectors and any(map(self._is_custom_policy, settings)):
                yield self._in_config(path, settings, "RankGate merges with a policy that keeps corpus order.")
            elif settings:
                reason = "RankGate cuts segments in its own way, and a vector search finds other neighbours in others."
                yield self._in_config(path, settings, reason)._replace(is_dormant=not searches_vectors)

    def _is_custom_policy(self, setting: Element) -> bool:
        wrapped = (child.text or "" for child in setting if child.get("name", "").endswith(".class"))
        classes = (filled(name, self._properties).strip() for name in [setting.get("class", ""), *wrapped])
        return any(name and not _PLAIN_MERGE_POLICY.fullmatch(name) for name in classes)

    def _term_statistics(self) -> Iterator[Omission]:
        """One core has exact statistics, and our copy gives them to several shards."""
        classes = self._stats_caches()
        if any(map(_EXACT_STATS_CACHE.search, classes)):
            return
        reason = "RankGate scores with the term statistics of the whole corpus, and this config with each shard's."
        if classes:
            yield Omission(self._origin, "statsCache", fingerprint(classes), reason)
        elif self._shards > 1:
            yield Omission(self._origin, "engine.shards", str(self._shards), reason, edit_warning=reason)

    def _stats_caches(self) -> list[str]:
        return [filled(cache.get("class", ""), self._properties) for cache in self._root.iterfind("statsCache")]

    def _update_processors(self) -> Iterator[Omission]:
        if timers := self._root.findall(solrconfig.EXPIRY_TIMER):
            reason = "RankGate deletes no expired documents, since the timer follows the machine's clock."
            yield self._in_config("autoDeletePeriodSeconds", timers, reason)
        for chain in self._root.iterfind("updateRequestProcessorChain"):
            if not self._is_chosen(chain):
                names = {
                    name.strip() for key in ("processor", "post-processor") for name in chain.get(key, "").split(",")
                }
                shared = [found for found in self._root.iterfind("updateProcessor") if found.get("name") in names]
                reason = "No document went through it. If your indexer asks for it, make it /update's update.chain."
                yield self._in_config(f"updateRequestProcessorChain {chain.get('name')}", [chain, *shared], reason)

    def _is_chosen(self, chain: Element) -> bool:
        """Whether the config itself says when the chain runs, and not a request that we never see."""
        name = chain.get("name")
        if name in (None, _SCHEMALESS_CHAIN) or filled(chain.get("default", ""), self._properties) == "true":
            return True
        named = (element.text or "" for element in self._root.iterfind(".//*[@name='update.chain']"))
        sets = (file.content.decode(errors="replace") for file in under(self._files, "conf/params.json"))
        return any(filled(text, self._properties).strip() == name for text in named) or any(
            f'"{name}"' in text for text in [*sets, *command_texts(self._files)]
        )

    def _files_left_out(self) -> Iterator[Omission]:
        reasons = {
            REPLACED + name: "The files under ltr take the place of this saved store. Move its definitions there."
            for name in ltr.SAVED_STORES
        }
        if self._in_cloud:
            reasons[LIB] = "SolrCloud takes no jar in a configset, so the nodes' own jars were used."
            reasons[DATA] = "SolrCloud cannot be sent an ExternalFileField's values. Run without the engine URL."
        for prefix, reason in reasons.items():
            for file in under(self._files, prefix):
                if not re.search(rb'"managedList"\s*:\s*\[\s*\]', file.content):
                    yield Omission(file.origin, posixpath.basename(file.name), fingerprint([file.content]), reason)


def has_external_file(files: Mapping[str, ConfigFile], field: str) -> bool:
    """Return whether `files` has the values of the ExternalFileField `field`."""
    return any(f"{file.name}.".startswith(f"{DATA}external_{field}.") for file in under(files, DATA))


def of_joins(collections: Iterable[str], origin: str) -> Iterator[Omission]:
    for name in sorted(collections):
        reason = "The join reads a live collection, which has neither this side's config nor the frozen corpus."
        yield Omission(origin, f"fromIndex={name}", "", reason)
