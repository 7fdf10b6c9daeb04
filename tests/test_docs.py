"""Every link in the manual leads somewhere, and so does every mention of the manual."""

import os
import re
import unicodedata
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
DOCS = ROOT / "docs"
# Named, so that a virtual environment or a build beside them is never read.
FOLDERS = ("portal", "delivery", "billing", "tests", "scripts", "benchmarks", "templates", "deploy")
REPOSITORY_PATH = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)}|docs|\.ci)/[\w./*-]*")
PAGE_MENTION = re.compile(r"(?<![\w/.-])(docs/[\w./-]+\.md)(?:#([\w-]+))?")


def files_under(folder):
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name for name in folders if not name.startswith((".", "__pycache__", "node_modules"))
        ]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


FILES = sorted(
    [path for path in ROOT.iterdir() if path.is_file() and not path.name.startswith(".")]
    + [path for folder in (*FOLDERS, "docs", ".ci") for path in files_under(ROOT / folder)]
)
# A template's links are checked in the page that it writes, where they lead from.
PAGES = [
    path for path in FILES if path.suffix == ".md" and not path.is_relative_to(ROOT / "templates")
]


def name_of(path):
    return path.relative_to(ROOT).as_posix()


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@cache
def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def slug(heading):
    """GitHub keeps the letters, marks and digits of any script, with hyphens and underscores."""
    kept = (
        char for char in heading.lower() if char in " -_" or unicodedata.category(char)[0] in "LMN"
    )
    return "".join(kept).replace(" ", "-")


def anchors(page):
    seen = Counter()
    for number, block in enumerate(blocks(page)):
        if block.type == "heading_open":
            words = blocks(page)[number + 1].children
            name = slug("".join(w.content for w in words if w.type in {"text", "code_inline"}))
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def links(page):
    """The file and anchor of each link and image that stays in the repository."""
    for span in spans(page):
        if span.type in {"link_open", "image"}:
            url = urlsplit(span.attrs["src" if span.type == "image" else "href"])
            if not (url.scheme or url.netloc):
                target = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield target, unquote(url.fragment)


def leads_somewhere(target, anchor):
    if not target.exists():
        return False
    return not anchor or (target.suffix == ".md" and anchor in anchors(target))


def test_anchors_are_made_as_on_github(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A school's say\n## `seed_demo`, [again](x.md)\n## 差し替え・契約更新（ループ）\n"
        "```sh\n# a comment\n```\n## Guide / 操作ガイド\n## A school's say\n",
        encoding="utf-8",
    )
    assert list(anchors(page)) == [
        "a-schools-say",
        "seed_demo-again",
        "差し替え契約更新ループ",
        "guide--操作ガイド",
        "a-schools-say-1",
    ]


def test_a_missing_file_image_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# 入金\n[a](#入金) [b](page.md#入金) [c](https://example.com/) `[d](code.md)`\n\n"
        "[e](#返金) [f](gone.md) ![g](gone.png)\n",
        encoding="utf-8",
    )
    assert [leads_somewhere(*link) for link in links(page)] == [True, True, False, False, False]


@each_page
def test_each_link_and_image_leads_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(*link)] == []


@each_page
def test_each_path_in_backticks_exists(page):
    code = [span.content for span in spans(page) if span.type == "code_inline"]
    code += [block.content for block in blocks(page) if block.type == "fence"]
    named = {path.rstrip("./") for text in code for path in REPOSITORY_PATH.findall(text)}
    assert sorted(path for path in named if not any(ROOT.glob(path))) == []


def test_each_page_and_image_is_reached_from_the_readme():
    reached, waiting = {README}, [README]
    while waiting:
        found = {target for target, _anchor in links(waiting.pop())} - reached
        reached |= found
        waiting += found.intersection(PAGES)
    assert [name_of(path) for path in files_under(DOCS) if path not in reached] == []


def test_each_page_that_the_source_mentions_exists():
    mentions = [
        (name_of(path), page, anchor)
        for path in FILES
        if path not in PAGES
        for page, anchor in PAGE_MENTION.findall(path.read_text("utf-8", errors="replace"))
    ]
    assert mentions
    assert [each for each in mentions if not leads_somewhere(ROOT / each[1], each[2])] == []


def test_the_guide_has_the_same_sections_steps_and_rows_in_both_languages():
    def outline(name):
        parts = {"heading_open", "list_item_open", "tr_open", "paragraph_open"}
        return [block.tag for block in blocks(DOCS / "guide" / name) if block.type in parts]

    assert outline("ja.md") == outline("en.md")


def test_each_python_name_on_offer_exists():
    page = (DOCS / "reference/python.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([\w.]+)` \| (.+?) \|", page, re.MULTILINE)
    offered = [(module, name) for module, names in rows for name in re.findall(r"\w+", names)]
    assert offered
    assert [each for each in offered if not hasattr(import_module(each[0]), each[1])] == []
