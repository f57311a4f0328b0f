"""Whether a post quotes a claim in order to deny it."""

from collections import Counter

import regex

from rumorray.scoring.known.index import Match
from rumorray.scoring.known.terms import Wording

_DENIAL = regex.compile(
    r"""
    辟谣 | 谣言 | 谣传 | 造谣 | 传谣 | 不实 | 不属实 | 虚假 | 假的 | 假消息 | 假新闻 | 系假
    | 伪造 | 编造 | 捏造 | 杜撰 | 误传 | 误读 | 误导 | 误解 | 澄清 | 否认 | 无稽 | 子虚乌有
    | 别信 | 勿信 | 不可信 | 不要[轻相]?信 | 不靠谱 | 不成立 | 不科学 | 不[正准]确 | 错误
    | 并非 | 并不 | 并没有 | 并未 | 并无
    | (?:没有?|无|缺乏|未有).{0,8}(?:证据|依据|根据|此事|这回事)
    | \b(?:
        false(?:ly)? | fake | hoax(?:es)? | myths? | debunk\w* | untrue | baseless | unfounded
        | misleading | misinformation | disinformation | fabricated | incorrect | bogus
        | den(?:y|ies|ied) | refute[sd]? | rumou?rs? | (?:not|\w+n't)\ (?:true|real)
        | fact[-\ ]?check\w* | no\ (?:\w+\ )?(?:evidence|proof|basis)
    )\b | ^\W*no,
    """,
    regex.VERBOSE,
)
# A rumor often insists that it is none.
_INSISTING = regex.compile(
    r"(?:不是|并非|绝非|绝不是|不)(?:谣言|谣传|造谣|假的|假消息)"
    r"|\b(?:not|no|\w+n't) (?:an? )?(?:hoax|fake|false|myth|rumou?r)\b"
)
_NEGATION = regex.compile(r"[不没未无]|\b(?:not|no|never|cannot|\w+n't)\b")
_HEARSAY = regex.compile(r"网传|传言|传闻|流传|有人[说称]|\b(?:claims?|posts?) (?:that|saying)\b")
_CLAUSE_END = regex.compile(r"[,.;:!?。、\n]")
_SHORT = 30  # terms: in a longer text, a negation may be of anything
_RESTATED = 0.4  # of a claim's terms, in one clause
_OWN_TERMS, _OF_THE_DENIAL = 5, 0.5


def denies(post: Wording, match: Match, denial: str | None) -> bool:
    """By a word of denial, by a negation of the claim, or by the known denial's words.

    Only what the claim itself does not say counts.
    """
    claim = match.claim
    if _cues(post.text) - _cues(claim.text):
        return True
    if len(claim.terms) <= _SHORT and _negates(post, match):
        return True
    own = set(post.terms) - set(claim.terms)
    known = set(Wording.of(denial or "").terms) - set(claim.terms)
    return len(own & known) >= max(_OWN_TERMS, _OF_THE_DENIAL * min(len(own), len(known)))


def _negates(post: Wording, match: Match) -> bool:
    """A clause says the claim the other way round, or a negation answers it as a question."""
    terms = set(match.claim.terms)
    own_clauses = _CLAUSE_END.split(match.claim.text)
    for clause in _CLAUSE_END.split(post.text):
        shared = terms.intersection(Wording.of(clause).terms)
        if len(shared) >= _RESTATED * len(terms):
            like = max(own_clauses, key=lambda own: len(shared.intersection(Wording.of(own).terms)))
            if _is_negated(clause) != _is_negated(like):
                return True
    before, after = post.text[: match.span[0]], post.text[match.span[1] :]
    ending = _CLAUSE_END.search(after)
    if not ending or not (ending[0] == "?" or _HEARSAY.search(before)):
        return False
    return _is_negated(after[ending.end() :])


def _cues(text: str) -> Counter[str]:
    return Counter(_DENIAL.findall(_INSISTING.sub(" ", text)))


def _is_negated(text: str) -> bool:
    return bool(_NEGATION.search(_INSISTING.sub(" ", text)))
