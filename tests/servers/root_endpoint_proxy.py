"""A loopback proxy that adds `GET /` to Elastic's `integ-test-zip`, which lacks the module `rest-root`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

FORWARDED_REQUEST_HEADERS = ("Authorization", "Content-Type")


class ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward_request(self):
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_root = self.path.partition("?")[0] == "/"
        # The node's own version, under the same `monitor` privilege that `GET /` needs.
        path = "/_nodes/_local?filter_path=nodes.*.version" if is_root else self.path
        headers = {name: self.headers[name] for name in FORWARDED_REQUEST_HEADERS if name in self.headers}
        try:
            response = self.server.pool.urlopen(
                self.command, self.server.get_upstream_url() + path, body=request_body or None, headers=headers
            )
        except urllib3.exceptions.HTTPError:
            self.close_connection = True
            return
        response_body = build_root_response(response.json()) if is_root and response.status == 200 else response.data
        self.send_response(response.status)
        self.send_header("Content-Type", response.headers.get("Content-Type", "application/json"))
        self.send_header("Content-Length", str(len(response_body)))
        self.end_headers()
        self.wfile.write(response_body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = forward_request

    def log_message(self, *arguments):
        """Suppress the access log."""


def build_root_response(nodes_response):
    [node] = nodes_response["nodes"].values()
    version = {"number": node["version"], "build_flavor": "default"}
    return json.dumps({"version": version, "tagline": "You Know, for Search"}).encode()


@contextmanager
def run_root_endpoint_proxy(get_upstream_url):
    """Yield the proxy's URL. `get_upstream_url` is called for each request, since the node binds its port late."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as server:
        server.get_upstream_url = get_upstream_url
        server.pool = urllib3.PoolManager(maxsize=16, retries=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
