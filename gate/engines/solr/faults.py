"""Solr's own reason for a refusal, whose fault it is, and the fix."""

import re
from typing import Any

from gate.engines.connection import Reply
from gate.engines.solr.ltr import PLUGIN
from gate.errors import EngineError, GateError, InputError
from gate.safe_text import one_line

# A bad config or request can come back as a 500, so the status alone does not tell.
_ENGINE_TROUBLE = re.compile(
    "OutOfMemory|No space left|no servers hosting|no active servers|No live SolrServers|Connection refused|"
    "refused connection|IOException occurred|ClosedChannel|Timeout occurred|KeeperException|SolrCore is loading|"
    "No registered leader|shutting down|has been closed|SolrServerException|Too many open files|unrecoverable error",
    re.I,
)
# Whatever stops a core from being created is a 400, with only the message of its root cause.
_CREATION_TROUBLE = re.compile("Error CREATEing SolrCore.*(Java heap space|No space left|Too many open files)", re.S)
_INPUT_TROUBLE = re.compile(
    "Illegal(Argument|State)|NumberFormat|UnsupportedOperation|ClassCast|TooMany|TooComplex|Pars(e|ing)|"
    "(Feature|Model)Exception|Error adding field|KNN algorithm|No setter|Unable to invoke function|"
    "Unable to reload core|Error handling 'reload'"
)
# The code that loads a class which the config names, or edits a value as the config says.
_CONFIG_FRAMES = re.compile(r"SolrResourceLoader\.findClass|MutatingUpdateProcessor\.mutate")
_BUSY_OR_DOWN = (429, 502, 503, 504, 510)
_ENGINE_FIXES = {
    "OutOfMemory|Java heap space": "Solr ran out of memory. Raise engine.heap.",
    "No space left": "Solr's disk is full. Free some space.",
    "(?i)no servers hosting|no active servers|No live SolrServers|Connection refused|refused connection|"
    "No registered leader|shutting down": "A node is down. Run the gate again once it is up.",
}
# Of a class that it cannot find, Solr may give only the name.
_MISSING_CLASS = (
    r"Error loading class|SPI class|ClassNotFoundException|NoClassDefFoundError|"
    r"Caused by: (?:[a-z]\w*[./])+[A-Z][\w$]*(?<!Exception)(?<!Error)$"
)
_FIXES = {
    "(?i)unknown query parser 'ltr'": f"Add to solrconfig.xml: {PLUGIN}",
    "cannot find model": "List the model's file under ltr.models in rankgate.yml.",
    "efi parameter": "Add the value to rq, such as efi.query=$q.",
    _MISSING_CLASS: "The class was not found. Name its module in engine.modules, or put its jar in a lib folder "
    "beside conf. At an engine URL, install it on the nodes.",
    "Can't find resource": "Add the file to the configset, or say where it is with files in rankgate.yml.",
    "unknown field|undefined field|not a valid field": "Add the field to the schema, or correct its name.",
    "SyntaxError": "The standard parser refuses stray operators in a query's text. defType=edismax accepts any text.",
    "Underlying core creation failed": "The reason is in the node's log. A run without the engine URL shows it too.",
    "no such core": "Only the index under test is loaded. For a join with itself, give its name in core.properties. "
    "For a join with another collection, use an engine URL.",
    "No system property or default": "Set the property in a core.properties file beside conf.",
}


def refusal(what: str, reply: Reply) -> GateError:
    """`what` names the place. Only an InputError can count as a broken baseline."""
    reason = _reason(reply.body) or f"HTTP {reply.status}"
    message = f"{what}:\n{one_line(reason, 1200)}"
    # Any other 400 may repeat a query or a document, whose words are no sign of trouble.
    trouble = _CREATION_TROUBLE if reply.status == 400 else _ENGINE_TROUBLE
    if reply.status in _BUSY_OR_DOWN or trouble.search(reason):
        return EngineError("\n".join([message, *_advice(_ENGINE_FIXES, reason)]))
    advice = _advice(_FIXES, reason)
    if reply.status < 500 or advice or _INPUT_TROUBLE.search(reason) or _CONFIG_FRAMES.search(str(reply.body)):
        return InputError("\n".join([message, *advice]))
    return EngineError(message)


def _advice(fixes: dict[str, str], reason: str) -> list[str]:
    return [fix for sign, fix in fixes.items() if re.search(sign, reason)]


def _reason(body: dict[str, Any]) -> str:
    error = body.get("error")
    parts = [body.get("failure"), body.get("errorMessages"), body.get("responseHeader", {}).get("errors")]
    if isinstance(error, dict):
        parts += [error.get("msg"), error.get("details"), *_exceptions(error)[-1:]]
    else:
        parts += [error, body.get("message")]
    texts = list(dict.fromkeys(str(part) for part in parts if part))
    # A trace repeats the message after an exception's name.
    return " ".join(text for text in texts if not any(text != other and text in other for other in texts))


def _exceptions(error: dict[str, Any]) -> list[str]:
    """Each one's class and message, the root cause last. Solr 9 prints a trace as text, and Solr 10 as objects."""
    if isinstance(trace := error.get("trace"), str):
        return re.findall(r"(?m)\A.+|^Caused by: .+", trace)
    if not isinstance(trace, dict):
        return [] if error.get("msg") else [error.get("errorClass", "")]
    causes = [
        f"Caused by: {cause.removeprefix('Caused by: ')}" for cause in _exceptions(trace.get("causedBy") or {}) if cause
    ]
    return [": ".join(filter(None, [error.get("errorClass"), error.get("msg")])), *causes]


def has_failed(reply: Reply) -> bool:
    """A tolerant update chain and the Collections API report a failure with 200."""
    body = reply.body
    return reply.status >= 300 or any(
        (
            body.get("error"),
            body.get("failure"),
            body.get("errorMessages"),
            body.get("responseHeader", {}).get("errors"),
        )
    )


def accepted(reply: Reply, what: str) -> Any:
    if has_failed(reply):
        raise refusal(what, reply)
    return reply.body
