"""The workflows that the manual shows."""

import re
from pathlib import Path
from textwrap import dedent

PROJECT = Path(__file__).resolve().parents[1]
PUBLISHED_ACTION = "OWNER/rankgate@v0.2.0"


def workflows_in(page: Path) -> list[str]:
    blocks = re.findall(r"(?ms)^ *```ya?ml\n(.*?)^ *```$", page.read_text(encoding="utf-8"))
    return [block for block in map(dedent, blocks) if re.search(r"(?m)^jobs:", block)]
