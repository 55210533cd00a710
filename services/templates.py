"""HTML from assets/templates. Every value is escaped."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from core.addresses import app_path
from core.assets import ASSETS

_templates = Environment(
    loader=FileSystemLoader(ASSETS / "templates"), autoescape=True, undefined=StrictUndefined
)
_templates.globals["app_path"] = app_path


def render_html(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
