"""The one comment that each gate keeps on a pull request."""

import re
from contextlib import suppress

from gate.github.client import Client, NotFoundError
from gate.github.identity import GateIdentity

MARKER = "<!-- rankgate -->"
# Gates with no name share `MARKER`, so the last line of a comment identifies its gate's config.
_CONFIG_TAG = re.compile(r"<!-- rankgate-config: (\w+) -->\s*\Z")


def keep_comment(
    client: Client, pull_number: int, markdown: str, *, head_commit: str, identity: GateIdentity, only_update: bool
) -> None:
    marker = f"<!-- rankgate: {identity.name} -->" if identity.name else MARKER
    config_tag = "" if identity.name else f"\n\n<!-- rankgate-config: {identity.config_digest} -->"
    body = {"body": f"{marker}\n{markdown}{config_tag}"}
    login = client.own_login()

    def write() -> None:
        comment_ids = _own_comment_ids(client, pull_number, login, marker, identity)
        if (only_update and not comment_ids) or _has_moved_on(client, pull_number, head_commit):
            return
        updated = False
        for comment_id in comment_ids:
            # Someone may delete a comment between our reading and our writing.
            with suppress(NotFoundError):
                if updated:
                    # Two first runs at once each post one.
                    client.send("DELETE", f"issues/comments/{comment_id}")
                else:
                    client.send_once("PATCH", f"issues/comments/{comment_id}", body)
                    updated = True
        if not updated and not only_update:
            client.send_once("POST", f"issues/{pull_number}/comments", body)

    # Each attempt looks again: a failed write may have taken effect, or a newer commit may have come.
    client.retrying(write)


def _own_comment_ids(client: Client, pull_number: int, login: str, marker: str, identity: GateIdentity) -> list[int]:
    """Anyone can paste the marker, and other actions post under the same login: it takes both."""
    return [
        comment["id"]
        for comment in client.list_all(f"issues/{pull_number}/comments")
        if (comment.get("user") or {}).get("login") == login
        and comment.get("body", "").startswith(marker)
        and not _belongs_to_other_config(comment["body"], identity)
    ]


def _belongs_to_other_config(body: str, identity: GateIdentity) -> bool:
    """A comment from an earlier RankGate version has no tag, and is taken over by the first gate that finds it."""
    config_tag = _CONFIG_TAG.search(body)
    return config_tag is not None and config_tag[1] != identity.config_digest


def _has_moved_on(client: Client, pull_number: int, head_commit: str) -> bool:
    """A slow run for an old commit must not overwrite the comment of a newer one."""
    return bool(client.get(f"pulls/{pull_number}").get("head", {}).get("sha") != head_commit)
