"""An engine as a process of this machine, on loopback."""

import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

from gate.engines.launch import Distribution, LocalLaunch, StreamedFile
from gate.errors import EngineError, EngineStartError
from gate.model.search import EngineSpec
from gate.runtimes.archives import streamed
from gate.runtimes.engine_log import is_short_of_heap, with_ending
from gate.runtimes.packages import install
from gate.runtimes.pause import PauseTimer
from gate.system.interrupts import uninterrupted
from gate.system.progress import Progress
from gate.system.scratch import scratch_folder
from gate.system.unprivileged import can_enter, hand_over
from gate.system.watched import watched_process


@contextmanager
def run_locally(distribution: Distribution, engine: EngineSpec, progress: Progress) -> Iterator[LocalNode]:
    package = distribution.package(engine)
    if engine.image:
        raise EngineStartError("engine.image needs the docker runtime. Use that runtime, or remove the image.")
    if package is None and distribution.package(replace(engine, modules=())):
        raise EngineStartError(
            f"The local runtime's {engine} has no plugins, and the config needs {', '.join(engine.modules)}. "
            "Use the docker runtime, with engine.image for a plugin that the official image lacks."
        )
    if package is None:
        raise EngineStartError(f"The local runtime has no package of {engine}. Use the docker runtime.")
    prefix = install(package, progress)
    node = LocalNode()
    try:
        with uninterrupted():
            work = node.make_folder(prefix)
            node.start(distribution.local_launch(engine, prefix / "libexec" / package.name, work), prefix / "lib/jvm")
        yield node
    finally:
        with uninterrupted():
            node.stop()


class LocalNode:
    access = None

    def __init__(self) -> None:
        self._clean_up = ExitStack()
        self._writing = Lock()
        self._pause = PauseTimer()

    def make_folder(self, prefix: Path) -> Path:
        if not can_enter(prefix):
            raise EngineError(
                f"Under root the engine runs as the user nobody, who cannot read {prefix}. "
                "Set RANKGATE_ENGINES to a folder that all users can read."
            )
        self.folder = self._clean_up.enter_context(scratch_folder("rankgate-engine-"))
        return self.folder

    def start(self, launch: LocalLaunch, java_home: Path) -> None:
        self._launch = launch
        hand_over(self.folder)
        env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "JAVA_HOME": str(java_home), **launch.environment}
        with (self.folder / "engine.log").open("wb") as log:
            # Nothing of the index is kept, so there is no reason to wait for an orderly stop.
            engine = watched_process(launch.command, cwd=self.folder, env=env, stdout=log, stderr=log)
            self.process = self._clean_up.enter_context(engine)

    def stop(self) -> None:
        with self._writing:
            self._clean_up.close()

    def url(self) -> str | None:
        port = self._launch.port()
        return f"http://127.0.0.1:{port}" if port else None

    def put_files(self, files: Mapping[str, bytes]) -> None:
        self._write(self._launch.files_folder, streamed(files))

    def put_folder(self, folder: str, files: Iterable[StreamedFile]) -> None:
        self._write(self._index_folder(folder), files)

    def get_folder(self, folder: str) -> Iterator[StreamedFile]:
        root = self._index_folder(folder)
        for parent, _, names, descriptor in os.fwalk(root):
            for name in names:
                # A merge removes files of its own. The engine's user may plant a link to what only we can read.
                with suppress(FileNotFoundError):
                    opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                    with os.fdopen(opened, "rb") as content:
                        yield StreamedFile(str(Path(parent, name).relative_to(root)), os.fstat(opened).st_size, content)

    def _index_folder(self, name: str) -> Path:
        return (self._launch.indexes_folder or self._launch.files_folder) / name

    def _write(self, folder: Path, files: Iterable[StreamedFile]) -> None:
        with self._writing:
            if not self.folder.exists():
                raise EngineError("The engine was stopped.")
            for name, _, content in files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as target:
                    shutil.copyfileobj(content, target, 1 << 20)
            hand_over(folder)

    def exit_reason(self) -> str | None:
        if (code := self.process.poll()) is None:
            return self._pause.exit_reason(is_paused=self._is_paused())
        log = (self.folder / "engine.log").read_text(errors="replace")
        cause = " It ran out of memory: raise engine.heap." if is_short_of_heap(log) else ""
        ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return with_ending(f"It {ending}.{cause}", log)

    def _is_paused(self) -> bool:
        # waitid raises ChildProcessError if another thread has already reaped the process.
        with suppress(ChildProcessError):
            return os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        return False
