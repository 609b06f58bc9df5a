"""solrconfig.xml, and our copy of it."""

import posixpath
import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from gate.engines.solr.layout import SOLRCONFIG, Files, properties_of
from gate.engines.solr.properties import filled
from gate.errors import InputError
from gate.model.search import ConfigFile, IndexSpec
from gate.safe_text import quoted

OWN_HANDLER = "/rankgate"  # free of the user's defaults and invariants
# Left out of our copy, since none can move a ranking. docs/solr.md shows this list.
HARMLESS = (
    "dataDir",
    "indexConfig/lockType",
    "indexConfig/infoStream",
    "indexConfig/mergeScheduler",
    "query/queryResultCache",  # a timed run must not be answered from memory
    "query/featureVectorCache",  # with it, Solr 10.0.0 fails to explain a model's score
    "updateHandler/autoCommit",
    "updateHandler/autoSoftCommit",
    "updateHandler/updateLog",
    "requestHandler/lst[@name='follower']",  # it would replace the corpus with its leader's index
    "requestHandler/lst[@name='slave']",
)
# Ours take their place. They decide where segments begin, which matters to an approximate vector search.
SEGMENT_SETTINGS = ("indexConfig/mergePolicyFactory", "indexConfig/maxBufferedDocs", "indexConfig/ramBufferSizeMB")
# It deletes on a timer, by the machine's clock.
EXPIRY_TIMER = ".//*[@name='autoDeletePeriodSeconds']"
_XINCLUDE = "{http://www.w3.org/2001/XInclude}"
_MAX_INCLUDES = 200
_VECTORS_IN_SEGMENT = 5000
# The default policy merges segments that are not neighbours, which reorders equal scores.
_ORDER_KEEPING_POLICY = "org.apache.solr.index.LogDocMergePolicyFactory"


def parse(name: str, files: Files) -> Element:
    """With the files that it includes."""
    budget = iter(range(_MAX_INCLUDES))

    def beside(file: ConfigFile, path: str) -> ConfigFile | None:
        if next(budget, None) is None:
            raise InputError(f"{file.origin}: it includes more than {_MAX_INCLUDES} files. Does one include itself?")
        return files.get(posixpath.normpath(posixpath.join(posixpath.dirname(file.name), path)))

    def read(file: ConfigFile) -> Element:
        content = file.content
        for entity, path in re.findall(rb"""<!ENTITY\s+(\S+)\s+SYSTEM\s+["']([^"']+)""", content):
            if part := beside(file, path.decode(errors="replace")):
                content = content.replace(b"&%b;" % entity, re.sub(rb"<\?xml.*?\?>", b"", part.content))
        try:
            root = fromstring(content)
        except (ParseError, ValueError, LookupError) as error:
            raise InputError(f"{file.origin}: not valid XML: {error}.") from None
        for parent in list(root.iter()):
            parent[:] = [element for child in parent for element in expanded(file, child)]
        return root

    def expanded(file: ConfigFile, element: Element) -> list[Element]:
        if element.tag != f"{_XINCLUDE}include" or element.keys() != ["href"] or "${" in element.attrib["href"]:
            return [element]
        if part := beside(file, element.attrib["href"]):
            return [read(part)]
        if (fallback := element.find(f"{_XINCLUDE}fallback")) is None:
            raise InputError(f"{file.origin} includes {quoted(element.attrib['href'])}. Add it to the configset.")
        return list(fallback)

    return read(files[name])


def is_enabled(element: Element, properties: Mapping[str, str]) -> bool:
    return filled(element.get("enable", "true"), properties) != "false"


def index_sort(root: Element, properties: Mapping[str, str]) -> str | None:
    """The order in which a SortingMergePolicyFactory keeps each segment's documents."""
    for policy in root.iterfind("indexConfig/mergePolicyFactory"):
        if filled(policy.get("class", ""), properties).endswith(".SortingMergePolicyFactory"):
            return filled(policy.findtext("*[@name='sort']", ""), properties)
    return None


def our_copy(spec: IndexSpec, files: Files, *, has_vectors: bool, in_cloud: bool) -> bytes:
    """For an index that keeps corpus order and shares nothing with another. `omissions` tells what that costs."""
    root = parse(SOLRCONFIG, files)
    sort, had_log = index_sort(root, properties_of(files)), root.find("updateHandler/updateLog") is not None
    # Modules and the core's lib folder take the place of <lib>, which Solr 10 no longer has.
    _remove(root, *HARMLESS, *SEGMENT_SETTINGS, EXPIRY_TIMER, "lib")

    indexing = _section(root, "indexConfig")
    _add_merge_policy(indexing, sort)
    if has_vectors:
        # Each segment has a graph of its own, so neither timing nor the size of other fields may place the cuts.
        SubElement(indexing, "maxBufferedDocs").text = str(_VECTORS_IN_SEGMENT)
        SubElement(indexing, "ramBufferSizeMB").text = "1024"
        SubElement(indexing, "mergeScheduler", {"class": "org.apache.lucene.index.SerialMergeScheduler"})

    updates = _section(root, "updateHandler")
    updates.attrib.setdefault("class", "solr.DirectUpdateHandler2")
    # The log slows a load down, and only SolrCloud and some update processors read it.
    if in_cloud or (had_log and re.search(b"DocBasedVersion|SkipExisting|AtomicUpdate", tostring(root))):
        SubElement(updates, "updateLog")
    if in_cloud and spec.engine.shards > 1:
        _remove(root, "statsCache")
        SubElement(root, "statsCache", {"class": "org.apache.solr.search.stats.ExactStatsCache"})

    own = SubElement(root, "requestHandler", {"name": OWN_HANDLER, "class": "solr.SearchHandler"})
    SubElement(SubElement(own, "arr", name="components"), "str").text = "query"
    return bytes(tostring(root, encoding="utf-8"))


def _add_merge_policy(indexing: Element, sort: str | None) -> None:
    if sort is None:
        SubElement(indexing, "mergePolicyFactory", {"class": _ORDER_KEEPING_POLICY})
        return
    policy = SubElement(indexing, "mergePolicyFactory", {"class": "org.apache.solr.index.SortingMergePolicyFactory"})
    for name, value in {"sort": sort, "wrapped.prefix": "inner", "inner.class": _ORDER_KEEPING_POLICY}.items():
        SubElement(policy, "str", name=name).text = value


def _section(root: Element, tag: str) -> Element:
    found = root.find(tag)
    return SubElement(root, tag) if found is None else found


def _remove(root: Element, *paths: str) -> None:
    unwanted = {element for path in paths for element in root.iterfind(path)}
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child not in unwanted]
