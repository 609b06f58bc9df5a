"""JVM options, on the JVM that is installed with an engine."""

import subprocess

import pytest

from gate.engines import kind_of
from gate.engines.launch import JIT_OPTIONS
from gate.model.search import EngineSpec
from gate.runtimes.packages import install
from gate.system.progress import Progress

REMOVED_FLAG = "-XX:+UseConcMarkSweepGC"


@pytest.mark.slow
@pytest.mark.parametrize("jit", JIT_OPTIONS)
def test_jvm_starts_with_removed_flag(jit):
    engine = EngineSpec("opensearch", "3.5.0")
    java = install(kind_of(engine).distribution.package(engine), Progress()) / "lib/jvm/bin/java"
    control = subprocess.run([java, REMOVED_FLAG, "-version"], capture_output=True, text=True)
    assert control.returncode == 1 and "Unrecognized VM option" in control.stderr
    process = subprocess.run([java, REMOVED_FLAG, *JIT_OPTIONS[jit], "-version"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
