"""The site that `make docs` has built."""

import importlib
import re
import runpy
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "site"


@pytest.fixture(scope="module")
def pages():
    found = {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in SITE.rglob("*.html")}
    assert SITE / "index.html" in found, "run make docs"
    return found


def ids_in(page):
    return {tag["id"] for tag in page.find_all(id=True)}


def test_every_link_finds_its_file_and_anchor(pages):
    ids = {path: ids_in(page) for path, page in pages.items()}
    for path, page in pages.items():
        for link in (urlsplit(tag["href"]) for tag in page.find_all("a", href=True)):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.is_file(), (path, link)
                assert not link.fragment or unquote(link.fragment) in ids[target.resolve()], (path, link)


def test_nothing_is_fetched_from_elsewhere(pages):
    for path, page in pages.items():
        for address in [tag["src"] for tag in page.find_all(src=True)] + [tag["href"] for tag in page("link")]:
            assert address == "#" or (path.parent / urlsplit(address).path).is_file(), (path, address)
    for sheet in SITE.rglob("*.css"):
        assert not re.search(r"""@import|url\(["']?(https?:)?//""", sheet.read_text("utf-8")), sheet


def test_no_page_names_the_machine_that_built_it(pages):
    for path, page in pages.items():
        assert not re.search(rf"{re.escape(str(ROOT))}|{re.escape(str(Path.home()))}/| at 0x", page.text), path


def test_no_markup_is_left_as_text(pages):
    for path, page in pages.items():
        assert [text for text in page.article.find_all(string=re.compile("`")) if not text.find_parent("pre")] == [], (
            path
        )


def test_signatures_show_short_names(pages):
    signatures = "\n".join(each.get_text() for page in pages.values() for each in page.select("dt.sig"))
    assert "Sequence[AgentLike]" in signatures
    assert re.findall(r"_Bot|_SupportsArray|TypeAliasForwardRef", signatures) == []


def test_the_reference_has_every_public_name(pages):
    ids = set().union(*map(ids_in, pages.values()))
    documented = {name.rpartition(".")[2] for name in ids}
    for module in runpy.run_path(str(ROOT / "tests" / "test_public_api.py"))["MODULES"]:
        assert f"module-{module}" in ids
        imported = importlib.import_module(module)
        constants = re.findall(r"`(\w+)`", imported.__doc__)  # They cannot have docstrings of their own.
        assert set(imported.__all__) - documented - set(constants) == set(), module


@pytest.mark.parametrize(
    ("link", "fails"),
    [("other.md#there", False), ("gone.md", True), ("other.md#gone", True), ("#gone", True), ("examples/x.py", True)],
)
def test_a_broken_link_or_anchor_fails_the_build(link, fails, tmp_path, capfd):
    source = tmp_path / "pages"
    source.mkdir()
    (source / "index.md").write_text(f"# Home\n\n[a link]({link})\n\n```{{toctree}}\nother\n```\n")
    (source / "other.md").write_text("# Other\n\n## There\n")
    build = runpy.run_path(str(ROOT / "docs" / "tools" / "make_site.py"))["build"]
    assert bool(build(source, tmp_path / "site")) == fails
    assert ("xref_missing" in capfd.readouterr().err) == fails
