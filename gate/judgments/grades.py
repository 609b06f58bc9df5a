"""Grades as they are written."""

import re

from gate.config.rankgate_yml import JudgmentsConfig
from gate.safe_text import quoted

# 2 to the power of a grade has to stay a finite number.
MAX_GRADE = 1000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def grade_of(written: str, config: JudgmentsConfig) -> float:
    labels = {label.casefold(): grade for label, grade in config.grades.items()}
    if written.casefold() in labels:
        grade = labels[written.casefold()]
    elif _NUMBER.fullmatch(number := written.replace(",", ".")):
        grade = float(number)
    else:
        shown = "an address" if "@" in written else quoted(written)
        raise ValueError(
            f"grade {shown} is not a number.\n"
            f"Map text labels in rankgate.yml: judgments: {{path: ..., grades: {{Exact: 2}}}}"
        )
    lowest, highest = config.scale or (-MAX_GRADE, MAX_GRADE)
    if not lowest <= grade <= highest or abs(grade) > MAX_GRADE:
        raise ValueError(f"grade {grade:g} is off the scale from {lowest:g} to {min(highest, MAX_GRADE):g}.")
    return grade
