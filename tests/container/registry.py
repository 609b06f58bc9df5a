"""An image registry on loopback, which Docker accepts without TLS. It holds one image with no program."""

import gzip
import io
import json
import secrets
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


@contextmanager
def registry(architecture: str, *, corrupt: bool = False) -> Iterator[str]:
    """Yields the repository. Its only tag is `1`."""
    served = _image(architecture, corrupt)

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            unknown = b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
            name = self.path.rpartition("/")[2]
            body = served.get(name, unknown)
            self.send_response(200 if name in served else 404)
            is_manifest = name in served and "/manifests/" in self.path
            self.send_header("Content-Type", _MANIFEST if is_manifest else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_GET = do_HEAD = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}/engine"
        finally:
            server.shutdown()


def _image(architecture: str, corrupt: bool) -> dict[str, bytes]:
    """Each reply, by the last part of its path."""
    files = io.BytesIO()
    with tarfile.open(fileobj=files, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(secrets.token_hex()))  # a layer that no daemon has yet
    layer = gzip.compress(files.getvalue())
    rootfs = {"type": "layers", "diff_ids": [_digest(b"other content" if corrupt else files.getvalue())]}
    config = json.dumps({"os": "linux", "architecture": architecture, "config": {}, "rootfs": rootfs}).encode()
    manifest = json.dumps(
        {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": _descriptor("container.image.v1+json", config),
            "layers": [_descriptor("image.rootfs.diff.tar.gzip", layer)],
        }
    ).encode()
    return {"": b"{}", "1": manifest, **{_digest(blob): blob for blob in (manifest, config, layer)}}


def _descriptor(kind: str, blob: bytes) -> dict[str, object]:
    return {"mediaType": f"application/vnd.docker.{kind}", "size": len(blob), "digest": _digest(blob)}


def _digest(blob: bytes) -> str:
    return f"sha256:{sha256(blob).hexdigest()}"
