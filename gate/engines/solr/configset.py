"""Reading a configset as a team keeps it."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

import orjson

from gate.config.rankgate_yml import SearchConfig
from gate.engines.config_files import as_it_is
from gate.engines.solr import copy_fields, ltr, setup, solrconfig
from gate.engines.solr.layout import (
    CONF,
    DATA,
    LIB,
    PROPERTIES,
    REPLACED,
    SOLRCONFIG,
    Files,
    by_name,
    jars_of_directive,
    properties_of,
    under,
)
from gate.engines.solr.plugins import Plugins
from gate.engines.solr.properties import filled, parse_properties
from gate.errors import InputError, MissingFileError
from gate.model.search import ConfigFile
from gate.repo.files import File
from gate.repo.trees import Folder
from gate.safe_text import quoted

_CORE_PROPERTIES = "core.properties"
_HIDDEN_PATH = re.compile(r"""["'>,=][ \t]*((?:[\w-]+/)*\.[\w-][\w./-]*)""")


def read_index(config: SearchConfig, folder: Folder) -> tuple[ConfigFile, ...]:
    """Named as in `layout`, with solrconfig.xml first."""
    if len(config.index.path) > 1:
        raise InputError("For Solr, index is one folder: the configset. Add single files to it with files.")
    conf, properties = _find_conf(config, folder)
    found = _conf_files(conf) | {_place(name): folder.file(path) for name, path in config.files.items()}
    files = {name: as_it_is(name, file) for name, file in sorted(found.items())}
    files |= _hidden_files(conf, files)
    _use_named_config(files, properties)
    if not any("schema" in name for name in files) and CONF + properties.get("schema", "") not in files:
        raise InputError(f"{conf.name_of('')} has no schema. Add managed-schema.xml or schema.xml.")
    origin = files[SOLRCONFIG].origin
    files[PROPERTIES] = ConfigFile(PROPERTIES, orjson.dumps(properties, option=orjson.OPT_SORT_KEYS), origin)
    files |= by_name(setup.read_setup(config, folder))

    root, plugins = solrconfig.parse(SOLRCONFIG, files), Plugins(files)
    plugins.refuse_unrepeatable_scripts()
    files |= by_name(_directed_jars(root, _core_folder(conf), properties))
    if plugins.has("ExternalFileField"):
        files |= by_name(_external_files(root, _core_folder(conf), files))
    files |= by_name(copy_fields.declared(files))
    if config.ltr:
        ltr.check_plugin(plugins.loaded(), origin)
        files = ltr.with_stores(config.ltr, folder, files)
    main = replace(files.pop(SOLRCONFIG), modules=plugins.modules(), reads_clock=plugins.read_clock_at_load())
    return (main, *files.values())


def _find_conf(config: SearchConfig, folder: Folder) -> tuple[Folder, dict[str, str]]:
    """The folder that holds solrconfig.xml, and the core's properties."""
    path = config.index.path[0]
    for conf in (Folder(folder.tree, folder.name_of(name)) for name in (path, posixpath.join(path, "conf"))):
        properties = _properties(config, conf, folder)
        if _optional(conf, properties.get("config") or "solrconfig.xml"):
            return conf, properties
    raise MissingFileError(
        f"{quoted(folder.name_of(path))} holds neither solrconfig.xml nor conf/solrconfig.xml, nor a config that "
        "core.properties names. For Solr, set index to a configset's folder."
    )


def _core_folder(conf: Folder) -> Folder:
    """Only a folder called conf lies in a core's folder. Any other stands for the core's own."""
    return Folder(conf.tree, conf.name_of("..")) if posixpath.basename(conf.name) == "conf" else conf


def _optional(folder: Folder, path: str) -> File | None:
    try:
        return folder.file(path)
    except MissingFileError:
        return None


def _is_in_repository(folder: Folder, path: str) -> bool:
    return "${" not in path and not path.startswith("/") and folder.name_of(path).split("/")[0] not in ("..", ".git")


def _properties(config: SearchConfig, conf: Folder, folder: Folder) -> dict[str, str]:
    """Solr's sample config keeps a module's plugins behind `solr.MODULE.enabled`."""
    modules = [*config.engine.modules, "ltr"] if config.ltr else config.engine.modules
    properties, core = {f"solr.{module}.enabled": "true" for module in modules}, _core_folder(conf)
    if _CORE_PROPERTIES in config.files:
        file: File | None = folder.file(config.files[_CORE_PROPERTIES])
    else:
        file = _optional(core, _CORE_PROPERTIES) or _optional(conf, _CORE_PROPERTIES)
    if file is None:
        return properties
    properties |= {"name": posixpath.basename(core.name)} | parse_properties(file.text())
    if (path := properties.get("properties")) and _is_in_repository(core, path) and (more := _optional(core, path)):
        del properties["properties"]
        properties |= parse_properties(more.text())
    return properties


def _conf_files(conf: Folder) -> dict[str, File]:
    inside, beside = conf.files_under(""), _core_folder(conf).files_under("lib")
    return {
        **{CONF + name: file for name, file in inside.items() if not name.endswith(".jar")},
        **{_jar_name(f"{LIB}conf-", name): file for name, file in inside.items() if name.endswith(".jar")},
        **{_jar_name(LIB, name): file for name, file in beside.items() if name.endswith(".jar")},
    }


def _jar_name(prefix: str, path: str) -> str:
    """Solr loads only the jars that lie directly in lib."""
    return prefix + path.replace("/", "--")


def _place(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
        raise InputError(f"files: {quoted(name)} is not inside the configset. Write a name such as lang/stop.txt.")
    return LIB + path.name if path.suffix == ".jar" else CONF + str(path).removeprefix(CONF)


def _hidden_files(conf: Folder, files: Files) -> dict[str, ConfigFile]:
    """Those that the XML names. Others are an editor's or a tool's, and may hold secrets."""
    hidden = {}
    for file in under(files, CONF):
        if not file.name.endswith((".xml", "managed-schema")):
            continue
        for path in _HIDDEN_PATH.findall(re.sub(r"(?s)<!--.*?-->", "", file.content.decode(errors="replace"))):
            name = CONF + posixpath.normpath(path)
            if name not in files and not {"..", ".git"} & set(path.lower().split("/")):
                with suppress(MissingFileError):
                    hidden[name] = as_it_is(name, conf.file(path))
    return hidden


def _use_named_config(files: dict[str, ConfigFile], properties: Mapping[str, str]) -> None:
    name = CONF + posixpath.normpath(properties.get("config") or "solrconfig.xml")
    if name not in files:
        raise InputError(
            f"core.properties names the config {quoted(properties['config'])}. Move it into the configset."
        )
    if name != SOLRCONFIG:
        if SOLRCONFIG in files:
            files[REPLACED + SOLRCONFIG] = replace(files[SOLRCONFIG], name=REPLACED + SOLRCONFIG)
        files[SOLRCONFIG] = replace(files.pop(name), name=SOLRCONFIG)


def _directed_jars(root: Element, core: Folder, properties: Mapping[str, str]) -> Iterator[ConfigFile]:
    """Those in the repository that <lib> leads to."""
    for number, directive in enumerate(root.iterfind("lib")):
        path = filled(directive.get("dir") or directive.get("path", ""), properties)
        if not _is_in_repository(core, path):
            continue
        try:
            pattern = re.compile(directive.get("regex", ".*"))
            jars = core.tree.matching(core.name_of(posixpath.join(path, "*.jar") if directive.get("dir") else path))
        except MissingFileError, re.error:  # `omissions` reports a directive that gave no jar
            continue
        for jar in jars:
            if pattern.fullmatch(name := posixpath.basename(jar.name)):
                yield as_it_is(jars_of_directive(number) + name, jar)


def _external_files(root: Element, core: Folder, files: Files) -> Iterator[ConfigFile]:
    """The values of ExternalFileFields, for the data folder. Of two with one name, the later counts."""
    properties = properties_of(files)
    yield from (replace(file, name=DATA + posixpath.basename(file.name)) for file in under(files, f"{CONF}external_"))
    data = properties.get("dataDir") or filled(root.findtext("dataDir", ""), properties).strip()
    with suppress(MissingFileError):
        folder = data if data and _is_in_repository(core, data) else "data"
        for found in core.tree.matching(core.name_of(f"{folder}/external_*")):
            yield as_it_is(DATA + posixpath.basename(found.name), found)
    yield from (replace(file, name=file.name.removeprefix(CONF)) for file in under(files, f"{CONF}{DATA}external_"))
