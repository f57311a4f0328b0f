"""What each crawler writes, with invented content, imports with no mapping."""

import json

import pytest

import rumorray
from rumorray.text.segment import segment

BEIJING = "2020-02-01T09:30:00+08:00"


def lines(*objects):
    return "\n".join(map(json.dumps, objects))


def outline(cascade):
    return [
        (post["id"], post.get("parent"), post.get("kind"), post.get("text"))
        for post in cascade["reposts"]
    ]


def test_weibo_search(write):
    table = (
        "id,bid,user_id,用户昵称,微博正文,话题,转发数,发布时间,微博图片url,retweet_id,user_authentication\n"
        "4002\t,Bb,22,小河,是真的吗,,0,2020-02-01 09:41,,4001\t,普通用户\n"
        '4001\t,Aa,11,小站,#停水#明天停水,停水,9,2020-02-01 09:30,"http://i/1.jpg,http://i/2.jpg",,蓝V\n'
    )
    [cascade] = rumorray.read(write({"停水.csv": table.encode("utf-8-sig")}))
    assert (cascade["time"], cascade["images"], "topic" in cascade) == (BEIJING, 2, False)
    assert cascade["author"] == {"id": "11", "name": "小站", "verified": True}
    assert outline(cascade) == [("4002", None, "repost", "是真的吗")]


def test_weibospider(write):
    header = "微博id,微博正文,原始图片url,是否为原创微博,发布时间,点赞数,转发数,评论数\n"
    row = "Aa,明天停水,无,True,2020-02-01 09:30,1,2,3\n"
    user = {"id": "11", "nickname": "小站", "weibo_num": 5, "following": 6, "followers": "1.2万"}
    posts = [{"id": "Aa", "content": "明天停水", "publish_time": "2020-02-01 09:30"}]
    twice = (header + row).encode("utf-8-sig") * 2
    folder = write({"11.csv": twice, "11.json": {"user": user, "weibo": posts}})
    [from_csv], [from_json] = (rumorray.read(folder / name) for name in ("11.csv", "11.json"))
    for record in (from_csv, from_json):
        assert (record["id"], record["text"], record["time"]) == ("Aa", "明天停水", BEIJING)
    profile = {"id": "11", "name": "小站", "followers": 12000, "following": 6, "posts": 5}
    assert from_json["author"] == profile


def test_nghuyong(write):
    user = {"_id": "11", "nick_name": "小站", "verified": False, "followers_count": 3}
    post = {"_id": "4001", "mblogid": "Aa", "created_at": "2020-02-01 09:30:00", "user": user}
    post |= {"content": "明天停水", "pic_num": 1}
    repost = post | {"_id": "4002", "retweet_id": "4001", "content": "转发微博"}
    comment = {
        "_id": 4003,
        "created_at": "2020-02-01 09:41:00",
        "content": "假的",
        "comment_user": user,
    }
    [cascade] = rumorray.read(
        write({"tweets.jsonl": lines(post, repost), "4001.jsonl": lines(comment)})
    )
    assert (cascade["time"], cascade["author"]["name"]) == (BEIJING, "小站")
    assert outline(cascade) == [
        ("4002", None, "repost", "转发微博"),
        ("4003", None, "comment", "假的"),
    ]
    assert cascade["reposts"][1]["author"] == cascade["author"]


def test_mediacrawler(write):
    when = {"create_time": 1580549400, "create_date_time": "2020-02-01 09:30:00+08:00"}
    post = {"note_id": "4001", "content": "明天停水", "user_id": "11", "nickname": "小站", **when}
    top = post | {
        "comment_id": "51",
        "parent_comment_id": "51",
        "content": "真的？",
        "user_id": "22",
    }
    folder = write(
        {
            "search_contents.json": [post],
            "search_comments.jsonl": lines(top, top | {"comment_id": "52", "content": "假的"}),
            "creators.csv": "user_id,nickname,follows,fans\n11,小站,6,1.2万\n",
        }
    )
    [cascade] = rumorray.read(folder)
    assert (cascade["time"], cascade["author"]["followers"]) == (BEIJING, 12000)
    assert outline(cascade) == [("51", None, "comment", "真的？"), ("52", "51", "comment", "假的")]


TWEETS = [  # id, conversation, link, parent, text
    ("1", "1", None, None, "The dam has burst"),
    ("2", "2", "retweeted", "1", "The dam has burst"),
    ("3", "3", "quoted", "1", "Doubt it"),
    ("4", "3", "replied_to", "3", "Me too"),
]
THREAD = [
    ("2", None, "retweet", ""),
    ("3", None, "quote", "Doubt it"),
    ("4", "3", "comment", "Me too"),
]


def test_twarc2(write):
    def tweet(name, conversation, link, parent, text):
        references = {"referenced_tweets": [{"type": link, "id": parent}]} if link else {}
        own = {"id": name, "text": text, "author_id": "9", "conversation_id": conversation}
        return own | references | {"created_at": "2020-02-01T01:30:00.000Z"}

    source, *others = (tweet(*one) for one in TWEETS)
    users = [
        {"id": "9", "username": "river", "name": "R", "public_metrics": {"followers_count": 7}}
    ]
    pages = ({"data": [one], "includes": {"users": users, "tweets": [source]}} for one in others)
    [cascade] = rumorray.read(write({"search.jsonl": lines(*pages, {"meta": {"result_count": 0}})}))
    assert cascade["author"] == {"id": "9", "name": "river", "followers": 7}
    assert outline(cascade) == THREAD


def test_twarc_csv(write):
    links = ("replied_to", "retweeted", "quoted")
    header = ["id", "conversation_id", *(f"referenced_tweets.{link}.id" for link in links), "text"]
    rows = [
        [name, conversation, *(parent if link == one else "" for one in links), text, "7"]
        for name, conversation, link, parent, text in TWEETS
    ]
    table = "\n".join(map(",".join, [[*header, "author.public_metrics.followers_count"], *rows]))
    [cascade] = rumorray.read(write({"tweets.csv": table}))
    assert (cascade["author"], outline(cascade)) == ({"followers": 7}, THREAD)


def test_raw_tweets_bring_the_originals_that_they_embed(write):
    user = {"id_str": "9", "screen_name": "river", "friends_count": 4, "following": False}
    source = {"id_str": "1", "text": "The dam…", "user": user}
    source |= {"created_at": "Sat Feb 01 01:30:00 +0000 2020"}
    whole = source | {"extended_tweet": {"full_text": "The dam has burst"}}
    retweet = source | {"id_str": "2", "text": "RT @river: The dam…", "retweeted_status": whole}
    reply = source | {"id_str": "3", "text": "No", "in_reply_to_status_id_str": "1"}
    [cascade] = rumorray.read(write({"stream.json": lines(retweet, reply)}))
    assert (cascade["text"], cascade["author"]["following"]) == ("The dam has burst", 4)
    assert outline(cascade) == [("2", None, "retweet", ""), ("3", None, "comment", "No")]


@pytest.mark.parametrize("wrapped", [False, True])
def test_raw_weibo_objects_keep_their_emoticons(write, wrapped):
    user = {"id": 11, "screen_name": "小站", "followers_count": "1.2万"}
    source = {"id": 4001, "mid": "4001", "text": "明天停水", "user": user, "reposts_count": 9}
    source |= {"created_at": "Sat Feb 01 09:30:00 +0800 2020"}
    html = '假的<span class="url-icon"><img alt=[泪] src="a.png" /></span>'
    repost = source | {"id": 4002, "mid": "4002", "text": html, "retweeted_status": source}
    [cascade] = rumorray.read(write({"w.json": {"statuses": [repost]} if wrapped else [repost]}))
    assert (cascade["time"], cascade["author"]["followers"]) == (BEIJING, 12000)
    assert segment(cascade["reposts"][0]["text"]) == segment("假的[泪]")
