"""The usual names of columns, in English and Chinese, and the mapping that they suggest."""

import re
from pathlib import PurePosixPath

from rumorray.corpus.tables.recipe import Field, FieldMap, Role
from rumorray.corpus.tables.rows import Rows, plain

_REPOST_IDS = "comment_id reply_id repost_id reaction_id 评论id 回复id"
_POST_IDS = "post_id tweet_id status_id weibo_id microblog_id note_id 微博id 帖子id 推文id"
_REPOST_TEXTS = (
    "comment_text comment_content reply_text repost_text comment reply "
    "评论内容 转发内容 回复内容 评论"
)
_REPOST_TIMES = "comment_time reply_time repost_time 评论时间 转发时间"


def _of_author(names: str) -> str:
    holders = ("author", "user", "author.public_metrics", "user.public_metrics")
    return " ".join(f"{holder}.{name}" for name in names.split() for holder in holders)


def _with_author(names: str) -> str:
    return f"{_of_author(names)} {names}"


# In order of preference. Totals from the crawl and moderators' notes are never among them.
_NAMES: dict[Field, str] = {
    "id": f"{_REPOST_IDS} id_str id _id mid {_POST_IDS} 编号",
    "root": "root root_id root_post_id source_id source_post_id source_tweet_id cascade_id "
    "thread_id conversation_id 原微博id 源微博id 原帖id 根微博id",
    "parent": "parent parent_id parent_comment_id parent_post_id parent_tweet_id "
    "in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id in_reply_to_id "
    "in_reply_to reply_to_id reply_to retweet_id repost_of 父id 父评论id 父微博id 上级id",
    "kind": "kind",
    "time": "time created_at timestamp datetime created created_time create_time created_utc "
    "publish_time published_at posted_at post_time 发布时间 时间 创建时间 发表时间 date post_date "
    f"publish_date 发布日期 日期 {_REPOST_TIMES}",
    # Beside a claim, a body or a comment is the fact-checker's own note, which tells the verdict.
    "text": "claim statement 传言 full_text text_raw text content tweet tweet_text post_text body "
    f"message post 微博正文 微博内容 正文 内容 文本 title 标题 {_REPOST_TEXTS}",
    "label": "label verdict veracity class is_rumor is_rumour is_fake 标签 是否谣言 真假 真伪",
    "topic": "topic category 主题 领域 类别 分类",
    "event": "event event_id 事件",
    "split": "split partition subset 划分",
    "images": "images pic_num image_count pics pic_ids pic_url pic_urls 图片数 图片数量",
    "reposts": "reposts comments replies reactions retweets",
    "author.id": f"{_of_author('id_str id')} uid 用户id 作者id 博主id",
    "author.name": f"{_of_author('screen_name username nick_name name')} screen_name nickname "
    "author user 用户昵称 用户名 昵称 作者 博主",
    "author.followers": _with_author("followers_count follower_count followers fans 粉丝数 粉丝"),
    "author.following": _with_author(
        "friends_count following_count follow_count following follows friends 关注数"
    ),
    "author.posts": _with_author("statuses_count tweet_count post_count weibo_num posts 微博数"),
    "author.verified": _with_author("verified is_verified 是否认证"),
    "author.recent_posts": _with_author("recent_posts"),
    # Alone, `likes` is the post's own total, which no model may read.
    "author.likes": _of_author("favourites_count likes"),
}
_AUTHOR_FIELDS: tuple[Field, ...] = tuple(name for name in _NAMES if name.startswith("author."))
_OF_SOURCES: tuple[Field, ...] = ("label", "topic", "event", "split")
FIELDS_OF: dict[Role, tuple[Field, ...]] = {
    "posts": tuple(_NAMES),
    "reposts": ("id", "root", "parent", "kind", "time", "text", "split", *_AUTHOR_FIELDS),
    "authors": _AUTHOR_FIELDS,
    "labels": ("id", *_OF_SOURCES),
}
_REPOST_FILES = re.compile(r"comment|repl[yi]|repost|reaction|retweet|评论|转发|回复")
_LABEL_FILES = re.compile(r"labels?|gold|verdicts?|标签")


def names_of(*fields: Field) -> frozenset[str]:
    """The usual names of some fields, or of all, as `plain` spells them."""
    return frozenset(plain(name) for field in fields or _NAMES for name in _NAMES[field].split())


def role_named_by(file: str) -> Role | None:
    """What a name such as `comments-2.csv` says that a file holds, among others in a folder."""
    stem = PurePosixPath(file).stem.lower()
    if _REPOST_FILES.search(stem) and not re.search(r"(?<![a-z])(posts?|and|with)(?![a-z])", stem):
        return "reposts"
    return "labels" if _LABEL_FILES.fullmatch(stem) else None


def guess_role(rows: Rows, given: FieldMap) -> Role:
    mapping = guess_map(rows, "posts", {field: names for field, names in given.items() if names})
    remark = "text" not in given and mapping.get("text") == _first(rows, _REPOST_TEXTS, set())
    if {"id", "label"} <= mapping.keys() and (remark or "text" not in mapping):
        return "labels"
    if "text" in mapping:
        answers = remark and _first(rows, f"{_POST_IDS} {_NAMES['root']}", set())
        return "reposts" if answers or _first(rows, _REPOST_IDS, set()) else "posts"
    return "authors" if mapping.keys() & set(_AUTHOR_FIELDS[2:]) else "posts"


def guess_map(rows: Rows, role: Role, given: FieldMap) -> FieldMap:
    """`given`, and for each other field the likeliest column that no field has yet."""
    mapping = {field: given[field] for field in FIELDS_OF[role] if field in given}
    taken = {name for names in mapping.values() for name in names}
    for field, names in _candidates(role).items():
        if field in mapping:
            continue
        if field == "reposts":
            lists = filter(None, map(rows.find, names.split()))
            found = [name for name in lists if rows.holds_lists(name)]
        else:
            found = _first(rows, names, taken)
        if found in (["full_text"], ["text_raw"]) and "text" in rows.names:
            found.append("text")  # only a long post has both
        if found:
            mapping[field] = found
            taken.update(found)
    if "time" in mapping and "time" not in given and (joined := _date_and_clock(rows)):
        mapping["time"] = [joined]
    return {field: mapping[field] for field in FIELDS_OF[role] if field in mapping}


def _candidates(role: Role) -> dict[Field, str]:
    names = {field: _NAMES[field] for field in FIELDS_OF[role]}
    if role == "posts":  # beside an id of its own, a row's post_id names its source
        names["root"] += " post_id"
    elif role == "reposts":
        # A post's id names the source, unless another column does: then it is the row's own.
        names = {"root": f"{names.pop('root')} {_POST_IDS}", **names}
        names["text"] = f"{_REPOST_TEXTS} {names['text']}"
        names["time"] = f"{_REPOST_TIMES} {names['time']}"
    elif role == "authors":
        names["author.id"] += " id_str id _id"
        names["author.name"] += " username name"
    else:
        names["id"] = f"{_POST_IDS} {_NAMES['root']} {names['id']}"  # a bare id may number the rows
    return names


def _first(rows: Rows, names: str, taken: set[str]) -> list[str]:
    columns = {plain(name): name for name in reversed(rows.names) if name not in taken}
    if "_id" in rows.names and "id" in rows.names:  # a database's own key, beside the real one
        columns["id"] = "id"
    return [columns[plain(name)] for name in names.split() if plain(name) in columns][:1]


def _date_and_clock(rows: Rows) -> str | None:
    day, clock = (
        _first(rows, "date 发布日期 日期", set()),
        _first(rows, "time 发布时间 时间", set()),
    )
    if day and clock:
        first = next((text for text in rows.values(clock[0])[:100].to_pylist() if text), "")
        if re.match(r"\d{1,2}:\d\d", first):
            return f"{day[0]} + {clock[0]}"
    return None
