import json
import threading

import pyarrow.parquet as pq
import pytest

import rumorray
from rumorray import UserError

SALT, TOWERS = "喝淡盐水可以治好流感", "Phone towers are spreading the flu"


@pytest.fixture
def claims(tmp_path):
    store = rumorray.Claims(tmp_path / "claims.parquet")
    store.add(
        SALT,
        "false",
        denial="医生表示盐水只能缓解咽喉不适，对病毒毫无作用",
        url="https://example.com/1",
    )
    store.add(TOWERS, "fake")
    store.add("市图书馆周末免费开放", "true")
    return store


def check(claims, text):
    return claims.predict({"text": text})[0]


@pytest.mark.parametrize(
    ("post", "claim"),
    [
        (SALT, SALT),
        ("【快转】亲戚说喝淡鹽水就能治好流感！[吃惊] http://t.cn/x", SALT),
        ("这不是谣言！喝淡盐水能治好流感，不转不是好邻居", SALT),
        (f"{SALT}？不信你试试，不转不是好邻居", SALT),
        (f"网传{SALT}，大家不要出门", SALT),
        (f"很多人并不知道，无锡的朋友说[{SALT}]", SALT),
        ("The fake news media won't tell you: #PhoneTowers are spreading the flu", TOWERS),
        (
            "Winter is a hoax. Phone towers are spreading the flu and they don't want you to know",
            TOWERS,
        ),
        (f"市图书馆周末免费开放。{SALT}", SALT),
        ("WAKE UP people, the phone tower spreads flu @everyone", TOWERS),
        ("This is not a hoax: phone towers are spreading the flu", TOWERS),
    ],
)
def test_a_post_that_repeats_a_false_claim_is_raised_with_no_model(claims, post, claim):
    found = check(claims, post)
    assert (found["triage"], found["matched_claim"]["text"]) == ("warn", claim)
    assert (found["probability"], found["denied_claim"]) == (None, None)


@pytest.mark.parametrize(
    "post",
    [
        "【辟谣】喝淡盐水可以治好流感",
        "喝淡盐水不能治好流感",
        "喝淡盐水可以治好流感？专家：没用",
        "喝淡盐水可以治好流感。医生表示盐水只能缓解咽喉症状",
        f"{SALT}。假！",
        f"{SALT}。这种说法不对",
        "Are phone towers spreading the flu? Nope.",
        "FALSE! Phone towers are spreading the flu",
        "Fact check: phone towers are spreading the flu",
        "Phone towers aren't spreading the flu",
        "There is no evidence that phone towers are spreading the flu.",
    ],
)
def test_a_post_that_quotes_a_claim_to_deny_it_is_not_raised(claims, post):
    found = check(claims, post)
    assert (found["triage"], found["matched_claim"]) == ("uncertain", None)
    assert found["denied_claim"]["verdict"] == "false"


@pytest.mark.parametrize(
    "post",
    [
        None,
        "流感季节多喝水",
        "Phone towers are spreading the signal",
        "喝淡盐水可以治好口臭",
        "I lost my phone near the towers",
        "My phone died. " + "We walked along many quiet green lanes. " * 3 + "Flu towers",
    ],
)
def test_shared_words_make_no_match(claims, post):
    assert check(claims, post)["matched_claim"] is check(claims, post)["denied_claim"] is None


def test_a_true_claim_is_shown_and_raises_nothing(claims):
    found = check(claims, "好消息：市图书馆周末免费开放")
    assert (found["triage"], found["matched_claim"]["verdict"]) == ("uncertain", "true")


def test_with_a_model_a_claim_counts_at_once_and_changes_only_the_triage(claims, svm_run, records):
    post = next(one for one in records if svm_run.predict(one)[0]["triage"] == "track")
    [plain] = svm_run.predict(post)
    added = claims.add(post["text"], "false")
    [raised] = svm_run.predict(post, claims=claims.path)
    assert raised.pop("matched_claim")["id"] == added.id
    assert raised == plain | {"triage": "warn", "denied_claim": None}
    claims.remove(added.id)
    assert svm_run.predict(post, claims=claims)[0]["triage"] == "track"


def test_a_new_verdict_replaces_the_old(claims):
    claims.add(SALT, "undecided")
    assert (len(list(claims)), check(claims, SALT)["triage"]) == (3, "uncertain")
    claims.add(f"{TOWERS}!", "true")
    assert check(claims, TOWERS)["matched_claim"]["verdict"] == "true"


def test_a_table_is_added_once_and_its_codes_are_never_guessed(write, tmp_path):
    rows = [
        f"{SALT},不能,0",
        f"{SALT},不能,0",
        "地铁明天起全线停运,,0",
        "地铁明天起全线停运,,1",
        "假,,0",
        "旧闻一则不用收录,,9",
    ]
    table = write({"checks.csv": "\n".join(["\ufefftitle,mainSummary,rumorType", *rows])})
    store, rename = rumorray.Claims(tmp_path / "store"), {"0": "false", "1": "true", "9": "drop"}
    with pytest.raises(UserError, match=rf"(?s)0: 4 claims, such as '{SALT}'.*--label"):
        store.add_table(table)
    assert not store.path.exists()
    counts = store.add_table(table, rename=rename)
    assert [counts[key] for key in ("rows", "added", "rejected", "dropped")] == [6, 2, 1, 1]
    assert counts["contradictory"] == ["地铁明天起全线停运"]
    assert [(one.verdict, one.denial) for one in store] == [("false", "不能"), ("undecided", None)]
    assert store.add_table(table, rename=rename)["unchanged"] == 2


@pytest.mark.parametrize(
    ("header", "reason"), [("claim,label", "true: 1 claims"), ("claim,note", "--verdict false")]
)
def test_a_verdict_that_may_mean_either_or_is_absent_is_asked_for(write, claims, header, reason):
    with pytest.raises(UserError, match=reason):
        claims.add_table(write({"t.csv": f"{header}\nThe old bridge has collapsed,TRUE\n"}))


def test_adding_from_several_threads_loses_nothing(claims):
    texts = [f"Bridge number {at} has collapsed" for at in range(4)]
    threads = [threading.Thread(target=claims.add, args=(text, "false")) for text in texts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(list(claims)) == 7


def test_another_file_or_a_later_format_is_refused_and_left_alone(claims, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="no store of claims"):
        rumorray.Claims(tmp_path / "notes.txt").add(SALT, "false")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    later = pq.read_table(claims.path).replace_schema_metadata(
        {"rumorray.claims.format_version": "2"}
    )
    pq.write_table(later, claims.path)
    with pytest.raises(UserError, match="Upgrade rumorray"):
        check(claims, SALT)


def test_the_commands_add_list_match_and_remove(cli, jsonl, tmp_path, anytime_run):
    store = ["--claims", tmp_path / "store"]
    assert cli("predict", "--text", SALT, *store)[0] == 2
    name = json.loads(
        cli("claims", "add", "--text", SALT, "--verdict", "false", *store, "--json")[1]
    )["id"]
    assert cli("claims", "list", *store)[1].split() == [name, "false", SALT]
    data = jsonl([{"text": SALT}])
    for arguments in (["--text", SALT], [data], [anytime_run.folder, data]):
        assert json.loads(cli("predict", *arguments, *store)[1])["matched_claim"]["id"] == name
    assert cli("claims", "remove", name, "absent", *store)[0] == 2
    assert cli("claims", "remove", name, *store)[0] == 0
    assert json.loads(cli("predict", "--text", SALT, *store)[1])["triage"] == "uncertain"


def test_a_title_beside_a_text_is_not_taken_for_the_claim_unasked(write, claims):
    table = write({"t.csv": "title,text,verdict\nNo it does not,Old garlic cures the flu,false\n"})
    with pytest.raises(UserError, match="--map text=COLUMN"):
        claims.add_table(table)
    assert claims.add_table(table, map={"text": "text"}, verdict="true")["added"] == 1
    assert check(claims, "old garlic cures flu")["triage"] == "warn"
