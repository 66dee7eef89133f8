"""Reads TOOLS.md and its pages as GitHub shows them."""

import json
import re
from collections import Counter
from functools import cache
from urllib.parse import unquote

import cmarkgfm
from bs4 import BeautifulSoup
from cmarkgfm.cmark import Options
from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def as_on_github(text):
    """With GitHub's own parser, and raw HTML let through so that a test can see it."""
    html = cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)
    page, seen = BeautifulSoup(html, "html.parser"), Counter()
    for heading in page.find_all(re.compile(r"^h\d$")):
        slug = re.sub(r"[^\w -]", "", heading.text.lower()).replace(" ", "-")
        heading["id"] = f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
    return page


def read_page(path):
    return as_on_github(path.read_text("utf-8"))


def broken_links(path):
    @cache
    def anchors_of(name):
        target = path.parent / (name or path.name)
        return (
            {"", *(tag["id"] for tag in read_page(target).select("[id]"))}
            if target.is_file()
            else ()
        )

    own = (unquote(a["href"]) for a in read_page(path).select("a") if ":" not in a["href"])
    return [
        each for each in own if each.partition("#")[2] not in anchors_of(each.partition("#")[0])
    ]


def example_calls(path):
    labels = read_page(path).find_all("p", string="Example call:")
    return [json.loads(label.find_next("pre").text) for label in labels]
