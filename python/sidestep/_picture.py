"""A picture that shows in a notebook."""

from os import PathLike
from pathlib import Path


class Picture:
    """An SVG picture."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it as SVG."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"{path}: a picture is written as .svg")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg
