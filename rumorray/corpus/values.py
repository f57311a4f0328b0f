"""Counts, flags, ids and labels, in the spellings that people and programs write.

Each `read_` function takes a text that is stripped and not missing, and raises ValueError.
"""

import re
import unicodedata
from decimal import Decimal

MISSING = ("", "nan", "nat", "null", "none", "n/a", "na", "#n/a", "<na>", "\\n", "-", "无")
# "None" and "无" may well name a class.
MISSING_LABELS = ("", "nan", "null", "n/a", "#n/a", "<na>", "\\n")

_SURROGATE = re.compile("[\ud800-\udfff]")
_GROUPED = re.compile(r"\d{1,3}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ ']\d{3})+)")
_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e\+?\d{1,2})?) ?([kwm千万萬亿億]?)\+?")
_UNITS = {"": 1, "k": 10**3, "千": 10**3, "m": 10**6, "亿": 10**8, "億": 10**8}
_UNITS |= dict.fromkeys("w万萬", 10**4)
_WHOLE = re.compile(r"(-?\d+)\.0+")
_ROUNDED = re.compile(r"\d([.,]\d+e\+?|e\+)\d+", re.IGNORECASE)
_GUARDED = re.compile(r"""'(\d+)|="(\w+)\"""")  # how people keep a spreadsheet from rounding

_YES = ("true", "t", "yes", "y", "1", "1.0", "是", "已认证", "蓝v", "黄v", "红v", "金v")
_NO = ("false", "f", "no", "n", "0", "0.0", "否", "未认证", "普通用户")
PART_NAMES = {
    **dict.fromkeys(("train", "training", "训练", "训练集"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval", "验证", "验证集"), "validation"),
    **dict.fromkeys(("test", "testing", "测试", "测试集"), "test"),
}


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def storable(text: str) -> str:
    """A text that was cut through an emoji has half a surrogate pair, which Arrow cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def read_count(text: str) -> int:
    """`1200`, `1,200`, `1.200`, `1200.0`, `1.2e3`, `1.2k`, `1.2万` and `100万+`."""
    plain = unicodedata.normalize("NFKC", text).lower()
    if re.fullmatch(r"[1-9]\d{0,2}\.000", plain):
        raise ValueError(f"{text!r} may be {plain[:-4]} or {plain[:-4]}000; write digits only")
    if _GROUPED.fullmatch(plain) and plain[0] != "0":
        plain = re.sub(r"\D", "", plain)
    if number := _NUMBER.fullmatch(plain):
        count = Decimal(number[1]) * _UNITS[number[2]]
        if count < 2**63 and count == int(count):
            return int(count)
    raise ValueError(f"{quoted(text)} is not a count")


def read_flag(text: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise ValueError(f"{quoted(text)} is neither true nor false")
    return text.lower() in _YES


def read_id(text: str) -> str:
    if _ROUNDED.fullmatch(text):
        raise ValueError(
            f"{text} is a long id that was rounded as a number; export the column again as text"
        )
    plain = _WHOLE.fullmatch(text) or _GUARDED.fullmatch(text)
    return plain[plain.lastindex or 0] if plain else text


def read_label(text: str) -> str:
    """One spelling for `Fake` and `FAKE`, and for `1` and `1.0`."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text.lower()


def read_part(text: str) -> str:
    if text.lower() not in PART_NAMES:
        raise ValueError(f"{quoted(text)} is none of train, validation and test")
    return PART_NAMES[text.lower()]


def read_images(text: str) -> int:
    """A count, or the images' links."""
    return 0 if text == "[]" else text.count("//") or read_count(text)


def quoted(text: str, most: int = 60) -> str:
    """A user's value, short enough for a message."""
    return repr(text if len(text) <= most else f"{text[:most]}…")
