"""Clients that index and search through an engine's HTTP API, with none of RankGate's code."""

import io
import uuid
import zipfile

import requests

from tests.repository import json_lines

INDEX_NAME = "reference"
TIMEOUT_SECONDS = 120


class Cluster:
    def __init__(self, url, auth=None):
        self.url, self.auth = url, auth

    def send_request(self, method, path, **options):
        response = requests.request(method, self.url + path, auth=self.auth, timeout=TIMEOUT_SECONDS, **options)
        assert response.ok, response.text
        return response.json()


class OpenSearchCluster(Cluster):
    """Also serves Elasticsearch."""

    def create_index(self, repo, documents):
        """Create INDEX_NAME from search/index.json in `repo`, and load `documents` in order."""
        headers = {"Content-Type": "application/json"}
        self.send_request("PUT", f"/{INDEX_NAME}", data=repo.read("search/index.json"), headers=headers)
        lines = json_lines(line for document in documents for line in ({"index": {"_id": document["id"]}}, document))
        response = self.send_request("POST", f"/{INDEX_NAME}/_bulk?refresh=true", data=lines, headers=headers)
        assert not response["errors"]

    def delete_index(self):
        self.send_request("DELETE", f"/{INDEX_NAME}?ignore_unavailable=true")

    def search_scores(self, request, size=10):
        """Return the scores of the hits by document id, in rank order."""
        response = self.send_request("POST", f"/{INDEX_NAME}/_search", json=request | {"size": size})
        return {hit["_id"]: hit["_score"] for hit in response["hits"]["hits"]}

    def get_shard_counts(self):
        rows = self.send_request("GET", "/_cat/indices?format=json&h=index,pri")
        return {row["index"]: int(row["pri"]) for row in rows}

    def get_state(self):
        """Return everything that a run at this URL could create or modify."""
        metadata = self.send_request("GET", "/_cluster/state/metadata")["metadata"]
        all_documents = {"size": 10_000, "seq_no_primary_term": True, "sort": ["_doc"]}
        return {
            "indexes": set(metadata["indices"]),
            **{key: metadata.get(key) or {} for key in ("templates", "stored_scripts")},
            "index_templates": metadata.get("index_template", {}).get("index_template", {}),
            **{
                key: {pipeline["id"]: pipeline["config"] for pipeline in metadata.get(key, {}).get("pipeline", [])}
                for key in ("ingest", "search_pipeline")
            },
            "definition": self.send_request("GET", f"/{INDEX_NAME}"),
            "documents": self.send_request("POST", f"/{INDEX_NAME}/_search", json=all_documents)["hits"],
        }


class SolrCloudCluster(Cluster):
    def __init__(self, url):
        super().__init__(url)
        # Solr caches a schema by its configset's name, even after the configset is deleted.
        self.configset_name = f"{INDEX_NAME}-{uuid.uuid4().hex}"

    def create_index(self, repo, documents):
        """Create INDEX_NAME from search/conf in `repo`, and load `documents` in order."""
        files = {path.name: path.read_text() for path in (repo.path / "search/conf").iterdir()}
        # SolrCloud requires a version field and an update log.
        version_field = (
            '<fieldType name="long" class="solr.LongPointField" docValues="true"/>'
            '<field name="_version_" type="long" indexed="false" stored="false"/>'
        )
        update_log = '<updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>'
        files["schema.xml"] = files["schema.xml"].replace("</schema>", f"{version_field}</schema>")
        files["solrconfig.xml"] = files["solrconfig.xml"].replace("</config>", f"{update_log}</config>")
        configset = io.BytesIO()
        with zipfile.ZipFile(configset, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        headers = {"Content-Type": "application/octet-stream"}
        self.send_request(
            "POST",
            f"/solr/admin/configs?action=UPLOAD&name={self.configset_name}",
            data=configset.getvalue(),
            headers=headers,
        )
        options = {"action": "CREATE", "name": INDEX_NAME, "numShards": 1, "collection.configName": self.configset_name}
        self.send_request("POST", "/solr/admin/collections", params=options)
        self.send_request("POST", f"/solr/{INDEX_NAME}/update?commit=true", json=documents)

    def delete_index(self):
        if INDEX_NAME in self.get_shard_counts():
            self.send_request("POST", f"/solr/admin/collections?action=DELETE&name={INDEX_NAME}")
        if self.configset_name in self.list_configsets():
            self.send_request("POST", f"/solr/admin/configs?action=DELETE&name={self.configset_name}")

    def search_scores(self, request, size=10):
        """Return the scores of the hits by document id, in rank order."""
        response = self.send_request(
            "POST", f"/solr/{INDEX_NAME}/select", data=request | {"rows": size, "fl": "id,score"}
        )
        return {hit["id"]: hit["score"] for hit in response["response"]["docs"]}

    def get_shard_counts(self):
        status = self.send_request("GET", "/solr/admin/collections?action=CLUSTERSTATUS")
        return {name: len(collection["shards"]) for name, collection in status["cluster"]["collections"].items()}

    def list_configsets(self):
        return set(self.send_request("GET", "/solr/admin/configs?action=LIST")["configSets"])

    def get_state(self):
        """Return everything that a run at this URL could create or modify."""
        all_documents = {"q": "*:*", "rows": 10_000, "fl": "*,_version_", "sort": "_docid_ asc"}
        return {
            "indexes": set(self.get_shard_counts()),
            "configsets": self.list_configsets(),
            "definition": self.send_request("GET", f"/solr/{INDEX_NAME}/schema")["schema"],
            "documents": self.send_request("GET", f"/solr/{INDEX_NAME}/select", params=all_documents)["response"],
        }
