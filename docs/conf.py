"""Settings of the manual. It builds without a network, and runs the tutorials."""

from importlib.metadata import version as installed_version

project = "scgraphtransfer"
author = copyright = "The scgraphtransfer developers"
release = version = installed_version(project)

extensions = ["myst_nb", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = ["_build", "**.ipynb_checkpoints"]
templates_path = ["_templates"]
default_role = "literal"

# Links within the package must resolve. Annotations name other packages' types, and are not linked.
nitpicky = True
nitpick_ignore_regex = [("py:(class|data|exc|obj)", r"(?!scgraphtransfer\.[A-Za-z]).*")]

autodoc_member_order = "bysource"
python_maximum_signature_line_length = 88
napoleon_google_docstring = False
napoleon_use_param = False
# Ours list the fields that are written, which napoleon would take for types.
napoleon_custom_sections = ["Returns"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_show_tb = True
nb_execution_timeout = 600
nb_output_stderr = "remove"  # Progress bars, and warnings with the paths of the machine that built the pages.

html_theme = "sphinx_book_theme"
html_title = project
html_theme_options = {"navbar_persistent": []}  # Or there are two search fields.
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_context = {"default_mode": "light"}
copybutton_exclude = ".linenos, .gp, .go"
