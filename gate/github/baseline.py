"""Finds the commit that a change is compared with, and makes its files readable.

Nothing is fetched into the checkout. It may hold no credentials, and files that the container's root
user leaves in its .git break the next job on a self-hosted runner.
"""

import shutil
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gate.errors import InputError
from gate.github.events import Measurable, MergeGroup, OnDemand, PullRequest, Push
from gate.repo.git import GitError, Repository
from gate.safe_text import quoted
from gate.system.progress import Progress
from gate.system.scratch import scratch_folder


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(repr=False)

    @property
    def credentials(self) -> str:
        return b64encode(f"x-access-token:{self.token}".encode()).decode()

    @property
    def git_environment(self) -> dict[str, str]:
        """The token goes by environment, so that it shows in no file and no command line."""
        header = f"Authorization: basic {self.credentials}" if self.token else ""
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.url}.extraHeader",
            "GIT_CONFIG_VALUE_0": header,
            # Without these, git waits on a stalled connection for ever.
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": "120",
        }


@dataclass(frozen=True)
class Baseline:
    commit: str | None  # None for a repository's first push
    repository: Repository  # the checkout, able to read that commit


@contextmanager
def fetched_baseline(
    root: Path, event: Measurable, base: str | None, remote: Remote, progress: Progress
) -> Iterator[Baseline]:
    checkout = Repository(root)
    with scratch_folder("rankgate-git-") as folder:
        history, store = folder / "history", folder / "store"
        with progress.step("Finding the baseline"):
            commit = _baseline_commit(checkout, event, base, _History(checkout, remote, history))
            if commit and _is_partial_clone(checkout):
                _fetch(_scratch_repository(store, checkout, remote), remote, "--depth=1", commit)
            elif commit and checkout.commit_of(commit) is None:
                _fetch(_repository_borrowing_from(checkout, store, remote), remote, "--depth=1", commit)
        objects = store / "objects"
        environment = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects)} if objects.exists() else {}
        yield Baseline(commit, Repository(root, environment))


@dataclass(frozen=True)
class _History:
    """The remote's commits, which a shallow checkout lacks."""

    checkout: Repository
    remote: Remote
    folder: Path

    def merge_base(self, head: str, other: str, *, first_parent: bool = False) -> str:
        history = _scratch_repository(self.folder, self.checkout, self.remote)
        # A merge base takes the commits of both lines, and none of their files.
        _fetch(history, self.remote, "--filter=tree:0", f"{other}:refs/other", head)
        try:
            return history.git("merge-base", "refs/other^1" if first_parent else "refs/other", head)
        except GitError as error:
            raise InputError(
                f"The checkout shares no history with {quoted(other)}. "
                'Set the workflow\'s input "base" to a branch that this change grew from.'
            ) from error


def _baseline_commit(checkout: Repository, event: Measurable, base: str | None, history: _History) -> str | None:
    head = checkout.git("rev-parse", "HEAD")
    _check_checkout(checkout, head, event)
    if base is not None:
        return history.merge_base(head, base.removeprefix("origin/"))
    match event:
        # Never the event's `base.sha`, which lags: other people's changes would count as this one's.
        case PullRequest() if head == event.head_commit:
            return history.merge_base(head, event.merge_commit, first_parent=True)
        case PullRequest():
            return _parents(checkout, head)[0]
        case MergeGroup():
            return event.base_commit
        # A new branch has no earlier tip. A rebased one's lacks what others have merged since.
        case Push(default_ref=str(default)) if event.ref != default and (event.forced or event.before is None):
            return history.merge_base(head, default)
        case Push():
            return event.before
        case OnDemand() if head == event.default_tip:
            return head  # there is no change, so the run only fills the cache
        case OnDemand():
            raise InputError(
                "A manual or scheduled run has no baseline of its own, except on the default branch. "
                'Set the workflow\'s input "base" to the branch, tag or full commit id to compare with.'
            )


def _check_checkout(checkout: Repository, head: str, event: Measurable) -> None:
    """The verdict is recorded against the event's commit, so no other may be measured."""
    if isinstance(event, OnDemand) or head == event.head_commit:
        return
    expected = f"not the commit that started this workflow, {event.head_commit[:12]}"
    if isinstance(event, PullRequest):
        if _parents(checkout, head)[1:] == [event.head_commit]:
            return
        expected = f"neither the pull request's head, {event.head_commit[:12]}, nor GitHub's merge of it"
    raise InputError(
        f"The checkout is at {head[:12]}, which is {expected}. "
        'Give actions/checkout no "ref", and make no commit before this step.'
    )


def _parents(checkout: Repository, commit: str) -> list[str]:
    # A depth-1 checkout hides the parents from `rev-parse` and `log`, but the commit's text has them.
    header = checkout.git("cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _is_partial_clone(checkout: Repository) -> bool:
    """A sparse or filtered checkout lacks files even of the commits that it has."""
    return checkout.git("config", "--type=bool", "--default=false", "remote.origin.promisor") == "true"


def _scratch_repository(folder: Path, checkout: Repository, remote: Remote) -> Repository:
    folder.mkdir()
    scratch = Repository(folder, {**remote.git_environment, "GIT_DIR": str(folder)})
    scratch.git("init", "--bare", f"--object-format={checkout.hash_name}")
    scratch.git("remote", "add", "origin", remote.url)
    return scratch


def _repository_borrowing_from(checkout: Repository, folder: Path, remote: Remote) -> Repository:
    """One that tells the server what the checkout has, so that an unchanged corpus is not sent again."""
    scratch = _scratch_repository(folder, checkout, remote)
    git_folder = Path(checkout.git("rev-parse", "--path-format=absolute", "--git-common-dir"))
    (folder / "objects/info/alternates").write_text(f"{git_folder / 'objects'}\n")
    if (git_folder / "shallow").exists():
        shutil.copyfile(git_folder / "shallow", folder / "shallow")
    scratch.git("update-ref", "refs/checkout", checkout.git("rev-parse", "HEAD"))
    return scratch


def _fetch(scratch: Repository, remote: Remote, extent: str, *wanted: str) -> None:
    try:
        scratch.git("fetch", "--quiet", "--no-tags", "--no-auto-gc", extent, "--", "origin", *wanted)
    except GitError as error:
        raise InputError(
            f"Could not fetch the baseline from {remote.url}. {error}\n"
            'The token needs the permission "contents: read". '
            'The input "base", if set, must be a branch, a tag or a full commit id there.'
        ) from error
