"""What requests and answers hold, for checking the small ones and for the OpenAPI document."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from rumorray.scoring.known.claim import Claim
from rumorray.scoring.stop import Triage


class _Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class _Given(_Shape):
    model_config = ConfigDict(extra="forbid")


class Author(_Shape):
    id: str | None = None
    name: str | None = None
    followers: int | None = None
    following: int | None = None
    posts: int | None = None
    verified: bool | None = None


class _AnyPost(_Shape):
    id: str | None = None
    text: str | None = None
    time: str | None = Field(None, examples=["2020-02-01T09:30:00+08:00"])
    author: Author | None = None


class Repost(_AnyPost):
    parent: str | None = None
    """The id of the post that it answers."""
    kind: str | None = None


class Post(Repost):
    """A source if it has neither `root` nor `parent`, and otherwise a repost."""

    root: str | None = None
    """The id of its cascade's source."""


class Record(_AnyPost):
    text: str | None = Field(examples=["紧急扩散！明天全市停水"])
    images: int | None = None
    reposts: list[Repost] | None = None


class NewClaim(_Given):
    text: str = Field(examples=["喝高度白酒可以杀死体内的病毒"])
    verdict: Literal["false", "true", "undecided"]
    denial: str | None = None
    url: str | None = None


class NewReview(_Given):
    verdict: Literal["confirm", "dismiss", "unsure"]
    """`confirm` says that it is a rumor, and `dismiss` that it is not."""
    label: str | None = None
    """The class to confirm, where the model has several for rumors."""
    note: str | None = Field(None, max_length=10_000)


class Review(NewReview):
    time: str


class Decision(_Shape):
    label: str
    after_reposts: int
    time: str | None


class Prediction(_Shape):
    id: str
    label: str
    """The top class now."""
    probability: float
    """1 minus the benign class's."""
    probabilities: dict[str, float]
    triage: Triage
    reposts_seen: int
    decision: Decision | None
    """The first checkpoint at which the model was confident."""
    model: str
    version: str
    matched_claim: Claim | None
    denied_claim: Claim | None
    explanation: dict[str, Any] | None = None


class Summary(Prediction):
    text: str | None
    time: str | None
    author: Author | None
    growth: float
    """About how many posts arrived in the last hour."""
    review: Review | None
    spot_check: bool = False
    """In the queue: whether it is unflagged, and was drawn by lot."""


class Alert(_Shape):
    cursor: int
    cascade: str
    raised: str
    after_reposts: int
    probability: float
    claim: str | None
    """The false claim that the source repeats, if any."""
    model: str
    version: str


class TracePoint(_Shape):
    reposts: int
    probability: float
    time: str | None


class Detail(Summary):
    trace: list[TracePoint]
    """At each checkpoint, and now."""
    alert: Alert | None
    depths: list[int] | None = None
    """With `explain`: how many reposts are 1, 2, … steps from the source."""


class Receipt(_Shape):
    id: str | None
    status: Literal["stored", "duplicate", "held", "rejected"]
    cascade: str | None
    error: str | None = None


class Appended(Prediction):
    posts: list[Receipt]


class Taken(_Shape):
    posts: list[Receipt]
    """One for each post, in their order."""
    cascades: list[Prediction]


class Alerts(_Shape):
    alerts: list[Alert]
    next: int
    """Pass this as `after` to go on."""


class Model(_Shape):
    name: str
    model: str
    version: str
    classes: list[str]
    """The benign one is first."""
    thresholds: dict[str, float]
    problem: str | None
    """Why the registry's current version is not the one that serves."""


class Refusal(_Shape):
    detail: str
    """Names the field at fault."""
