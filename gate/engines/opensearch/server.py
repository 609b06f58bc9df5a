"""A running engine, on which indexes are built."""

from copy import deepcopy
from datetime import datetime
from http import HTTPStatus
from secrets import choice
from typing import Any
from urllib.parse import quote

from gate.engines.connection import Connection, ForbiddenError
from gate.engines.loading import Export, OrderError, check_restored, load
from gate.engines.opensearch import analysis
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.faults import stored
from gate.engines.opensearch.index import OpenSearchIndex
from gate.engines.opensearch.isolation import SimulatedIngest, shield_from_templates
from gate.engines.opensearch.loading import NewIndex
from gate.engines.opensearch.node_setup import NodeSetup
from gate.engines.opensearch.pinning import Clock
from gate.engines.opensearch.products import PRODUCTS, Release, identify
from gate.engines.opensearch.replicas import create_with_fewest_replicas
from gate.engines.opensearch.repository import restore_index
from gate.engines.opensearch.setup import (
    INGEST_PIPELINES,
    INGEST_SETTINGS,
    SEARCH_PIPELINES,
    SYNONYMS,
    OwnNames,
    Resource,
    references,
)
from gate.engines.opensearch.tolerant_ingest import IngestMonitor, load_pipelines
from gate.engines.opensearch.workspace import Workspace
from gate.errors import EngineError, InputError
from gate.model.result import Finding
from gate.model.search import IndexSpec
from gate.safe_text import quoted
from gate.system.progress import Advance


class Server:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._engine = connection, connection.engine
        self._is_borrowed = connection.node.access is not None
        self._workspace = Workspace(connection)
        self._node_setup = NodeSetup(connection)
        self._successful_steps: set[str] = set()
        self._unidentified: ForbiddenError | None = None
        try:
            self._release = identify(connection.send("GET", "/").body, connection.engine)
        except ForbiddenError as error:  # an existing index can be searched all the same
            self._release, self._unidentified = Release(PRODUCTS[self._engine.kind], self._engine.version), error
        self.version = self._release.version

    def close(self) -> None:
        self._workspace.close()

    def build(self, spec: IndexSpec, loaded: Advance) -> OpenSearchIndex:
        if spec.corpus is None:
            return self._existing(spec.existing or "")
        if self._unidentified:
            raise self._unidentified
        definition = Definition.of(spec)
        name = _unique_name()
        settings = self._provide(name, spec, definition)
        ingest = self._prepare_simulated_ingest(name, settings, definition)
        if ingest:
            settings = {key: value for key, value in settings.items() if key not in INGEST_SETTINGS}
        replica_count = self._create(name, settings, definition)
        client = self._client(name, definition)
        new = NewIndex(client, self._workspace, spec.corpus, definition.origin, ingest, replica_count)
        is_ordered, notes = True, None
        try:
            notes = load(
                new, spec, spec.corpus, loaded, check_order=spec.engine.shards == 1 and not definition.is_sorted
            )
        except OrderError:
            if not self._is_borrowed:
                raise
            is_ordered = False
        if ingest:
            ingest.monitor.check_steps()
        if definition.is_sorted and new.segments() > 1:
            new.merge_segments()  # an index sort holds only within a segment
            is_ordered = not self._is_borrowed
        self._add_filters(client, definition, spec.now)
        unordered = (
            f"{definition.origin}: {self._engine} did not keep the documents in corpus order, "
            "so equal scores could rank differently from run to run."
        )
        warnings = [] if is_ordered else [Finding.warning("unordered_ties", unordered)]
        return OpenSearchIndex(client, definition, warnings, notes)

    def restore(self, spec: IndexSpec, export: Export) -> OpenSearchIndex:
        """Under the name that it was built with, which its settings have in the names of files and pipelines."""
        assert spec.corpus
        definition, name = Definition.of(spec), export.notes["name"]
        self._provide(name, spec, definition)
        restore_index(self._connection, name, export.folder)
        client = self._client(name, definition)
        check_restored(NewIndex(client, self._workspace, spec.corpus, definition.origin), export.notes)
        self._add_filters(client, definition, spec.now)
        return OpenSearchIndex(client, definition)

    def _existing(self, name: str) -> OpenSearchIndex:
        if self._connection.send("GET", f"/{name}/_field_caps?fields=_id").status == HTTPStatus.NOT_FOUND:
            fix = "Check the URL, and the name in index.existing or init's --index."
            raise InputError(f"{self._engine} has no index or alias {quoted(name)}. {fix}")
        return OpenSearchIndex(IndexClient(self._connection, self._release, name), None)

    def _create(self, name: str, settings: dict[str, Any], definition: Definition) -> int:
        """Create the index, and return its replica count."""
        if self._is_borrowed:
            shield_from_templates(self._connection, self._workspace, name)
        mappings = OwnNames(name, definition.resources).applied(definition.mappings)

        def create_index(replica_count: int) -> Any:
            body = {"settings": settings | {"number_of_replicas": replica_count}, "mappings": mappings}
            return self._workspace.create(f"/{name}", body, f"{definition.origin}: {self._engine} rejected the index")

        created, replica_count = create_with_fewest_replicas(create_index)
        if not created.get("shards_acknowledged"):
            raise EngineError(f"{self._engine} did not start the new index's shards. Check its disk space and health.")
        return replica_count

    def _prepare_simulated_ingest(
        self, name: str, settings: dict[str, Any], definition: Definition
    ) -> SimulatedIngest | None:
        """Return None if the index `name` has no ingest pipelines, or can run them itself.

        They are simulated on a remote cluster, and wherever a step's suppressed failures have to be monitored.
        """
        entry_names = [str(settings[key]) for key in INGEST_SETTINGS if settings.get(key) not in (None, "_none")]
        if not entry_names:
            return None

        def get_pipeline(pipeline_name: str) -> Any:
            return stored(self._connection, f"/{INGEST_PIPELINES}/{quote(pipeline_name, safe='')}").get(pipeline_name)

        own_names = [f"{name}-{item.name}" for item in definition.resources if item.api == INGEST_PIPELINES]
        monitor = IngestMonitor(load_pipelines([*own_names, *entry_names], get_pipeline), name)
        if monitor.has_steps:
            for pipeline_name, body in monitor.instrumented_pipelines.items():
                what = f"{definition.origin}: {self._engine} rejected RankGate's copy of an ingest pipeline"
                self._workspace.create(f"/{INGEST_PIPELINES}/{quote(pipeline_name, safe='')}", body, what)
        elif not self._is_borrowed:
            return None
        return SimulatedIngest(self._connection, name, entry_names, monitor)

    def _provide(self, name: str, spec: IndexSpec, definition: Definition) -> dict[str, Any]:
        """Gives the engine what the index's settings name. Returns those settings."""
        self._check_synonym_sets(definition)
        self._node_setup.ensure(definition.node_requests)
        names = OwnNames(name, definition.resources)
        settings: dict[str, Any] = names.applied(definition.settings_to_send(spec.engine.shards))
        settings |= self._release.repeatable_settings
        if not self._is_borrowed:  # a remote-store cluster can forbid an async translog
            settings["translog.durability"] = "async"
        if self._is_borrowed:
            settings = analysis.inlined(settings, definition.analysis_files)
        elif definition.analysis_files:
            settings, copies = analysis.with_copies(settings, definition.analysis_files, name)
            self._connection.node.put_files(copies)
        for resource in definition.resources:
            if resource.api != SEARCH_PIPELINES:
                self._store(resource, resource.body, names)
        return settings

    def _check_synonym_sets(self, definition: Definition) -> None:
        """The engine would take a missing set as empty, or start no shard."""
        in_setup = {resource.name for resource in definition.resources if resource.api == SYNONYMS}
        for name in sorted(set(references(definition.settings, SYNONYMS)) - in_setup):
            if not (self._is_borrowed and stored(self._connection, f"/{SYNONYMS}/{quote(name, safe='')}?size=1")):
                raise InputError(
                    f"{definition.origin} names the synonym set {quoted(name)}, which setup lacks. Add a PUT of "
                    f"{SYNONYMS}/NAME with its rules to setup."
                )

    def _client(self, name: str, definition: Definition) -> IndexClient:
        # Never the user's own name for it, which would add our documents to production's searches.
        alias = f"{name}-filtered" if definition.alias_filter else None
        return IndexClient(self._connection, self._release, name, alias, self._successful_steps)

    def _add_filters(self, client: IndexClient, definition: Definition, now: datetime | None) -> None:
        """The search pipelines and the alias. They come after the load, which tells what fields hold dates."""
        names, clock = OwnNames(client.name, definition.resources), Clock(now, client.date_format)
        for resource in definition.resources:
            if resource.api == SEARCH_PIPELINES:
                body = deepcopy(resource.body)
                clock.pin(body, f"{resource.origin}, {resource.api}/{resource.name}")
                self._store(resource, body, names)
        if definition.alias_filter:
            alias = {"filter": names.applied(definition.alias_filter)}
            clock.pin(alias, f"{definition.origin}, the alias filter")
            what = f"{definition.origin}: {self._engine} rejected the alias filter"
            self._workspace.create(f"/{client.name}/_alias/{client.searched_name}", alias, what)

    def _store(self, resource: Resource, body: dict[str, Any], names: OwnNames) -> None:
        what = f"{resource.origin}: {self._engine} rejected {resource.api}/{resource.name}"
        self._workspace.create(names.path(resource), names.applied(body), what)


def _unique_name() -> str:
    """The blocks "an" and "c0" have one Java hashCode, so a seeded random_score is equal in every index."""
    return "rankgate-" + "".join(choice(("an", "c0")) for _ in range(48))
