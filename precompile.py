"""Imports, while the image is built, what a run can import, so that no run has to compile it.

That is quicker and smaller than compiling whole libraries, and it covers the standard library, which the official
Python image ships without bytecode.
"""

from importlib import import_module
from pkgutil import walk_packages

import gate

NOT_IN_IMAGE = ("click", "rattler", "rich")
IMPORTED_ON_FIRST_USE = (
    "botocore.session",
    "encodings.idna",
    "numpy.ma",
    "numpy.random",
    "openpyxl",
    "zoneinfo",
)

if __name__ == "__main__":
    ours = [module.name for module in walk_packages(gate.__path__, "gate.")]
    # The command line is there only where a builder ignores .dockerignore, as act does.
    ours = [name for name in ours if not name.startswith("gate.cli")]
    for name in (*ours, *IMPORTED_ON_FIRST_USE):
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            if error.name not in NOT_IN_IMAGE:
                raise
