"""Requests built by the application's own code, run in a copy of its side's tree."""

import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile

from gate.errors import InputError
from gate.model.query import Query
from gate.repo.structured import to_json
from gate.repo.trees import Folder
from gate.safe_text import quoted, without_url_secrets
from gate.sides.templates.rendered import digest_of_requests, match_requests
from gate.sides.templates.side_copy import SideCopy
from gate.sides.templates.template import Body, Params, variables
from gate.system.scratch import scratch_folder
from gate.system.unprivileged import hand_over
from gate.system.watched import watched_process

_SECONDS = 600
_LOG_LINES = 15
_CANNOT_START = (126, 127)


class CommandTemplate:
    def __init__(self, command: Sequence[str], params: Params, folder: Folder, external: Sequence[str] = ()) -> None:
        self.name = f"The command {quoted(without_url_secrets(shlex.join(command)))}"
        self.digest = ""
        self._command, self._params, self._folder, self._external = command, params, folder, external
        self._bodies_by_input: dict[bytes, Body] = {}

    def render(self, queries: Sequence[Query], now: datetime) -> list[Body]:
        """A query keeps its first request, which `digest` covers, even if the working tree is modified later."""
        inputs = {query.file_id: to_json(variables(query, now, self._params)) + b"\n" for query in queries}
        if not all(line in self._bodies_by_input for line in inputs.values()):
            bodies = self._render_uncached(queries, b"".join(inputs.values()), now)
            for file_id, line in inputs.items():
                self._bodies_by_input.setdefault(line, bodies[file_id])
        return [self._bodies_by_input[inputs[query.file_id]] for query in queries]

    def _render_uncached(self, queries: Sequence[Query], lines: bytes, now: datetime) -> dict[str, Body]:
        with scratch_folder("rankgate-command-") as scratch:
            copy = SideCopy(self._folder.tree, scratch, self._external)
            (given := scratch / "queries.jsonl").write_bytes(lines)
            hand_over(scratch)
            output = self._run(copy, given)
        bodies = match_requests(output, f"{self.name}'s output", queries)
        # Any file of the tree can matter, so only the output says what it ships.
        self.digest = self.digest or digest_of_requests(bodies, now)
        return bodies

    def _run(self, copy: SideCopy, given: Path) -> str:
        command, cwd = [copy.argument(written) for written in self._command], copy.root / self._folder.name
        # Files and not pipes, which a process that the command leaves behind would hold open.
        with TemporaryFile() as output, TemporaryFile() as log:
            with watched_process(
                command, cwd=cwd, env=copy.environment, stdin=given, stdout=output, stderr=log
            ) as process:
                try:
                    code = process.wait(_SECONDS)
                except subprocess.TimeoutExpired:
                    raise InputError(f"{self.name} did not finish in {_SECONDS} s.") from None
            if code:
                log.seek(0)
                raise self._failure(code, log.read().decode(errors="replace"))
            shared = copy.shared_with_other_side(command, cwd)
            if record := copy.unguarded_install(command, cwd):
                raise InputError(
                    f"{self.name} could run the checkout's code for both sides, which {record} installs. "
                    "Start Python without -I, -E and -S, and add to PYTHONPATH without replacing it."
                )
            if shared:
                raise InputError(
                    f"{self.name} uses {quoted(str(shared))}, which would be the same for both sides. If that comes "
                    "from this repository, use a relative path and start it from source, as in "
                    "[go, run, ./cmd/render]. If not, list it in query.external."
                )
            output.seek(0)
            with suppress(UnicodeDecodeError):
                return output.read().decode("utf-8-sig")
            raise InputError(f"{self.name} must write UTF-8.")

    def _failure(self, code: int, log: str) -> InputError:
        summary = f"{self.name} exited with code {code}."
        if code in _CANNOT_START:
            summary = (
                f"{self.name} cannot start. It runs where RankGate runs, in a copy without the files that git ignores. "
                "Install it there, or render in an earlier step and use query.requests."
            )
        ending = without_url_secrets(log).splitlines()[-_LOG_LINES:]
        return InputError("\n".join([summary, *ending]))
