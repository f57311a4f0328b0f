"""One spelling for each text: no markup, one width, one case, simplified Chinese."""

import html
import re
import unicodedata
from functools import cache

import opencc
import regex

# Weibo's API writes an emoticon as an image, with its name as the alt text.
_EMOTICON_IMAGE = regex.compile(r"""<img\b[^<>]*?\balt=["']?(\[[^\[\]<>]+\])[^<>]*>""")
_LINE_BREAK = regex.compile(r"<br\s*/?>")
_TAG = regex.compile(r"</(?:a|span)>|<(?:a|span|img)(?: [^<>]*)?>")
# html.unescape alone would also turn the "&copy" of a link's query into a sign.
_ENTITY = regex.compile(r"&#?\w{1,8};")
_INVISIBLE = re.compile(r"[\x00-\x08\u00ad\u200b\u200c\u200e\u200f\u2060\ufe0e\ufe0f\ufeff]")

_QUOTED = regex.compile(r"// ?@|\brt @\w+:")
_STOCK_PHRASE = regex.compile(r"\s*(?:转发微博|repost)[。.]?\s*")
_READ_MORE = regex.compile(r"(?:\.\.\. ?(?:展开)?全文|展开全文)c?$")
_REMOVAL_NOTICE = regex.compile(r"抱歉,(?:此微博|由于作者设置).{0,30}(?:删除|查看权限)")


def normalize(text: str) -> str:
    """The plain, lower-case, simplified form of a post. A removal notice gives no text."""
    if "<" in text:
        text = _TAG.sub("", _LINE_BREAK.sub(" ", _EMOTICON_IMAGE.sub(r"\1", text)))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower().replace("’", "'")
    if text.isascii():
        return text
    text = _simplifier().convert(text).strip()
    if "全文" in text:
        text = _READ_MORE.sub("", text)
    return "" if text.startswith("抱歉") and _REMOVAL_NOTICE.match(text) else text


def own_words(repost: str) -> str:
    """A normalised repost without what its author did not write: quoted posts and stock phrases."""
    if "@" in repost:
        repost = _QUOTED.split(repost, maxsplit=1)[0]
    return "" if _STOCK_PHRASE.fullmatch(repost) else repost


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")
