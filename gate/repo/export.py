"""A copy of one side's files, with no .git and nothing that git ignores."""

import shutil
from dataclasses import replace
from pathlib import Path

from gate.errors import InputError
from gate.repo.files import DiskFile
from gate.repo.git import Repository
from gate.repo.lfs import behind_lfs_pointer
from gate.repo.trees import CommitTree, EditedTree, Tree
from gate.system.scratch import scratch_folder

# git would fetch LFS files, and so write to the repository.
_WITHOUT_LFS = ("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false")


def export(tree: Tree, target: Path) -> None:
    if isinstance(tree, CommitTree):
        _export_commit(tree.repository, tree.commit, target)
    else:
        _export_working_tree(tree.repository, target)
    for name, file in tree.edited.items() if isinstance(tree, EditedTree) else ():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if file:
            (target / name).write_bytes(file.read())
        else:
            (target / name).unlink(missing_ok=True)


def _export_commit(repository: Repository, commit: str, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    with scratch_folder("rankgate-index-") as scratch:
        # With the target as its working tree, git obeys the commit's .gitattributes and not the checkout's.
        own = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(target)}
        apart = replace(repository, environment={**repository.environment, **own})
        apart.git("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "read-tree", commit)
        apart.git(*_WITHOUT_LFS, "checkout-index", "--all")
        entries = apart.git("ls-files", "--stage", "-z").split("\0")
    for entry in entries:
        facts, _, name = entry.partition("\t")
        if facts.startswith("100"):
            _replace_lfs_pointer(DiskFile(name, target / name, repository.hash_name), repository)
        elif facts.startswith("160000 ") and (repository.root / name / ".git").exists():
            inner_commit = facts.split()[1]
            _export_commit(repository.submodule(name, inner_commit), inner_commit, target / name)


def _replace_lfs_pointer(exported: DiskFile, repository: Repository) -> None:
    try:
        content = behind_lfs_pointer(exported, repository)
    except InputError:
        # Most such files are not needed. A program that does need this one must fail, and not read the pointer.
        exported.path.chmod(0)
        return
    if isinstance(content, DiskFile) and content is not exported:
        shutil.copyfile(content.path, exported.path)


def _export_working_tree(repository: Repository, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in set(repository.git("ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0")) - {""}:
        source = repository.root / name
        if source.is_symlink() or source.is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target / name, follow_symlinks=False)
        elif (source / ".git").exists():
            _export_working_tree(replace(repository, root=source), target / name)
