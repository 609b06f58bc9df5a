"""A loopback embedding endpoint, and its registration as a remote model in ML Commons."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from gate.engines.connection import backing_off

DIMENSION = 64
ML_PLUGINS = ("opensearch-knn", "neural-search", "opensearch-job-scheduler", "opensearch-ml-plugin")
SYNONYMS = {"couch": "sofa"}


def embed_text(text):
    """Return a hashed bag of words, in which synonyms share a dimension."""
    vector = [0.01] * DIMENSION
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % DIMENSION] += 1
    return vector


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128  # a connector opens 30 connections at once


class ModelHandler(BaseHTTPRequestHandler):
    """Answers in the format of OpenAI's embeddings API. `server.error_statuses` maps an input text to an HTTP error."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        status = max(self.server.error_statuses.get(text, 200) for text in texts)
        if status == 200:
            body = {"data": [{"embedding": embed_text(text)} for text in texts]}
        else:
            body = {"error": self.responses[status][0]}
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        """Suppress the access log."""


@contextmanager
def run_model_endpoint():
    with ModelServer(("127.0.0.1", 0), ModelHandler) as server:
        server.error_statuses = {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def send_request(engine_url, method, path, body=None):
    response = requests.request(method, engine_url + path, json=body, timeout=60)
    assert response.ok, response.text
    return response.json()


def create_connector(engine_url, connector):
    """Return the connector's id. A new node rejects the request until it has created its encryption key."""
    for _ in backing_off():
        response = requests.post(f"{engine_url}/_plugins/_ml/connectors/_create", json=connector, timeout=60)
        if "master key" not in response.text.lower():
            break
    assert response.ok, response.text
    return response.json()["connector_id"]


def register_embedding_model(engine_url, endpoint_port):
    """Deploy a remote model whose connector calls the loopback endpoint, and return its id."""
    settings = {
        "plugins.ml_commons.only_run_on_ml_node": False,
        "plugins.ml_commons.connector.private_ip_enabled": True,
        "plugins.ml_commons.trusted_connector_endpoints_regex": [rf"^http://127\.0\.0\.1:{endpoint_port}/.*$"],
        # The test node has a small heap, and shares its machine.
        "plugins.ml_commons.jvm_heap_memory_threshold": 100,
        "plugins.ml_commons.native_memory_threshold": 100,
    }
    send_request(engine_url, "PUT", "/_cluster/settings", {"persistent": settings})
    action = {
        "action_type": "predict",
        "method": "POST",
        "url": f"http://127.0.0.1:{endpoint_port}/embeddings",
        "request_body": '{"input": ${parameters.input}}',
        "pre_process_function": "connector.pre_process.openai.embedding",
        "post_process_function": "connector.post_process.openai.embedding",
    }
    connector = {"name": "loopback", "version": 1, "protocol": "http", "credential": {"key": "x"}, "actions": [action]}
    connector_id = create_connector(engine_url, connector)
    model = {"name": "hashed-words", "function_name": "remote", "connector_id": connector_id}
    model_id = send_request(engine_url, "POST", "/_plugins/_ml/models/_register", model)["model_id"]
    assert send_request(engine_url, "POST", f"/_plugins/_ml/models/{model_id}/_deploy")["status"] == "COMPLETED"
    return model_id
