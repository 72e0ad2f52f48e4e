"""Pictures and web pages, which show in a notebook."""

import base64
import html
from os import PathLike
from pathlib import Path


class Picture:
    """An SVG picture."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it as SVG."""
        _save(path, self.svg, "a picture", ".svg")

    def _repr_svg_(self) -> str:
        return self.svg

    def _embedded(self) -> str:
        data = base64.b64encode(self.svg.encode()).decode()
        return f'<img style="max-width: 100%" src="data:image/svg+xml;base64,{data}">'


class Page:
    """A web page that plays a drive or a log, and needs no other file."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it as HTML."""
        _save(path, self.html, "a page", ".html")

    def _repr_html_(self) -> str:
        # In a frame, its styles and keys stay apart from the notebook's.
        style = "width: 100%; height: 800px; border: 0"
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def _save(path: str | PathLike[str], text: str, what: str, suffix: str) -> None:
    if Path(path).suffix.lower() != suffix:
        raise ValueError(f"{path}: {what} is written as {suffix}")
    Path(path).write_text(text, encoding="utf-8")
