"""The pieces of HTML that every tab's picture is made of. A string passed to a tag is always escaped."""

from collections.abc import Iterable, Mapping

from htmltools import Tag, TagChild, tags


def headline(answer: str, detail: str) -> Tag:
    return tags.p(tags.strong(answer), " ", detail, class_="headline")


def panel(title: str, *parts: TagChild) -> Tag:
    return tags.figure(tags.figcaption(title), *parts)


def legend(key: Mapping[str, str]) -> Tag:
    """The words for each kind of mark, such as "line exact"."""
    return tags.ul([tags.li(tags.i(class_=kind), words) for kind, words in key.items()], class_="legend")


def remarks(sentences: Iterable[str]) -> list[Tag]:
    return [tags.p(sentence, class_="remark") for sentence in sentences]
