"""An SVG file's elements, their links and their styles."""

import gzip
import zlib
from functools import cache, lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from ..sketch import MAX_DRAWING_BYTES, Unusable

MAX_ELEMENTS = 50_000  # with each clone counted in full
MAX_PATH_CHARACTERS = 4_000_000
MAX_STYLE_CHARACTERS = 1_000_000
MAX_DEPTH = 100
NAMESPACE = "{http://www.w3.org/2000/svg}"
TOO_LARGE = (
    f"it is past the limits of {MAX_ELEMENTS:,} objects and {MAX_PATH_CHARACTERS:,} characters "
    "of paths; keep only the walls"
)

Style = dict[str, str]


def tag_of(element: Element) -> str:
    return element.tag.removeprefix(NAMESPACE)


def link_of(element: Element) -> str:
    return element.get("href", element.get("{http://www.w3.org/1999/xlink}href", "")).strip()


class Document:
    def __init__(self, path: Path) -> None:
        self.root = _parse(path)
        elements = reversed(list(self.root.iter()))  # of two with one id, the first counts
        self.by_link = {f"#{element.get('id')}": element for element in elements}
        self._check_size()
        self.styles = _styles(self.root)

    def _check_size(self) -> None:
        """Clones of clones can make a small file into an endless drawing."""

        @cache
        def size(element: Element) -> tuple[int, int]:
            original = self.by_link.get(link_of(element)) if tag_of(element) == "use" else None
            parts = [size(part) for part in (element if original is None else [original])]
            characters = len(element.get("d", "")) + len(element.get("points", ""))
            return 1 + sum(part[0] for part in parts), characters + sum(part[1] for part in parts)

        elements, characters = size(self.root)
        if elements > MAX_ELEMENTS or characters > MAX_PATH_CHARACTERS:
            raise Unusable(TOO_LARGE)


def _parse(path: Path) -> Element:
    try:
        with gzip.open(path) if path.suffix.lower() == ".svgz" else path.open("rb") as file:
            content = file.read(MAX_DRAWING_BYTES + 1)
        if len(content) > MAX_DRAWING_BYTES:
            raise Unusable(f"it unpacks to more than the limit of {MAX_DRAWING_BYTES >> 20} MB")
        # All at once: fed in parts, the parser begins an embedded picture anew with each part.
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_CountingBuilder()))
    except (
        ElementTree.ParseError,
        LookupError,
        ValueError,
        EOFError,
        gzip.BadGzipFile,
        zlib.error,
    ) as error:
        raise Unusable(f"this is not a whole SVG file ({error}); save it again") from None
    if tag_of(root) != "svg":
        raise Unusable("this is XML, but not SVG; save it as SVG")
    return root


class _CountingBuilder(ElementTree.TreeBuilder):
    """It stops at a limit, before the whole tree has taken up memory."""

    elements = depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self.elements += 1
        self.depth += 1
        if self.elements > MAX_ELEMENTS:
            raise Unusable(TOO_LARGE)
        if self.depth > MAX_DEPTH:
            raise Unusable(f"its groups are nested over {MAX_DEPTH} deep, the limit; ungroup some")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag)


def _styles(root: Element) -> dict[Element, Style]:
    """Each element's attributes, under its style sheets' rules, under its own `style`."""
    matcher = _matcher(root)
    styles = {}
    for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = wrapper.etree_element
        blocks = [block for _, _, pseudo, block in matcher.match(wrapper) if not pseudo]
        blocks.append(_declarations(element.get("style", "")))
        styles[element] = style = {key: value.strip() for key, value in element.items()}
        for importance in 0, 1:
            for block in blocks:
                style.update(block[importance])
    return styles


def _matcher(root: Element) -> cssselect2.Matcher:
    sheets = "\n".join(each.text or "" for each in root.iter() if tag_of(each) == "style")
    if len(sheets) > MAX_STYLE_CHARACTERS:
        raise Unusable(
            f"its style sheets have over {MAX_STYLE_CHARACTERS:,} characters, the limit; save it "
            "without embedded fonts"
        )
    matcher = cssselect2.Matcher()
    for rule in tinycss2.parse_stylesheet(sheets):
        if rule.type == "qualified-rule":
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:  # as a browser does
                continue
            for selector in selectors:
                matcher.add_selector(selector, _declarations(tinycss2.serialize(rule.content)))
    return matcher


@lru_cache(maxsize=256)
def _declarations(text: str) -> tuple[Style, Style]:
    """The ordinary ones, and the !important ones."""
    found: tuple[Style, Style] = {}, {}
    for each in tinycss2.parse_blocks_contents(text):
        if each.type == "declaration":
            value = [token for token in each.value if token.type != "comment"]
            found[each.important][each.lower_name] = tinycss2.serialize(value).strip()
    return found
