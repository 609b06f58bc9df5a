"""The corpus that a config names, for a command that reads no repository."""

from glob import glob
from pathlib import Path

from gate.config.rankgate_yml import Config, DocumentsConfig
from gate.corpus.download import RemoteFile
from gate.corpus.file_corpus import FileCorpus
from gate.errors import MissingFileError
from gate.repo.files import File, loose_file
from gate.repo.trees import is_glob
from gate.safe_text import quoted


def read_loose_corpus(config_path: Path, cache: Path) -> FileCorpus | None:
    if (config := Config(loose_file(config_path)).part(DocumentsConfig).corpus) is None:
        return None
    files: list[File]
    if config.address and config.sha256:
        files = [RemoteFile(config.address, config.sha256, cache)]
    else:
        files = [file for pattern in config.path for file in _matching(config_path.parent, pattern)]
    # The engine is not known, and these documents are only shown.
    return FileCorpus(tuple(files), config.id_field, config.title_field, config.variant_id_field, has_children=True)


def _matching(folder: Path, pattern: str) -> list[File]:
    if not is_glob(pattern):
        return [loose_file(folder / pattern)]
    paths = sorted(folder / name for name in glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
    if not (files := [path for path in paths if path.is_file()]):
        raise MissingFileError(f"No file matches {quoted(pattern)}.")
    return list(map(loose_file, files))
