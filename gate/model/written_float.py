from typing import Self


class WrittenFloat(float):
    """A decimal that remembers its spelling, since version 9.10 is not 9.1."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number
