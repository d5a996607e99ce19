import contextlib
import os
import shutil
import threading

import pytest

from sorry_agents.web import Lobby, Server
from sorry_env import Classic

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(autouse=True)
def data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("SORRY_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture
def serve(tmp_path):
    """Starts a server on the test's own folder of tables. Its `halt` returns once it has stopped."""
    with contextlib.ExitStack() as stack:

        def start(*agents, rules=None, port=0, coach=None):
            server = Server(Lobby(rules or Classic(players=2), agents, 1, coach, tmp_path / "tables"), port)
            thread = threading.Thread(target=server.run)
            thread.start()
            server.halt = lambda: (server.stop(), thread.join())
            stack.callback(server.halt)
            return server

        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("SORRY_BROWSER") or next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not path:
        pytest.skip("no browser: install chromium, or name one in SORRY_BROWSER")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def page(browser, server):
    """It plays at once, and fails its test on any error in the console."""
    with contextlib.closing(browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800})) as tab:
        tab.add_init_script("""if (location.host) localStorage.pace ??= '"0"'""")
        tab.set_default_timeout(
            int(os.environ.get("SORRY_PATIENCE", 180_000))
        )  # The first game may wait for the compiler.
        page = tab.new_page()
        page.errors = []
        tab.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        tab.on("weberror", lambda error: page.errors.append(str(error.error)))
        yield page
        assert page.errors == []
