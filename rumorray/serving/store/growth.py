"""How fast a cascade grows: its posts, each of which fades by a factor of e in an hour.

`heat` is the log of that sum, plus the hours since 1970. All cascades fade alike, so an order by
heat holds as time passes, and nothing has to be rewritten.
"""

from math import exp, log, log1p

_HOUR = 3600


def heat_of(posts: int, now: float) -> float:
    return log(posts) + now / _HOUR


def heated(heat: float, posts: int, now: float) -> float:
    more = heat_of(posts, now)
    return max(heat, more) + log1p(exp(-abs(heat - more)))


def posts_an_hour(heat: float, now: float) -> float:
    return exp(min(heat - now / _HOUR, 50))


def priority(risk: float, heat: float) -> float:
    """Orders cascades by risk times growth."""
    return log(max(risk, 1e-12)) + heat
