import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.tables import assembly, cells


def table(header, rows):
    return "\n".join(",".join(map(str, row)) for row in [header.split(), *rows])


def trees(corpus):
    return {
        one["id"]: {post["id"]: post.get("parent") for post in one["reposts"]} for one in corpus
    }


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("links", ["root", "parent", "root parent"])
def test_any_forest_in_any_order_and_any_batches_is_found_again(write, monkeypatch, seed, links):
    monkeypatch.setattr(assembly, "BUCKET_POSTS", 16)
    monkeypatch.setattr(cells, "_BATCH_ROWS", 13)
    monkeypatch.setattr(cells, "_ROW_BYTES", 10**9)
    rng, posts, expected = np.random.default_rng(seed), [], {}
    for name in (f"p{at}" for at in range(60)):
        if not posts or rng.random() < 0.2:
            posts.append({"id": name, "root": name, "parent": ""})
            expected[name] = {}
        else:
            above = posts[rng.integers(len(posts))]
            posts.append({"id": name, "root": above["root"], "parent": above["id"]})
            deep = "parent" in links and above["parent"]
            expected[above["root"]][name] = above["id"] if deep else None
    shuffled = rng.permutation(posts)
    rows = [[post["id"], "x", *(post[key] for key in links.split())] for post in shuffled]
    found = trees(rumorray.read(write({"posts.csv": table(f"id text {links}", rows)})))
    assert found == expected
    assert list(found) == [post["id"] for post in shuffled if not post["parent"]]


@pytest.mark.parametrize("seed", range(20))
def test_in_any_tangle_every_row_is_kept_a_copy_or_rejected(write, seed):
    rng = np.random.default_rng(seed)
    names = ["", "", "", "", *"abcdefghij"]
    rows = [["s", "x", "", "", ""]]
    for _ in range(40):
        own, root, parent = rng.choice(names, 3)
        rows.append(
            [own, rng.choice(["x", "y"]), root, parent, rng.choice(["1", "many"], p=[0.9, 0.1])]
        )
    folder = write({"posts.csv": table("id text root parent followers", rows)})
    info = rumorray.read(folder, skip_broken=True).info()
    copies = info["repairs"].get("copies of a post dropped", 0)
    assert info["rows"] == 41 == info["cascades"] + info["reposts"] + copies + info["rejected"]


def test_a_thread_5000_deep_is_one_cascade(write):
    rows = [[depth, "x", depth - 1] for depth in range(5001, 0, -1)]  # the first has the parent 0
    [(source, reposts)] = trees(
        rumorray.read(write({"p.csv": table("id text parent", rows)}))
    ).items()
    assert (source, len(reposts), reposts["5001"]) == ("1", 5000, "5000")


def test_orphans_and_cycles_are_rejected_by_id_and_lone_posts_stay(write):
    rows = [["lone", "x", ""], ["a", "x", "b"], ["b", "x", "a"], ["c", "x", "gone"]]
    folder = write({"p.csv": table("id text parent", rows)})
    with pytest.raises(UserError, match=r"(?s)3 of 4 rows.*line 5: it answers the post gone"):
        rumorray.read(folder)
    assert trees(rumorray.read(folder, skip_broken=True)) == {"lone": {}}


def test_posts_and_comments_may_both_be_numbered_from_one(write):
    comments = [[1, 1, "", "first"], [2, 1, 1, "reply"], [3, 2, 0, "other"]]
    folder = write(
        {
            "posts.csv": table("id text", [[1, "one"], [2, "two"]]),
            "comments.csv": table("comment_id post_id parent_id text", comments),
        }
    )
    assert trees(rumorray.read(folder)) == {"1": {"1": None, "2": "1"}, "2": {"3": None}}


def test_two_posts_with_one_id_get_none_of_its_reposts(write):
    rows = [[1, "one", ""], [1, "another", ""], [2, "whose?", 1]]
    info = rumorray.read(write({"p.csv": table("id text root", rows)}), skip_broken=True).info()
    assert (info["cascades"], info["reposts"], info["rejected"]) == (1, 0, 2)


def test_files_named_as_parts_give_the_split_though_their_ids_restart(write):
    files = {
        f"Task_{name}.csv": table("id tweet label", [[1, f"in {name}", "fake"]])
        for name in ("Train", "Val")
    }
    files["Task_Test.csv"] = table("id tweet", [[1, "tested"]])
    files["test_with_labels.csv"] = table("id tweet label", [[1, "tested", "real"]])
    assert {one["id"]: (one["split"], one["label"]) for one in rumorray.read(write(files))} == {
        "train-1": ("train", "fake"),
        "validation-1": ("validation", "fake"),
        "test-1": ("test", "real"),
    }


def test_a_cascade_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setenv("RUMORRAY_MAX_REPOSTS", "2")
    rows = [["s", "x", ""], *([at, "x", "s"] for at in range(3))]
    with pytest.raises(UserError, match="limit of 2 reposts"):
        rumorray.read(write({"p.csv": table("id text root", rows)}))


def test_a_comment_on_an_absent_post_never_joins_the_comment_of_that_number(write):
    replies = table("id post_id text", [[3, 2, "kept"], [5, 3, "lost"], [7, 7, "lost too"]])
    folder = write({"p.csv": table("id text", [[2, "two"]]), "replies.csv": replies})
    assert trees(rumorray.read(folder, skip_broken=True)) == {"2": {"3": None}}


def test_rows_that_share_an_id_but_not_a_text_are_both_kept_and_only_once(write):
    days = {
        f"comments-{at}.csv": table("id post_id text", [[1, 9, text]])
        for at, text in enumerate("xyy")
    }
    [cascade] = rumorray.read(write({"p.csv": table("id text", [[9, "nine"]]), **days}))
    assert [post["text"] for post in cascade["reposts"]] == ["x", "y"]


def test_overlapping_files_without_ids_give_each_repost_once(write):
    page = table("post_id text uid time", [[9, "x", "u", 1580520600]] * 2)
    folder = write(
        {"p.csv": table("id text", [[9, "nine"]]), "comments1.csv": page, "comments2.csv": page}
    )
    assert rumorray.read(folder).info()["reposts"] == 2
