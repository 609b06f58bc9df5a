"""A running Solr, on which each side gets a core or a collection of its own."""

from secrets import token_hex

from gate.engines.connection import Connection
from gate.engines.loading import Export
from gate.engines.solr import stores
from gate.engines.solr.cloud import Cloud
from gate.engines.solr.core import Core
from gate.engines.solr.core_files import core_files, creation_properties
from gate.engines.solr.faults import accepted
from gate.engines.solr.index import SolrIndex
from gate.engines.solr.loading import load_core, restored_core
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.setup import setup_requests
from gate.errors import EngineError, InputError
from gate.model.search import IndexSpec
from gate.safe_text import quoted
from gate.system.progress import Advance

SYSTEM_INFO = "/solr/admin/info/system"
_CORES = "/solr/admin/cores"
# They log a refused request, which may be a holdout, and the end of the log is shown if Solr dies.
_REQUEST_LOGGERS = ("org.apache.solr.handler", "org.apache.solr.servlet")


class Server:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        system = accepted(connection.send("GET", SYSTEM_INFO), f"{connection.engine} did not describe itself")
        self.version: str = system["lucene"]["solr-spec-version"]
        self._cloud = Cloud(connection) if system["mode"] == "solrcloud" else None
        for logger in () if connection.node.access else _REQUEST_LOGGERS:
            connection.send("GET", "/solr/admin/info/logging", params={"set": f"{logger}:OFF"})

    def close(self) -> None:
        if self._cloud:
            self._cloud.close()

    def build(self, spec: IndexSpec, loaded: Advance) -> SolrIndex:
        if spec.corpus is None:
            return self._existing(spec)
        core = Core(self._connection, f"rankgate-{token_hex(8)}")
        if self._cloud:
            self._cloud.create(core.name, spec)
        else:
            self._create_core(core.name, spec)
        self._prepare(core, spec)
        stores.verify(core, spec)
        return load_core(core, spec, spec.corpus, loaded, in_cloud=bool(self._cloud))

    def restore(self, spec: IndexSpec, export: Export) -> SolrIndex:
        assert spec.corpus
        core = Core(self._connection, export.folder)
        self._open_core(core.name, spec)
        stores.verify(core, spec)
        return restored_core(core, spec, spec.corpus, export.notes)

    def _prepare(self, core: Core, spec: IndexSpec) -> None:
        def spread() -> None:
            """The next request may reach another of a collection's cores, which must have seen the last one."""
            if self._cloud:
                self._cloud.reload(core.name)

        requests = list(setup_requests(spec))
        for origin, (method, path, params, body) in requests:
            content = None if body is None else body.encode()
            core.ask(method, path, content, params, what=f"{origin}: {spec.engine} rejected it")
            spread()
        if requests and not self._cloud:
            # Managed synonyms and stop words take effect only after a reload.
            self._administer(spec, {"action": "RELOAD", "core": core.name})
        stores.upload(core, spec, spread)

    def _create_core(self, name: str, spec: IndexSpec) -> None:
        node = self._connection.node
        if node.access:
            raise EngineError(
                "The engine URL is that of a standalone Solr, which cannot be sent a configset. Use a SolrCloud, "
                "run without the URL, or search one of its cores as it is: index: {existing: NAME}"
            )
        node.put_files({f"{name}/{path}": content for path, content in core_files(spec, in_cloud=False).items()})
        self._open_core(name, spec)

    def _open_core(self, name: str, spec: IndexSpec) -> None:
        self._administer(spec, {"action": "CREATE", "name": name, "instanceDir": name, **creation_properties(spec)})

    def _administer(self, spec: IndexSpec, params: dict[str, str]) -> None:
        reply = self._connection.send("POST", _CORES, params=params)
        accepted(reply, f"{spec.files[0].origin}: {spec.engine} rejected the configset")

    def _existing(self, spec: IndexSpec) -> SolrIndex:
        core = Core(self._connection, str(spec.existing))
        reply = core.send("GET", "/schema/uniquekey")
        if reply.status == 404:
            raise InputError(
                f"{spec.engine} has no core, collection or alias {quoted(core.name)}. "
                "Check the URL, and the name in index.existing or init's --index."
            )
        key = accepted(reply, f"{spec.engine} did not name the uniqueKey of {quoted(core.name)}")["uniqueKey"]
        return SolrIndex(CoreSearcher(core, key, {}, is_ours=False), spec, in_cloud=bool(self._cloud))
