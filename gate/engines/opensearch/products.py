"""All that differs between OpenSearch and Elasticsearch, and between their versions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.errors import EngineError
from gate.model.search import EngineSpec
from gate.safe_text import quoted

Version = tuple[int, ...]
COMPATIBILITY_VERSION = "7.10.2"  # what any OpenSearch reports in its compatibility mode


@dataclass(frozen=True)
class Image:
    repository: str
    command: str
    takes_flags: bool  # otherwise, settings are environment variables
    environment: Mapping[str, str]
    java_variable: str
    java_options: str
    config_folder: str
    owner: tuple[int, int]


@dataclass(frozen=True)
class Product:
    name: str
    image: Image
    # Each of these two is keyed by the first version that has it.
    repeatable_settings: Mapping[Version, Mapping[str, str]]
    unpiped_search: Mapping[Version, Mapping[str, str]]  # parameters that bypass the index's search pipeline
    random_field: str  # what a seeded random_score hashes. Elasticsearch does not let it read ids.


# The default merge policies join segments that are not neighbours, and a forced merge shuffles them.
# Either reorders equal scores.
PRODUCTS = {
    "opensearch": Product(
        name="OpenSearch",
        image=Image(
            repository="opensearchproject/opensearch",
            command="opensearch",
            takes_flags=True,
            environment={
                "DISABLE_SECURITY_PLUGIN": "true",
                "DISABLE_INSTALL_DEMO_CONFIG": "true",
                "DISABLE_PERFORMANCE_ANALYZER_AGENT_CLI": "true",
            },
            java_variable="OPENSEARCH_JAVA_OPTS",
            java_options="-XX:-UseG1GC -XX:+UseParallelGC -XX:-UsePerfData -Dopensearch.shuffle_forced_merge=false",
            config_folder="/usr/share/opensearch/config",
            owner=(1000, 1000),
        ),
        repeatable_settings={
            (2, 11): {"merge.policy": "log_byte_size"},
            (2, 17): {"search.concurrent_segment_search.mode": "none"},
        },
        unpiped_search={(2, 9): {"search_pipeline": "_none"}},
        random_field="_id",
    ),
    "elasticsearch": Product(
        name="Elasticsearch",
        image=Image(
            repository="docker.elastic.co/elasticsearch/elasticsearch",
            command="eswrapper",
            takes_flags=False,
            environment={"xpack.security.enabled": "false", "ingest.geoip.downloader.enabled": "false"},
            java_variable="ES_JAVA_OPTS",
            java_options="-Des.shuffle_forced_merge=false",
            config_folder="/usr/share/elasticsearch/config",
            owner=(1000, 0),
        ),
        repeatable_settings={(8, 8): {"merge.policy.type": "time_based"}},
        unpiped_search={},
        random_field="_seq_no",
    ),
}


@dataclass(frozen=True)
class Release:
    """A product at the version that a running engine reports."""

    product: Product
    version: str

    @property
    def repeatable_settings(self) -> dict[str, str]:
        return self._available(self.product.repeatable_settings)

    @property
    def unpiped_search(self) -> dict[str, str]:
        return self._available(self.product.unpiped_search)

    def _available(self, by_version: Mapping[Version, Mapping[str, str]]) -> dict[str, str]:
        ours = tuple(map(int, re.findall(r"\d+", self.version)[:2]))
        return {name: value for since, values in by_version.items() if since <= ours for name, value in values.items()}


def identify(greeting: Any, expected: EngineSpec) -> Release:
    """From the reply to `GET /`."""
    match greeting:
        case {"version": {"number": str(version)} as build} if re.fullmatch(r"[\w.+-]{1,40}", version):
            # In its compatibility mode, only OpenSearch's tagline gives it away.
            signs = f"{build.get('distribution')} {greeting.get('tagline')}".lower()
            product = PRODUCTS["opensearch" if "opensearch" in signs else "elasticsearch"]
            if product is PRODUCTS[expected.kind]:
                is_hidden = (expected.kind, version) == ("opensearch", COMPATIBILITY_VERSION)
                return Release(product, expected.version if is_hidden else version)
            found = f"{product.name} {version}"
        case _:
            found = f"something else, whose first page is {quoted(str(greeting))}"
    raise EngineError(f"The config names {expected}, and the engine is {found}. Fix engine.kind, the image or the URL.")
