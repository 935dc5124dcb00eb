"""Students' Markdown, mathematics and HTML, as markup in which nothing can run or be fetched."""

import functools
import html
import re
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

MAX_FORMULA = 3000
MAX_RENDERED = 50_000
"""Characters. A longer text is shown as it was typed."""
_BRACKETED = re.compile(
    r"(```.*?```|`[^`\n]*`)|(?<!\\)\\\(([^\n]{1,3000}?)\\\)|(?<!\\)\\\[(.{1,3000}?)\\\]", re.DOTALL
)
# A few macros can expand without bound.
_MACRO = re.compile(r"\\(?:def|newcommand|newenvironment)(?![A-Za-z])")
_MATH_ATTRIBUTES = re.compile(
    "display|displaystyle|scriptlevel|mathvariant|stretchy|fence|form|accent|largeop|movablelimits"
    "|linethickness|minsize|maxsize|width|columnalign|notation"
)
_TAGS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "ul", "ol", "li"}
_TAGS |= {"p", "div", "span", "br", "b", "i", "em", "strong", "code", "pre", "sub", "sup"}


def rendered(markdown: str) -> Markup:
    """HTML, links and pictures in it stay as they were typed."""
    if len(markdown) > MAX_RENDERED:
        return Markup("<pre>{}</pre>").format(markdown)
    with_dollars = _BRACKETED.sub(lambda m: m[1] or (f"${m[2]}$" if m[2] else f"$${m[3]}$$"), markdown)
    return Markup(_markdown().render(with_dollars))


def cleaned(markup: str) -> Markup:
    """The text and tables of a cell's HTML output."""
    spans = {"colspan", "rowspan"}
    attributes = {"*": set(), "th": spans, "td": spans}
    text = nh3.clean(markup[:MAX_RENDERED], tags=_TAGS, attributes=attributes)
    is_empty = not nh3.clean(text, tags=set()).strip()
    return Markup("<p><i>This output is interactive, and is not shown.</i></p>" if is_empty else text)


@functools.lru_cache(maxsize=4096)
def formula(tex: str, is_display: bool) -> str:
    """As MathML, or as it was typed if it cannot be read."""
    typed = str(Markup("<code>{}</code>").format(tex))
    if len(tex) > MAX_FORMULA or _MACRO.search(tex):
        return typed
    try:
        return f'<span title="{escape(tex)}">{_mathml(tex, is_display)}</span>'
    except Exception:  # a mistyped formula fails in many ways
        return typed


def _mathml(tex: str, is_display: bool) -> str:
    """The library's own text would let a student's markup through, so its tree is written out here."""
    root = convert_to_element(tex, display="block" if is_display else "inline")
    for element in root.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib = {name: value for name, value in element.items() if _MATH_ATTRIBUTES.fullmatch(name)}
        if element.tag == "mo" and element.text in ("|", "‖", "/"):  # TeX leaves no space around these
            element.attrib |= {"lspace": "0", "rspace": "0"}
    return tostring(root, encoding="unicode")


@functools.cache
def _markdown() -> MarkdownIt:
    def of_dollars(tex: str, options: Mapping[str, Any]) -> str:
        return formula(tex, options["display_mode"])

    def of_environment(tex: str) -> str:
        return formula(re.sub(r"\\(begin|end)\{equation\*?\}", "", tex), True)

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["link", "image", "autolink", "reference"])
    # Students indent the prose in a string.
    parser.disable("code")
    dollarmath_plugin(parser, allow_labels=False, double_inline=True, renderer=of_dollars)
    amsmath_plugin(parser, renderer=of_environment)
    parser.core.ruler.after("inline", "products", _keep_products)
    return parser


def _keep_products(state: Any) -> None:
    """In 2*x*y the stars are no emphasis, and an answer must not lose them."""
    for tokens in (block.children for block in state.tokens if block.children):
        opened = []
        for index, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(index)
            elif token.type in ("em_close", "strong_close"):
                first = opened.pop()
                before = "".join(each.content for each in tokens[max(first - 2, 0) : first])[-1:]
                if before.isalnum() or before in (")", "]"):
                    for star in (tokens[first], token):
                        star.type, star.content = "text", star.markup
