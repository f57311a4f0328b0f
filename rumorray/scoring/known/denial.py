"""Whether a post quotes a claim in order to deny it. These are rules of wording, and can err."""

from collections import Counter
from collections.abc import Iterator

import regex

from rumorray.scoring.known.index import Match
from rumorray.scoring.known.terms import Wording

# Words that belong to debunking, wherever in a post they stand.
_DEBUNKING = regex.compile(
    r"""
    辟谣 | 谣言 | 谣传 | 造谣 | 传谣 | 不实 | 不属实 | 虚假 | 假消息 | 假新闻 | 系假 | 误传
    | 伪造 | 编造 | 捏造 | 杜撰 | 澄清 | 无稽 | 子虚乌有
    | (?:没有?|无|缺乏|未有).{0,8}(?:证据|依据|根据|此事|这回事)
    | \b(?: debunk\w* | fact[-\ ]?check\w* | no\ (?:\w+\ )?(?:evidence|proof|basis) )\b
    """,
    regex.VERBOSE,
)
# Words that deny the claim only in its own sentence, after it, or alone as a heading.
_DISSENT = regex.compile(
    r"""
    假的 | (?<!\w)假(?!\w) | 误读 | 误导 | 误解 | 否认 | 错误 | 胡说 | 骗人 | 并非 | 并没有 | 并未
    | (?:别|勿|不要[轻相]?)信(?!\w) | 不(?:可信|靠谱|成立|科学|正确|准确|对(?!\w))
    | \b(?:
        false(?:ly)? | fake | hoax(?:es)? | myths? | untrue | baseless | unfounded | bogus | wrong
        | misleading | [md]isinformation | fabricated | incorrect | nonsense | lie | lying | nope
        | denie[sd] | refute[sd] | (?:not|\w+n'?t)\ (?:true|real)
    )\b | ^\W*no,
    """,
    regex.VERBOSE,
)
_NEGATION = regex.compile(
    r"[不没未无]|\b(?:not|no|never|cannot|\w+n't|(?:do|does|did|ca|wo|is|are|was)nt)\b"
)
# Negative words that negate nothing here, and those with which a rumor urges itself on.
_IDIOM = regex.compile(
    r"""
    不得不 | 不(?:仅|但|然|少|断|错|管|久|过|妨|知道) | 不信 | 不[转看发](?:不是)?
    | 不要(?![轻相]?信) | 无(?:锡|论|数) | 未来 | 没想到
    | \b(?: not\ only | (?:do|does)n'?t\ want | won'?t\ tell | fake\ news\ media )\b
    """,
    regex.VERBOSE,
)
_INSISTING = regex.compile(
    r"(?:不是|并非|绝非|绝不是|不)(?:谣言|谣传|造谣|假的|假消息|骗人)"
    r"|\b(?:not|no|\w+n't) (?:an? )?(?:hoax|fake|false|myth|rumou?r|lie|lying)\b"
)
_HEARSAY = regex.compile(r"网传|传言|传闻|流传|有人[说称]|\b(?:claims?|posts?) (?:that|saying)\b")
_CLAUSE = regex.compile(r"[^,.;:!?。、\n]+")
_SENTENCE_END = regex.compile(r"[.!?。\n]")

_SHORT = 30  # terms: in a longer text, a negation may be of anything
_RESTATED = 0.4  # of a claim's terms, in one clause
_OWN_TERMS, _OF_THE_DENIAL = 5, 0.5


def denies(post: Wording, match: Match, denial: str | None) -> bool:
    """Only what the claim itself does not say counts."""
    claim = match.claim
    if _cues(_DEBUNKING, post.text) - _cues(_DEBUNKING, claim.text):
        return True
    if _cues(_DISSENT, _about(post, match)) - _cues(_DISSENT, claim.text):
        return True
    if len(claim.terms) <= _SHORT and (_reverses(post, claim) or _answers_no(post, match)):
        return True
    own = set(post.terms) - set(claim.terms)
    known = set(Wording.of(denial or "").terms) - set(claim.terms)
    return len(own & known) >= max(_OWN_TERMS, _OF_THE_DENIAL * min(len(own), len(known)))


def _cues(pattern: regex.Pattern[str], text: str) -> Counter[str]:
    return Counter(pattern.findall(_IDIOM.sub(" ", _INSISTING.sub(" ", text))))


def _about(post: Wording, match: Match) -> str:
    """The post without its earlier sentences on other things."""
    *earlier, own = _SENTENCE_END.split(post.text[: match.span[0]])
    headings = (one for one in earlier if len(Wording.of(one).terms) < 2)
    return ". ".join([*headings, own + post.text[match.span[0] :]])


def _reverses(post: Wording, claim: Wording) -> bool:
    """Whether a clause has the claim's words, and a negation among them where the claim has none.

    Or the other way round.
    """
    for clause in _clauses(post.text):
        shared = set(claim.terms).intersection(clause.terms)
        if len(shared) >= _RESTATED * len(set(claim.terms)):
            like = max(_clauses(claim.text), key=lambda own: len(shared.intersection(own.terms)))
            if _negated_among(clause, shared) != _negated_among(like, shared):
                return True
    return False


def _answers_no(post: Wording, match: Match) -> bool:
    """Whether the claim is put as a question or as hearsay, and a negation follows."""
    rest = _CLAUSE.match(post.text, match.span[1])
    answer = post.text[rest.end() if rest else match.span[1] :]
    put = answer.startswith("?") or _HEARSAY.search(post.text, endpos=match.span[0])
    return bool(put and _cues(_NEGATION, answer))


def _clauses(text: str) -> Iterator[Wording]:
    return map(Wording.of, _CLAUSE.findall(text))


def _negated_among(clause: Wording, terms: set[str]) -> bool:
    places = [at for at, term in zip(clause.places, clause.terms, strict=True) if term in terms]
    # A negation comes before what it negates, so it may stand just before the first term.
    among = clause.text[max(places[0] - 2, 0) : places[-1] + 2] if places else ""
    return bool(_NEGATION.search(_IDIOM.sub(" ", among)))
