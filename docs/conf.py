"""Sphinx settings. The pages are plain Markdown."""

import complexmetrics

project = "complexmetrics"
release = complexmetrics.__version__
html_title = f"{project} {release}"
html_theme = "furo"
html_show_copyright = False
extensions = ["myst_parser"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
