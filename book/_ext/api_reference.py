"""Write one page for each public name, and the tables that list them, from `__all__`."""

import importlib
import inspect
import re
from operator import attrgetter
from pathlib import Path

from docutils import nodes
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sphinx import addnodes

_LISTING = "book/manual/api"
_MODULES = {"mil": None, "mil.datasets": "Data", "mil.evaluation": "Evaluation"}
_KINDS = {
    ClassifierMixin: "Classifiers",
    RegressorMixin: "Regressors",
    BaseEstimator: "Transformers",
    object: "Others",
}
_FIRST_METHODS = ("fit", "predict", "predict_proba", "decision_function", "explain", "transform")
_BACK_LINK = re.compile(
    r'(?P<start>id="(?P<name>[\w.]+)">\s*<a class="viewcode-back" href="[^"#]*/)'
    r'(?P<public>[\w.]+)\.html#[^"]*"'
)
_FIELD = re.compile(r"\w[\w, ]* : ")


def public_names():
    """Each public class and function by its full name, under its heading."""
    groups = {heading: {} for heading in (*_KINDS.values(), *filter(None, _MODULES.values()))}
    for module_name, heading in _MODULES.items():
        module = importlib.import_module(module_name)
        for name in sorted(module.__all__, key=str.lower):
            member = getattr(module, name)
            if callable(member):
                groups[heading or _kind(member)][f"{module_name}.{name}"] = member
    return {heading: members for heading, members in groups.items() if members}


def _kind(member):
    cls = member if inspect.isclass(member) else object
    return next(heading for base, heading in _KINDS.items() if issubclass(cls, base))


def _methods(cls):
    """The public methods and properties that this package wrote, with the main ones first."""
    ours = (vars(base) for base in cls.__mro__ if base.__module__.startswith("mil."))
    names = {
        name
        for members in ours
        for name, member in members.items()
        if hasattr(member, "__get__") and not re.fullmatch(r"_.*|.*_|set_\w+_request", name)
    }
    return [name for name in _FIRST_METHODS if name in names] + sorted(names - {*_FIRST_METHODS})


def _page(name, member):
    title = name.rpartition(".")[2]
    directive = "autoclass" if inspect.isclass(member) else "autofunction"
    lines = [f"``{title}``", "=" * (len(title) + 4), "", f".. {directive}:: {name}", ""]
    for method in _methods(member) if inspect.isclass(member) else []:
        kind = "method" if callable(getattr(member, method)) else "property"
        lines += [f"   .. auto{kind}:: {method}", ""]
    return "\n".join(lines)


def _table(heading, members):
    rows = (
        f'| <a id="{name}"></a>[`{name.rpartition(".")[2]}`](api/{name}.rst) | {_summary(member)} |'
        for name, member in members.items()
    )
    return "\n".join([f"## {heading}", "", "| Name | What it is |", "|---|---|", *rows])


def _summary(member):
    return " ".join(inspect.getdoc(member).partition("\n\n")[0].split()).replace("|", r"\|")


def write_pages(app, config):
    folder = Path(app.srcdir, _LISTING)
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("mil.*.rst"):
        stale.unlink()
    for members in public_names().values():
        for name, member in members.items():
            (folder / f"{name}.rst").write_text(_page(name, member), "utf-8")


def append_tables(app, docname, source):
    if docname == _LISTING:
        source[0] += "".join(f"\n{_table(*group)}\n" for group in public_names().items())


def lead_to_own_page(app, doctree):
    """A link to `api.md#mil.MILPIS`, a file that GitHub has too, leads to that name's page."""
    for link in doctree.findall(addnodes.pending_xref):
        name = link.get("reftargetid") or ""
        if link["reftarget"] == _LISTING and name.startswith("mil."):
            link["reftarget"], link["reftargetid"] = f"{_LISTING}/{name}", None


def link_names(app, doctree, docname):
    """In each section, the first mention of a public name in code type leads to its page."""
    pages = {
        spelling: f"{_LISTING}/{name}"
        for members in public_names().values()
        for name in members
        for spelling in (name, name.rpartition(".")[2])
    }
    linked = set()
    for code in list(doctree.findall(nodes.literal)):
        around, page = [code.parent], pages.get(code.astext())
        while around[-1].parent and not isinstance(around[-1], nodes.section):
            around.append(around[-1].parent)
        is_taken = any(isinstance(node, nodes.reference | nodes.title) for node in around)
        if page not in (None, docname) and not is_taken and (page, id(around[-1])) not in linked:
            linked.add((page, id(around[-1])))
            uri = app.builder.get_relative_uri(docname, page)
            code.replace_self(nodes.reference("", "", code.deepcopy(), internal=True, refuri=uri))


def find_inherited_source(app, doctree):
    """The source links look for a method in its own class, and so miss an inherited one."""
    for signature in doctree.findall(addnodes.desc_signature):
        if "." in signature.get("fullname", ""):
            member = attrgetter(signature["fullname"])(importlib.import_module(signature["module"]))
            inner = getattr(member, "fget", None) or getattr(member, "func", member)
            function = inspect.unwrap(inner)
            signature["module"], signature["fullname"] = function.__module__, function.__qualname__


def lead_back_to_docs(app, page, template, context, doctree):
    """A source page's [docs] link names the class that defines a method, which may have no page."""

    def anchor(found):
        method = "." + found["name"].rpartition(".")[2] if "." in found["name"] else ""
        return f'{found["start"]}{found["public"]}.html#{found["public"]}{method}"'

    if page.startswith("_modules/"):
        context["body"] = _BACK_LINK.sub(anchor, context["body"])


def escape_types(app, what, name, member, options, lines):
    """Keep types as written: 2**-10 would end their italics, and quotes would be curled."""
    for number, line in enumerate(lines):
        if _FIELD.match(line) and "`" not in line:
            lines[number] = re.sub(r'[*"]', r"\\\g<0>", line)


def name_no_type(app, what, name, member, options, lines):
    """Napoleon takes whatever comes before a property's first colon as its type."""
    if what == "property" and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("config-inited", write_pages, priority=400)  # before the contents are read
    app.connect("source-read", append_tables)
    app.connect("doctree-read", lead_to_own_page)
    app.connect("doctree-read", find_inherited_source, priority=400)  # before viewcode
    app.connect("doctree-resolved", link_names)
    app.connect("html-page-context", lead_back_to_docs)
    for step in (escape_types, name_no_type):
        app.connect("autodoc-process-docstring", step, priority=400)  # before Napoleon
    return {"parallel_read_safe": True}
