import pytest

import rumorray


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    out = tmp_path_factory.mktemp("data") / "clean"
    return list(rumorray.synthesize(out, 5000, median_reposts=4, clean=True))


def found(records, **options):
    return {one["check"]: one["message"] for one in rumorray.audit(records, **options)["findings"]}


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_corpus_gives_no_finding(tmp_path, seed):
    corpus = rumorray.synthesize(tmp_path / "c", 4000, median_reposts=4, seed=seed, clean=True)
    result = rumorray.audit(corpus)
    assert result["findings"] == []
    assert {one["check"] for one in result["checks"]} >= {
        "repeats",
        "date",
        "id",
        "author",
        "token",
    }


@pytest.mark.parametrize(
    ("check", "leak", "told"),
    [
        ("date", lambda one, at: {"time": "2016" + one["time"][4:]}, "date alone"),
        (
            "hour",
            lambda one, at: {"time": f"{one['time'][:10]}T15:{at % 60:02}Z"},
            "hour of the day",
        ),
        ("id", lambda one, at: {"id": str(10**6 + at)}, "id alone"),
        ("author", lambda one, at: {"author": one["author"] | {"id": "desk"}}, "One account wrote"),
        ("token", lambda one, at: {"text": "〖" + one["text"]}, "'〖'"),
        (
            "size",
            lambda one, at: {"reposts": one["reposts"] and one["reposts"] + ["+"] * 30},
            "reposts",
        ),
        ("missing", lambda one, at: {"time": None}, "date"),
        ("missing", lambda one, at: {"images": None} if at % 6 == 0 else {}, "lack images"),
        (
            "missing",
            lambda one, at: {"reposts": [{"text": "+"} for _ in one["reposts"]]},
            "reposts.time",
        ),
    ],
)
def test_a_planted_leak_is_found_and_nothing_else(clean, check, leak, told):
    planted = [
        one | leak(one, at) if one["label"] == "rumor" else one for at, one in enumerate(clean)
    ]
    findings = found(planted)
    assert list(findings) == [check]
    assert told in findings[check]


def test_repeats_are_a_finding_only_where_the_split_parts_them(corpus):
    assert "of 'rumor'" in found(corpus)["repeats"]
    assert "repeats" not in found(corpus, split="claim")


def test_a_given_split_is_searched_for_repeats(clean):
    train = [one | {"split": "train" if at < 400 else "val"} for at, one in enumerate(clean)]
    test = [one | {"split": "test", "id": f"t{one['id']}"} for one in clean[385:415]]
    assert "30 of 30 test cascades" in found(train + test, split="given")["repeats"]


def test_one_wording_with_two_labels_is_named(clean):
    other = {"rumor": "non-rumor", "non-rumor": "rumor"}[clean[0]["label"]]
    twin = clean[0] | {"id": "twin", "label": other, "text": f"{clean[0]['text']}!! http://t.cn/x"}
    assert f"{clean[0]['id']} and twin" in found([*clean, twin])["conflicts"]


def test_a_few_rows_with_coded_labels_can_be_audited():
    assert found([{"text": f"post {at}", "label": at % 2} for at in range(4)], split=None) == {}
