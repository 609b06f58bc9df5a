#!/usr/local/bin/python -Esu
"""What the action's container runs at the end of the job. The runner can pass it no flags, so line 1 does."""

import os

from gate.github.leftovers import remove_leftovers

if __name__ == "__main__":
    remove_leftovers(os.environ)
