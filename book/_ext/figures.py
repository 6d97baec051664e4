"""Offer a phone the narrow drawing that `milbook.views.style` stores with a figure."""

import base64
import hashlib
from html import escape
from pathlib import Path

import nbformat
from docutils import nodes


def _drawings(cell):
    """For each of a cell's images, in order, what the book's style stored with it."""
    images = (output for output in cell.outputs if "image/png" in output.get("data", {}))
    return [output.metadata.get("mil") for output in images]


def add_phone_drawings(app, doctree, docname):
    source = Path(app.env.doc2path(docname))
    if source.suffix != ".ipynb" or app.builder.format != "html":
        return
    cells = nbformat.read(source, 4).cells
    for cell in doctree.findall(nodes.container):
        if cell.get("nb_element") != "cell_code":
            continue
        images = list(cell.findall(nodes.image))
        for image, drawing in zip(images, _drawings(cells[cell["cell_index"]]), strict=False):
            if drawing:
                _wrap(app, docname, image, drawing)


def _wrap(app, docname, image, drawing):
    data = base64.b64decode(drawing["phone"])
    name = f"_images/{hashlib.sha256(data).hexdigest()}.{'jpg' if drawing['photograph'] else 'png'}"
    file = Path(app.outdir, name)
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(data)
    width, height = drawing["phone_size"]
    opening = (
        f'<picture class="{"photograph" if drawing["photograph"] else "drawing"}" '
        f'data-overlaps="{escape("; ".join(drawing.get("overlaps", ())))}">'
        f'<source media="(width < 600px)" srcset="{escape("../" * docname.count("/") + name)}" '
        f'width="{width}" height="{height}" data-smallest-text="{drawing["smallest_text"]}">'
    )
    position = image.parent.index(image)
    image.parent.insert(position + 1, nodes.raw("", "</picture>", format="html"))
    image.parent.insert(position, nodes.raw("", opening, format="html"))


def setup(app):
    app.connect("doctree-resolved", add_phone_drawings)
    return {"parallel_read_safe": True}
