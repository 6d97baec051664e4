"""Serving the built site, and opening its pages while watching for faults."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]
SITE = Path(os.environ.get("MIL_SITE") or CHECKOUT / "_build" / "html").resolve()
MOVED = yaml.safe_load((CHECKOUT / "_config.yml").read_text("utf-8"))["sphinx"]["config"][
    "redirects"
]
# index.html only redirects, and folders such as _static hold no pages.
PAGES = sorted(
    name
    for name in (path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html"))
    if not name.startswith("_") and name.removesuffix(".html") not in ("index", *MOVED)
)
DESKTOP = {"width": 1400, "height": 900}
PHONE, SMALL_PHONE = {"width": 390, "height": 800}, {"width": 360, "height": 740}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def watching(page, address):
    """A growing list of a page's faults. The browser's flags let it reach no other host."""
    faults = []

    def check_request(request):
        if not request.url.startswith(address):
            faults.append(f"foreign request: {request.url}")

    def check_response(response):
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            faults.append(f"missing file: {response.url}")

    def check_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(f"logged error: {message.text}")

    listeners = {
        "request": check_request,
        "response": check_response,
        "console": check_message,
        "pageerror": lambda error: faults.append(f"script error: {error.message}"),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        yield faults
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)


@contextmanager
def visiting(browser, address, name, viewport=DESKTOP, **options):
    """A page in a fresh window, and its faults."""
    options |= {"viewport": viewport, "has_touch": viewport != DESKTOP, "reduced_motion": "reduce"}
    options["permissions"] = ["clipboard-read", "clipboard-write"]
    with browser.new_page(**options) as page, watching(page, address) as faults:
        page.goto(address + name)
        yield page, faults


def page_with(markup):
    """The first page whose HTML holds this."""
    return next(name for name in PAGES if markup in (SITE / name).read_text("utf-8"))
