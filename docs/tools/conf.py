"""Sphinx's settings, for the pages that make_site.py gathers."""

import re
from importlib import metadata
from pathlib import Path

project = html_title = "sorry-env"
release = metadata.version(project)
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = ["docs/tutorial.md", "download", ".*"]

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3  # named as on GitHub, so that a link serves there and here
nb_execution_mode = "off"  # make_notebook.py has stored the outputs
smartquotes_action = "D"  # dashes only, for a quoted value is code

default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
napoleon_use_ivar = True
autodoc_member_order = "groupwise"
# Signatures show the short names that the reference explains, and not the unions behind them.
_ALIASES = (Path(__file__).parents[1] / "reference.md").read_text("utf-8").partition("| in a signature |")[2]
autodoc_type_aliases = {name: name for name in re.findall(r"`([A-Z]\w+)`", _ALIASES)}
autodoc_inherit_docstrings = False  # They would be other projects' words.
# Not JAX, for a mock cannot stand in `jax.Array | None`.
autodoc_mock_imports = ["open_spiel", "pyspiel", "ray", "tensordict", "torchrl"]
# Members are listed up to these classes of other projects.
_FOREIGN = """AECEnv BaseException BaseModel BasePolicy Env MaskableActorCriticPolicy Module ParallelEnv VecEnv
    VectorEnv object tuple"""
autodoc_default_options = {"members": True, "inherited-members": ",".join(_FOREIGN.split())}

html_theme = "furo"  # It uses the system's fonts, and fetches nothing.
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = False
html_show_search_summary = False  # A page that was opened as a file may not read the others.


def _bare_aliases(app, what, name, thing, options, signature, returns):
    """Inside a union or a list, Sphinx prints an alias as the object that stands for it."""
    return tuple(text and re.sub(r"TypeAliasForwardRef\('(\w+)'\)", r"\1", text) for text in (signature, returns))


def _skip_tuple_fields(app, what, name, thing, skip, options):
    """A named tuple's own docstring describes its fields."""
    return True if str(thing.__doc__).startswith("Alias for field number") else None


def setup(app):
    app.connect("autodoc-process-signature", _bare_aliases)
    app.connect("autodoc-skip-member", _skip_tuple_fields)
