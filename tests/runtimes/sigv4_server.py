"""A loopback server that verifies AWS Signature Version 4. It uses only the standard library, and not botocore."""

import hashlib
import hmac
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote, unquote

REGION = "eu-west-1"
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "TESTACCESSKEYID00001",
    "AWS_SECRET_ACCESS_KEY": "TestSecretPart1/TestSecretPart2+TestSecretPart3",
    "AWS_SESSION_TOKEN": "TestTokenPart1//TestTokenPart2+TestTokenPart3==",
}
AWS_VARIABLES = {"RANKGATE_ENGINE_AWS_REGION": REGION, **CREDENTIALS}
_AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=(\S+), SignedHeaders=(\S+), Signature=(\w+)")


def build_canonical_request(method, target, headers, signed_names, body):
    path, _, query = target.partition("?")
    pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
    encoded_pairs = sorted([quote(unquote(part), safe="") for part in pair] for pair in pairs)
    return "\n".join(
        [
            method,
            quote(path),  # every service but S3 encodes the path a second time
            "&".join(map("=".join, encoded_pairs)),
            "".join(f"{name}:{headers[name]}\n" for name in signed_names),
            ";".join(signed_names),
            hashlib.sha256(body).hexdigest(),
        ]
    )


def find_signature_error(method, target, headers, body, session_token):
    """Return None for a valid signature, and otherwise a message that repeats the request, as Amazon's does."""
    if not (authorization := _AUTHORIZATION.fullmatch(headers.get("Authorization", ""))):
        return "User: anonymous is not authorized"
    signed_names, timestamp = authorization[2].split(";"), headers["X-Amz-Date"]
    canonical_request = build_canonical_request(method, target, headers, signed_names, body)
    scope = f"{timestamp[:8]}/{REGION}/es/aws4_request"
    request_hash = hashlib.sha256(canonical_request.encode()).hexdigest()
    digest = f"AWS4{CREDENTIALS['AWS_SECRET_ACCESS_KEY']}".encode()
    for message in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{timestamp}\n{scope}\n{request_hash}"]:
        digest = hmac.digest(digest, message.encode(), "sha256")
    is_valid = (
        authorization[1] == f"{CREDENTIALS['AWS_ACCESS_KEY_ID']}/{scope}"
        and authorization[3] == digest.hex()
        and {"host", "x-amz-date"} <= set(signed_names)
        and headers["X-Amz-Security-Token"] == session_token
    )
    return None if is_valid else f"Signature mismatch for {authorization[0]}\n{canonical_request}"


@contextmanager
def run_sigv4_server():
    """Set `respond` to handle verified requests, and `encode_error` to change the encoding of an error message."""
    state = SimpleNamespace(
        requests=[],
        session_token=CREDENTIALS["AWS_SESSION_TOKEN"],
        respond=lambda request: (200, b"{}"),
        encode_error=lambda message: json.dumps({"message": message}),
    )

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            error = find_signature_error(self.command, self.path, self.headers, body, state.session_token)
            request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body, error=error)
            state.requests.append(request)
            status, content = (403, state.encode_error(error).encode()) if error else state.respond(request)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_POST = do_DELETE = handle_request

        def log_message(self, *arguments):
            """Suppress the access log."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()
