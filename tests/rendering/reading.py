"""A page as a reader sees it: its text, its tables, and values read off its drawings."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np

from paritywatch.rendering import render

VOID = {"meta", "link", "br"}


class _Parser(HTMLParser):
    """It fails on a tag that is closed out of turn."""

    def __init__(self):
        super().__init__()
        self.tree, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        self.open.append(tag)
        if tag in VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.tree.end(tag)

    def handle_data(self, data):
        if self.open:
            self.tree.data(data)


def page(report, form="full"):
    parser = _Parser()
    parser.feed(render(report, form))
    assert not parser.open
    return parser.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def body(report, form="full"):
    return text(page(report, form).find("body"))


def says(shown, *messages):
    """Tell whether a page's text has these messages, whose backticks it sets as code."""
    return all(message.replace("`", "") in shown for message in messages)


def having(element, style):
    return [each for each in element.iter() if style in each.get("class", "").split()]


def rows(table):
    """The texts of each row's other cells, by that of its first."""
    return {text(row[0]): [text(cell) for cell in row[1:]] for row in table.find("tbody")}


def table_with(element, header):
    return next(t for t in element.iter("table") if header in map(text, t.find("thead/tr")))


def forest(element, rate):
    return next(t for t in having(element, "forest") if text(t.find("caption/b")) == rate)


def place(element, name):
    return float(element.get(name).removesuffix("%"))


def ruler(ticks, name, log=False):
    """From a place to a value, by the outermost labels of an axis."""
    places = [place(tick, name) for tick in (ticks[0], ticks[-1])]
    labels = [text(tick).replace("−", "-") for tick in (ticks[0], ticks[-1])]
    values = [float(label.rstrip("%")) / (100 if "%" in label else 1) for label in labels]
    line = np.polyfit(places, np.log(values) if log else values, 1)
    return lambda at: np.exp(np.polyval(line, at)) if log else np.polyval(line, at)


def across(element, log=False):
    return ruler(having(element, "axis")[0], "x", log)


def up(plot, log=False):
    return ruler(having(plot, "y"), "y", log)


def extent(rectangle, start="x", size="width"):
    return place(rectangle, start), place(rectangle, start) + place(rectangle, size)


def runs(plot, style):
    """The unbroken lines of that style, each as its places."""
    return [
        [tuple(map(float, pair)) for pair in re.findall(r"(-?[\d.]+) (-?[\d.]+)", run)]
        for path in having(having(plot, "lines")[0], style)
        for run in path.get("d").split("M")[1:]
    ]


def shapes(element):
    return [mark[0].get("class") for mark in having(element, "mark")]
