"""The hits' fields and pictures for a result. A report is passed around, so they are bounded and hold no secret."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from gate.config.rankgate_yml import Display
from gate.corpus.file_corpus import FileCorpus
from gate.corpus.shown import DocumentReader
from gate.errors import GateError
from gate.model.result import Result, ShownDocument
from gate.model.words import counted
from gate.safe_text import one_line, without_url_secrets

_MOST_DOCUMENTS = 2000
_LONGEST_NAME, _LONGEST_VALUE, _LONGEST_ADDRESS, _LARGEST_DATA_URL = 60, 200, 2000, 50_000
_ALL_TEXT, _ALL_DATA_URLS = 1_000_000, 2_000_000  # in bytes
_QUERY_STRING = re.compile(r"\?[^\s?=]*=\S*")  # also of an address that is relative, or has a space


def with_documents(result: Result, corpora: Sequence[FileCorpus], display: Display) -> Result:
    if not any(display):
        return result
    ids, reader = _hits_worst_first(result), DocumentReader(corpora, display)
    found, addresses, pictured = {}, set(), set()
    try:
        for document in reader.read(ids[:_MOST_DOCUMENTS]):
            found[document.id] = _for_sharing(document, with_fields=bool(display.fields))
            if document.image:
                pictured.add(document.id)
                addresses.add((found[document.id].image, hash(document.image)))
    except GateError:  # a corpus that cannot be read is reported where it matters
        return result.model_copy(update={"document_notes": ["The corpus could not be read for fields and pictures."]})
    documents = _within_bounds((found[name] for name in ids if name in found), _ambiguous(addresses))
    notes = reader.unknown_fields()
    if len(ids) > _MOST_DOCUMENTS or len(documents) < len(found):
        kept = counted(len(documents), "document")
        notes.append(f"To keep the report small, fields and pictures are shown for {kept}, from the worst queries on.")
    if lost := sum(document.id in pictured and not document.image for document in documents.values()):
        notes.append(f"Left out: {counted(lost, 'picture')}, too large or of no use without the address's query.")
    return result.model_copy(update={"documents": documents, "document_notes": notes})


def _hits_worst_first(result: Result) -> list[str]:
    moved = (query for query in result.queries if query.has_moved)
    queries = chain(result.worst_queries, moved, result.queries)
    answers = (answer for query in queries for answer in (query.baseline, query.candidate) if answer)
    ids: dict[str, None] = {}
    for answer in answers:
        ids |= dict.fromkeys(answer.ids)
        if len(ids) > _MOST_DOCUMENTS:
            break
    return list(ids)


def _for_sharing(document: ShownDocument, *, with_fields: bool) -> ShownDocument:
    def shown(text: str) -> str:
        return one_line(_QUERY_STRING.sub("?…", without_url_secrets(text)), _LONGEST_VALUE)

    fields = document.fields if with_fields else {}
    return ShownDocument(
        id=document.id,
        title=shown(document.title),
        fields={one_line(name, _LONGEST_NAME): shown(value) for name, value in fields.items()},
        image=_public_picture(document.image) if document.image else None,
    )


def _public_picture(url: str) -> str | None:
    if _is_data(url):
        return url if len(url) <= _LARGEST_DATA_URL else None
    address = re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", url)[0], count=1)
    return address if len(address) <= _LONGEST_ADDRESS else None


def _ambiguous(addresses: Iterable[tuple[str | None, int]]) -> set[str | None]:
    """Those that stand for several whole URLs, as with /image?id=7. Without its query, one shows the wrong picture."""
    return {address for address, count in Counter(address for address, _ in addresses).items() if count > 1}


def _within_bounds(documents: Iterable[ShownDocument], ambiguous: set[str | None]) -> dict[str, ShownDocument]:
    kept, text_left, data_left = {}, _ALL_TEXT, _ALL_DATA_URLS
    for document in documents:
        data = len(document.image.encode()) if document.image and _is_data(document.image) else 0
        text_left -= len(document.model_dump_json(exclude={"image"} if data else None).encode())
        data_left -= data
        if text_left < 0:
            break
        has_picture = data_left >= 0 if data else document.image not in ambiguous
        kept[document.id] = document if has_picture else document.model_copy(update={"image": None})
    return kept


def _is_data(url: str) -> bool:
    return url[:5].lower() == "data:"
