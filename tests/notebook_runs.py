"""Reading notebooks, and running their cells in this process, which spares starting a kernel."""

import ast
import re
from unittest import mock

import nbformat

from mil._paths import source_root
from milbook.site.notebooks import contents

ROOT = source_root()
NOTEBOOKS = contents(ROOT)


def cells_of(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", ())]


def edited(name, folder, old, new):
    """A copy of a chapter in which a reader has changed a line."""
    notebook = nbformat.read(NOTEBOOKS[name], 4)
    assert any(old in cell.source for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, folder / "edited.ipynb")
    return folder / "edited.ipynb"


def run_cells(path, **parameters):
    """Run the code as papermill would, but for the exercises, and return all that it shows."""
    namespace, shown = {"__name__": "__main__"}, []
    cells = cells_of(path, "code")
    with mock.patch("IPython.display.display", lambda value, **options: shown.append(value)):
        for cell in (cell for cell in cells if not tagged([cell], "solution")):
            body = ast.parse(cell.source)
            last = body.body.pop() if isinstance(body.body[-1], ast.Expr) else None
            exec(compile(body, path.name, "exec"), namespace)
            if last:
                shown.append(
                    eval(compile(ast.Expression(last.value), path.name, "eval"), namespace)
                )
            if tagged([cell], "parameters"):
                namespace |= parameters
    return [value for value in shown if value is not None]


def text_of(shown):
    """What `run_cells` returned, as a reader would see it."""
    return "\n".join(str(getattr(value, "data", None) or repr(value)) for value in shown)


def rerun_commands(path):
    """The papermill commands that a page prints for itself."""
    text = "\n".join(cell.source for cell in cells_of(path, "markdown")).replace("\\\n", " ")
    return re.findall(rf"(?m)^papermill notebooks/{path.name} .*", text)


def stored_outputs(chapter, form):
    cells = cells_of(NOTEBOOKS[chapter], "code")
    shown = (output.get("data", {}) for cell in cells for output in cell.outputs)
    return "\n".join(data[form] for data in shown if form in data)
