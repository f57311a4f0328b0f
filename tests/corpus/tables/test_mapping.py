import pytest
import yaml

import rumorray
from rumorray import UserError

APART = {
    "p/1.csv": "post_id,content,uid\n10,one,u1\n",
    "p/2.csv": "post_id,content,uid\n20,two,u2\n",
    "comments.csv": "id,post_id,content,uid\n1,10,really?,u1\n2,99,lost,u3\n",
    "users.csv": "id,name,fans\nu1,Lin,1.2万\nu9,Nobody,1\n",
    "gold.csv": "post_id,verdict,event\n10,fake,flood\n30,real,fire\n",
}
ROLES = {"posts": "p/*.csv", "reposts": "comments.csv", "authors": "users.*", "labels": "gold.csv"}


def check_joined(corpus):
    author = {"id": "u1", "name": "Lin", "followers": 12000}
    repost = {"id": "1", "text": "really?", "author": author}
    labelled = {"label": "fake", "event": "flood"}
    assert list(corpus) == [
        {"id": "10", "text": "one", **labelled, "author": author, "reposts": [repost]},
        {"id": "20", "text": "two", "author": {"id": "u2"}, "reposts": []},
    ]
    roles = ("reposts", "authors", "labels")
    assert corpus.info()["joins"] == {role: {"matched": 1, "unmatched": 1} for role in roles}


def test_separate_files_are_joined_and_counted(write):
    folder = write(APART)
    on_disk = {role: folder / pattern for role, pattern in ROLES.items()}
    check_joined(rumorray.read(**on_disk, skip_broken=True))
    check_joined(rumorray.read(folder, **ROLES, skip_broken=True))
    check_joined(rumorray.read(folder, skip_broken=True))  # by their columns alone


def test_the_mapping_that_was_used_is_a_recipe_that_does_the_same(write, tmp_path):
    folder = write(APART)
    recipe = rumorray.read(folder, **ROLES, skip_broken=True).info()["recipe"]
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    check_joined(rumorray.read(folder, recipe=tmp_path / "recipe.yaml", skip_broken=True))


@pytest.mark.parametrize(
    ("source", "reposts", "mapping"),
    [
        ("sources/{}.json", "reposts/{}.json", {}),
        ("{}/source.json", "{}/replies/page1.json", {"id": "@folder"}),
    ],
)
def test_files_are_joined_by_their_own_or_their_folders_names(write, source, reposts, mapping):
    files = {source.format(name): {"text": f"post {name}"} for name in "ab"}
    files |= {reposts.format(name): [{"text": f"on {name}"}] for name in "ab"}
    globs = {"posts": source.format("*"), "reposts": reposts.format("*")}
    assert list(rumorray.read(write(files), **globs, map=mapping)) == [
        {"id": name, "text": f"post {name}", "reposts": [{"text": f"on {name}"}]} for name in "ab"
    ]


def test_nested_keys_lists_constants_and_folders_can_be_mapped(write):
    post = {"k": 7, "m": {"h": "Flood", "b": "Run"}, "pics": [{"by": "u"}], "said": [{"w": "no"}]}
    mapping = {"id": "k", "text": "m.h + m.b", "author.id": "pics.0.by", "topic": "=weather"}
    mapping |= {"label": "@folder", "reposts": "said", "reposts.text": "w"}
    [record] = rumorray.read(write({"fake/posts.json": [post]}), map=mapping)
    assert record == {
        "id": "7",
        "text": "Flood Run",
        "label": "fake",
        "topic": "weather",
        "images": 1,
        "author": {"id": "u"},
        "reposts": [{"text": "no"}],
    }


def test_files_without_headers_are_mapped_by_position_and_joined_by_line(write):
    folder = write(
        {"text.txt": "one, with a comma\ntwo\nthree\n", "gold.txt": "fake\nreal\nfake\n"}
    )
    mapping = {"text": "1", "id": "@line", "labels.label": "1", "labels.id": "@line"}
    corpus = rumorray.read(folder / "text.txt", labels=folder / "gold.txt", map=mapping)
    assert [(one["text"], one["label"]) for one in corpus] == [
        ("one, with a comma", "fake"),
        ("two", "real"),
        ("three", "fake"),
    ]


def test_a_date_and_a_clock_in_two_columns_are_one_time(write):
    [record] = rumorray.read(
        write({"p.csv": "date,time,tweet\n2020-02-01,09:30,x"}), timezone="UTC"
    )
    assert record["time"] == "2020-02-01T09:30:00+00:00"


def test_labels_may_be_a_json_object_and_contradictions_give_no_label(write):
    files = {"p.csv": "id,text\n1,a\n2,b\n", "l1.json": {"1": "fake", "2": "fake"}}
    folder = write(files | {"l2.csv": "id,label\n1,rumor\n2,real\n"})
    corpus = rumorray.read(folder, labels="l?.*", skip_broken=True)
    assert (corpus.info()["unlabelled"], corpus.info()["rejected"]) == (1, 2)


def test_a_recipe_sets_the_zone_and_explains_labels(write):
    recipe = "timezone: '+08:00'\nlabels: {1: rumor, 0: drop}\nmap: {text: saying, time: at}"
    rows = "saying,at,label\nx,2020-02-01 09:30,1\ny,,0\n"
    folder = write({"r.yaml": recipe, "p.csv": rows})
    [record] = rumorray.read(folder / "p.csv", recipe=folder / "r.yaml")
    assert (record["time"], record["label"]) == ("2020-02-01T09:30:00+08:00", "rumor")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"map": {"txet": "text"}}, "no field 'txet'"),
        ({"map": {"topic": "kategory"}}, "'kategory', which no file has.*'id', 'text'"),
        ({"labels": "absent*.csv"}, "matches no file"),
        ({"labels": "other.csv"}, "a label has 'x9' and a source '1'"),
        ({"recipe": "absent"}, "twarc"),
        ({"encoding": "klingon"}, "no encoding"),
    ],
)
def test_options_that_fit_nothing_say_so(write, monkeypatch, options, reason):
    monkeypatch.chdir(write({"p.csv": "id,text\n1,a\n", "other.csv": "id,label\nx9,fake\n"}))
    with pytest.raises(UserError, match=reason):
        rumorray.read("p.csv", **options)


POSTS = "id,text\n1,one\n2,two\n"


def summary(corpus):
    return [
        (one["text"], one.get("label"), [post["text"] for post in one["reposts"]]) for one in corpus
    ]


@pytest.mark.parametrize(
    ("name", "content", "second"),
    [
        ("a.csv", "id,post_id,label\n1,2,fake\n", ("fake", [])),
        ("a.csv", "id,verdict,comment\n2,fake,checked\n", ("fake", [])),
        ("labels.json", {"2": "fake"}, ("fake", [])),
        ("a.csv", "微博id,评论内容\n2,假的\n", (None, ["假的"])),
        ("replies.csv", "id,tweet_id,text\n1,2,no\n", (None, ["no"])),
    ],
)
def test_a_file_beside_the_posts_is_not_taken_for_more_posts(write, name, content, second):
    corpus = rumorray.read(write({"posts.csv": POSTS, name: content}))
    assert summary(corpus) == [("one", None, []), ("two", *second)]


def test_a_fact_checkers_note_is_never_the_text(write):
    table = "id,comment,body,claim,verdict\n1,Debunked,It is false,Tea cures flu,fake\n"
    assert summary(rumorray.read(write({"p.csv": table}))) == [("Tea cures flu", "fake", [])]


def test_a_page_with_a_message_is_no_post(write):
    page = {"code": 0, "message": "success", "data": [{"full_text": "one"}, {"text": "two"}]}
    assert [one["text"] for one in rumorray.read(write({"p.json": page}))] == ["one", "two"]


def test_each_file_has_its_own_encoding_and_order_of_dates(write):
    files = {
        "a.csv": "text,date\n你好,13/02/2020\n",
        "b.csv": "text,date\n谣言,02/13/2020\n".encode("gbk"),
    }
    with pytest.raises(UserError, match=r"--encoding b\.csv=gb18030"):
        rumorray.read(write(files))
    corpus = rumorray.read(write(files), encoding="b.csv=gb18030")
    assert [(one["text"], one["time"]) for one in corpus] == [
        ("你好", "2020-02-13"),
        ("谣言", "2020-02-13"),
    ]
