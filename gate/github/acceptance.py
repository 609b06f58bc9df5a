"""Accepting a trade-off: `/rankgate accept CODE reason`, from someone with write access."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from gate.github.client import Client, GitHubError, Json, NotFoundError
from gate.model.result import Acceptance, Finding, Result
from gate.safe_text import one_line, quoted

# Only a comment's first line counts, so that quoting or explaining the command accepts nothing.
_COMMAND = re.compile(r"\s*`?/rankgate[ \t]+accept[ \t]+(?P<code>[0-9a-f]{12})\b`?(?P<reason>.*)", re.I | re.S)
_LONGEST_REASON = 1000


def with_acceptance(result: Result, client: Client, pull_number: int) -> Result:
    """A pass if the failure was accepted. Otherwise it says why each attempt does not count."""
    if result.verdict != "fail" or not result.accept_code:
        return result
    objections = []
    try:
        for comment, code, reason in _attempts(client, pull_number):
            login = comment["user"]["login"]
            if code != result.accept_code:
                objection = "its code is for another version of this change, or for another gate"
            else:
                objection = _objection(comment, reason, result, client, pull_number)
            if not objection:
                return result.model_copy(update={"verdict": "pass", "accepted": Acceptance(by=login, reason=reason)})
            objections.append(f"The acceptance by {quoted(login)} does not count: {objection}.")
    except GitHubError as error:
        objections.append(f"Could not look for an acceptance. {error}")
    notes = [Finding(rule="accept", level="warn", message=text) for text in dict.fromkeys(objections)]
    return result.model_copy(update={"findings": [*result.findings, *notes]})


def _attempts(client: Client, pull_number: int) -> Iterator[tuple[Json, str, str]]:
    for comment in client.list_all(f"issues/{pull_number}/comments"):
        if comment.get("user") and (command := _COMMAND.match(comment.get("body") or "")):
            reason = " ".join(command["reason"].split()).strip("`:,- ")
            yield comment, command["code"].lower(), one_line(reason, _LONGEST_REASON)


def _objection(comment: Json, reason: str, result: Result, client: Client, pull_number: int) -> str:
    login = comment["user"]["login"]
    if comment["user"].get("type") == "Bot":
        return "it must come from a person"  # the pull request's own workflow can post as a bot
    if reason in ("", "REASON"):
        return "it gives no reason after the code"
    author_may = result.provenance and result.provenance.author_may_accept
    if not author_may and login == (client.get(f"pulls/{pull_number}").get("user") or {}).get("login"):
        return "it must come from someone other than the author"
    if not _can_write(client, login):
        return "it must come from someone with write access"
    try:
        is_unedited = client.is_unedited(comment)
    except GitHubError as error:
        return f"it could not be checked for edits. {error} Re-run the job"
    return "" if is_unedited else "it was edited, and anyone with write access can edit a comment. Post a new one"


def _can_write(client: Client, login: str) -> bool:
    try:
        # This field folds the roles together: "maintain" reads as "write", and "triage" as "read".
        return client.get(f"collaborators/{quote(login, safe='')}/permission").get("permission") in ("admin", "write")
    except NotFoundError:
        return False
