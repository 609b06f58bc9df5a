"""What `rankgate init` does, in the current folder."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gate.cli.onboarding.check import check_config
from gate.cli.onboarding.corpus import add_corpus
from gate.cli.onboarding.discovery import Discovery
from gate.cli.onboarding.engine import add_engine, add_index, engine_value, named_engine
from gate.cli.onboarding.exam import add_judgments, add_queries, find_logs, taken_queries
from gate.cli.onboarding.plan import CONFIG, Plan
from gate.cli.onboarding.query import add_query
from gate.cli.onboarding.repository import add_workflow, ignore_reports
from gate.config.rankgate_yml import Config
from gate.engines import kind_of
from gate.errors import InputError
from gate.repo.files import loose_file
from gate.repo.git import Repository
from gate.safe_text import quoted
from gate.sides.reading import TODO, MissingQueriesError
from gate.system.progress import Progress


@dataclass(frozen=True)
class Options:
    url: str | None
    index: tuple[str, ...]
    query: Path | None
    corpus: tuple[Path, ...]
    queries: Path | None
    judgments: Path | None
    engine: str | None
    sample: int


def initialise(options: Options, progress: Progress) -> list[str]:
    """The lines to print. The last is the next step."""
    plan, found = Plan(), Discovery()
    if CONFIG.exists():
        plan.advice.append(f"{CONFIG} is there already, and stays as it is. To choose other files, edit or delete it.")
    else:
        _refuse_files_outside(options)
        _add_config(plan, found, _with_relative_paths(options), progress)
    add_workflow(plan)
    plan.write()
    ignore_reports(plan)
    return [*(f"Wrote {path}" for path in plan.files), "", *plan.advice, "", *_checked(found)]


def _refuse_files_outside(options: Options) -> None:
    """Before anything is written, since a second init would keep the config that names them."""
    try:
        root = Repository.around(CONFIG).root.resolve()
    except InputError:
        return  # `_checked` asks for a repository
    given = {
        "index": () if options.url else options.index,
        "query": [options.query],
        "corpus": options.corpus,
        "queries": [options.queries],
        "judgments": [options.judgments],
    }
    for option, paths in given.items():
        for path in filter(None, paths):
            if not Path(os.path.realpath(path)).is_relative_to(root):
                raise InputError(
                    f"--{option} {quoted(str(path))} is outside the repository, where the gate cannot read it. "
                    "Copy it into the repository, and name the copy."
                )


def _relative(path: Path | str) -> Path:
    return Path(os.path.relpath(path))


def _with_relative_paths(options: Options) -> Options:
    return replace(
        options,
        query=options.query and _relative(options.query),
        corpus=tuple(map(_relative, options.corpus)),
        queries=options.queries and _relative(options.queries),
        judgments=options.judgments and _relative(options.judgments),
    )


def _add_config(plan: Plan, found: Discovery, options: Options, progress: Progress) -> None:
    judgments = add_judgments(plan, found, options.judgments)
    exam_files = [*judgments, *add_queries(plan, found, options.queries, judgments)]
    engine = named_engine(options.engine) if options.engine else None
    if options.url:
        from gate.cli.onboarding.live import copy_live_index, identify
        from gate.runtimes.url import BorrowedEngine

        runtime = BorrowedEngine(options.url, os.environ)
        live = engine or identify(runtime)
        add_query(plan, found, options.query, [kind_of(live)])
        copy_live_index(plan, runtime, live, options.index[0], taken_queries(plan), options.sample, progress)
        return
    index, adapters = add_index(plan, found, list(map(_relative, options.index)), engine)
    if engine:
        plan.keys["engine"] = engine_value(engine)
    else:
        add_engine(plan, found, index, adapters)
    add_query(plan, found, options.query, adapters)
    if "query" not in plan.keys and len(adapters) == 1:
        text_fields = [name for name in index.text_fields if "*" not in name] if index else []
        plan.add_stub(adapters[0].onboarding.plain_query(text_fields))
    judged: set[str] = set()
    with suppress(InputError):  # `check` says what is wrong with them
        judged = {document for query in taken_queries(plan) for document in query.grades}
    add_corpus(plan, found, options.corpus, index, judged, exam_files)
    for key in ("index", "query", "corpus"):
        if key not in plan.keys:
            plan.keys[key] = TODO
            plan.advice.append(f"{key}: none was found.")


def _checked(found: Discovery) -> list[str]:
    """What `check` says, and the next step."""
    try:
        Repository.around(CONFIG)
    except InputError:
        return ["The baseline comes from git, and this folder is in no repository.", "Next: git init"]
    try:
        return [*check_config(CONFIG), "Next: rankgate run"]
    except MissingQueriesError:
        logs = [path.as_posix() for path in find_logs(found)]
        log = shlex.quote(logs[0]) if len(logs) == 1 else "YOUR-QUERY-LOG"
        several = f" These read as query logs: {', '.join(logs[:10])}" if logs[1:] else ""
        target = shlex.quote(Config(loose_file(CONFIG)).written("queries"))
        return [f"There are no queries yet.{several}", f"Next: rankgate queries from-log {log} > {target}"]
    except InputError as error:
        return [f"rankgate check does not pass yet. {error}", "Next: make that edit, and run rankgate check"]
