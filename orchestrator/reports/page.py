"""One HTML page that needs no other file, and runs no script."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from .document import Document


def as_html(document: Document) -> str:
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    template = templates.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(document=document, base64=lambda content: b64encode(content).decode())
