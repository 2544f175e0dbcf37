"""Builds the manual into a site: ``sphinx-build -W docs build/site``."""

import fourfold
from fourfold.cli.help import SECTIONS

project, release = "Fourfold", fourfold.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", f"Fourfold {release}"
html_show_copyright = False
highlight_language = "text"
default_role = "literal"
# Links to headings are then checked, and spelled as on GitHub.
myst_heading_anchors = 4
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_param = napoleon_use_rtype = False
napoleon_use_ivar = True
# The groups of keywords in the docstring of evaluate.
napoleon_custom_sections = [(title, "params_style") for title in SECTIONS]
