"""Published corpora, as invented files in their layouts."""

import shutil

import pytest

import rumorray
from rumorray import UserError


def tweet(name, minute, parent=None):
    return {
        "id": name,
        "id_str": str(name),
        "text": f"tweet {name}",
        "created_at": f"Wed Jan 07 11:{minute:02}:00 +0000 2015",
        "in_reply_to_status_id": parent,
        "retweet_count": 99,
        "user": {
            "id": 9,
            "screen_name": "river",
            "followers_count": 7,
            "following": False,
            "friends_count": 2,
        },
    }


def parents(cascade):
    return [(post["id"], post.get("parent")) for post in cascade["reposts"]]


PHEME = {
    "README": "About",
    "flood/rumours/1/source-tweet/1.json": tweet(1, 0, parent=77),
    "flood/rumours/1/reactions/1.json": tweet(1, 0),
    "flood/rumours/1/reactions/2.json": tweet(2, 9, parent=3),
    "flood/rumours/1/reactions/3.json": tweet(3, 5, parent=1),
    "flood/rumours/1/reactions/4.json": tweet(4, 12),
    "flood/rumours/1/reactions/5.json": tweet(5, 15, parent=66),
    "fire/non-rumours/8/source-tweet/8.json": tweet(8, 0),
}
CHECKED_POST = {
    "user_id": "u",
    "date": "2020-02-01 09:30",
    "pic_url": ["http://i/1"],
    "video_url": "",
}
CHECKED_POST |= {"comment_num": "1", "repost_num": "2", "like_num": "3", "text": "明天停水"}
CHECKED = {
    "dataset/fake_news/a.json": CHECKED_POST
    | {"id": "a", "label": "fake", "analysis": "经查不实"}
    | {"comments": [{"id": "c", "date": "2020-02-01 09:50", "text": "假的", "pic_url": ""}]}
    | {"reposts": [{"id": "r", "date": "2020-02-01 09:40", "text": "", "pic_url": []}] * 2},
    "dataset/real_news/b.json": CHECKED_POST
    | {"id": "b", "label": "real", "comments": [], "reposts": []},
    "dataset/fake_news_comment.csv": "microblog_id,comment_id\na,c\n",
}
TWEET = 552784600502915072
TREE = f"""['1', '{TWEET}', '0.0']->['2', '7', '-1.5']
['ROOT', 'ROOT', '0.0']->['1', '{TWEET}', '0.0']
['1', '{TWEET}', '0.0']->['3', '{TWEET}', '2.0']
['3', '{TWEET}', '2.0']->['4', '{TWEET}', '2.5']
"""
TWITTER = {
    "twitter15/label.txt": f"unverified:{TWEET}\n",
    "twitter15/source_tweets.txt": f'{TWEET}\t"the dam has burst URL\n',
    f"twitter15/tree/{TWEET}.txt": TREE,
}
REDDIT = {
    "title": "Is it true?",
    "selftext": "Heard it.",
    "created_utc": 1367061259.0,
    "author": "kit",
}
RUMOUREVAL = {
    "final-eval-key.json": {"subtaskaenglish": {"x2": "deny"}, "subtaskbenglish": {"x1": "false"}},
    "training/train-key.json": {"subtaskbenglish": {"1": "true"}},
    "training/twitter/flood/1/source-tweet/1.json": tweet(1, 0),
    "training/twitter/flood/1/replies/2.json": tweet(2, 5),
    "training/twitter/flood/1/replies/3.json": tweet(3, 6),
    "training/twitter/flood/1/structure.json": {"1": {"2": {"3": []}}},
    "training/twitter/flood/1/context/wikipedia": "It was true.",
    "test/reddit/x1/source-tweet/x1.json": {
        "kind": "Listing",
        "data": {"children": [{"data": REDDIT}]},
    },
    "test/reddit/x1/replies/x2.json": {"kind": "more", "data": {"count": 1}},
    "test/reddit/x1/structure.json": {"x1": {"x2": []}},
}


@pytest.mark.parametrize("files", [PHEME, CHECKED, TWITTER, RUMOUREVAL])
def test_an_archive_gives_the_same_corpus_as_its_folder(write, files):
    folder = write(files)
    archive = shutil.make_archive(folder, "xztar", folder.parent, folder.name)
    assert rumorray.read(archive).checksum == rumorray.read(folder).checksum


def test_pheme(write):
    lone, thread = rumorray.read(write(PHEME))
    assert [(one["label"], one["event"]) for one in (lone, thread)] == [
        ("non-rumor", "fire"),
        ("rumor", "flood"),
    ]
    assert parents(thread) == [("3", None), ("2", "3"), ("4", None), ("5", None)]
    assert lone["author"] == {"id": "9", "name": "river", "followers": 7, "following": 2}


def test_phemes_veracity_labels_replace_its_own(write):
    labels = write(
        {"all/thread_id.txt": "1\n8\n55\n", "all/thread_label.txt": "2\n0\n1\n"}, "labels"
    )
    corpus = rumorray.read(write(PHEME), labels=labels)
    assert [one["label"] for one in corpus] == ["non-rumor", "false"]
    assert corpus.info()["joins"]["labels"] == {"matched": 2, "unmatched": 1}
    write({"all/thread_label.txt": "2\n0\n"}, "labels")
    with pytest.raises(UserError, match="for each line"):
        rumorray.read(write(PHEME), labels=labels)


def test_checked_leaves_the_denial_out(write):
    fake, real = rumorray.read(write(CHECKED))
    assert (fake["time"], fake["images"], real["label"]) == ("2020-02-01T09:30:00+08:00", 1, "real")
    assert [(post["id"], post.get("kind")) for post in fake["reposts"]] == [
        ("r", None),
        ("c", "comment"),
    ]
    assert "不实" not in str(fake)


def test_twitter15_names_a_node_by_its_whole_triple(write):
    [cascade] = rumorray.read(write(TWITTER))
    assert (cascade["time"][:19], cascade["author"]) == ("2015-01-07T11:11:33", {"id": "1"})
    first, second = f"3:{TWEET}:2.0", f"4:{TWEET}:2.5"
    assert parents(cascade) == [("2:7:-1.5", None), (first, None), (second, first)]
    assert cascade["reposts"][2]["time"][:19] == "2015-01-07T11:14:03"


def test_twitter15_and_16_share_a_tree_once_and_name_a_missing_one(write):
    both = TWITTER | {
        name.replace("twitter15", "twitter16"): text for name, text in TWITTER.items()
    }
    both["twitter16/label.txt"] += "true:5\n"
    info = rumorray.read(write(both), skip_broken=True).info()
    assert (info["cascades"], info["reposts"], info["rejections"][0]["line"]) == (1, 3, 2)


@pytest.mark.parametrize("zipped", [False, True])
def test_rumoureval_takes_labels_and_parts_from_its_keys(write, zipped):
    folder = write(RUMOUREVAL)
    for part in ("training", "test") if zipped else ():
        shutil.make_archive(folder / part, "zip", folder, part)
        shutil.rmtree(folder / part)
    reddit, twitter = rumorray.read(folder)
    assert (reddit["text"], reddit["label"], reddit["split"]) == (
        "Is it true?\nHeard it.",
        "false",
        "test",
    )
    assert reddit["reposts"] == [{"id": "x2", "kind": "comment"}]
    assert (twitter["event"], twitter["split"]) == ("flood", "train")
    assert parents(twitter) == [("2", None), ("3", "2")]
