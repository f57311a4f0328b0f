import csv
import gzip
import io
import json
import shutil
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rumorray
from rumorray import UserError

HEADER = ["id", "parent_id", "text", "created_at", "followers", "label"]
ROWS = [
    [
        "1204000000000000001",
        "",
        '停水了, "真的"\n快转',
        "2020-02-01T09:30:00+08:00",
        "12500",
        "fake",
    ],
    ["1204000000000000002", "1204000000000000001", "求证", "2020-02-01T09:41:00+08:00", "8", ""],
    [
        "1204000000000000003",
        "",
        "The café opens; bring 5€",
        "2020-03-04T10:00:00+08:00",
        "",
        "real",
    ],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(objects):
    pq.write_table(pa.Table.from_pylist(objects), file := io.BytesIO())
    return file.getvalue()


def typed(row):
    numbers = ("id", "parent_id", "followers")
    row = row | {name: int(row[name]) if row[name] else None for name in numbers}
    return row | {"created_at": datetime.fromisoformat(row["created_at"])}


CLEAN = delimited([HEADER, *ROWS])
SAVED = {
    "semicolons.csv": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.txt": delimited([HEADER, *ROWS], delimiter="\t"),
    "WINDOWS.CSV": delimited([HEADER, *ROWS], lineterminator="\r\n").encode("utf-8-sig"),
    "old-mac.csv": delimited([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "spaces.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "words.csv": delimited(
        [["ID", "Parent ID", "TEXT ", "Created At", "Followers", "Label"], *ROWS]
    ),
    "chinese.csv": delimited([["微博id", "父id", "正文", "发布时间", "粉丝数", "标签"], *ROWS]),
    "blank-rows.csv": delimited([HEADER, [], ROWS[0], [""] * 6, ["  "], *ROWS[1:], [], []]),
    "title.csv": delimited([["Posts, February"], ["Exported", "today"], [], HEADER, *ROWS]),
    "sep-line.csv": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "appended.csv": delimited([HEADER, ROWS[0]]) + "\ufeff" + delimited([HEADER, *ROWS[1:]]),
    "trailing.csv": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "index.csv": delimited([["", *HEADER], *([at, *row] for at, row in enumerate(ROWS))]),
    "spellings.csv": CLEAN.replace("12500", "1.25万")
    .replace("fake", "FAKE")
    .replace(",,real", ",N/A,real"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "array.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"count": 3, "items": OBJECTS}),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "spread.jsonl": "\n".join(json.dumps(one, indent=1) for one in OBJECTS),
    "array.txt": json.dumps(OBJECTS),
    "typed.parquet": parquet(list(map(typed, OBJECTS))),
    "lists.parquet": parquet([typed(one) | {"tags": ["a"]} for one in OBJECTS]),
    "book.xlsx": workbook(notes=[["Label"], ["by us"]], posts=[["Posts"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_same_corpus(write, name):
    folder = write({"clean.csv": CLEAN, name: SAVED[name]})
    clean, saved = rumorray.read(folder / "clean.csv"), rumorray.read(folder / name)
    assert list(saved) == list(clean)
    assert (saved.info()["rows"], len(saved), saved.checksum) == (3, 2, clean.checksum)


def test_the_clean_file_is_read_exactly(write):
    first, _ = rumorray.read(write({"clean.csv": CLEAN}))
    repost = {"id": ROWS[1][0], "time": ROWS[1][3], "text": "求证", "author": {"followers": 8}}
    source = {"id": ROWS[0][0], "text": ROWS[0][2], "time": ROWS[0][3], "label": "fake"}
    assert first == source | {"author": {"followers": 12500}, "reposts": [repost]}


@pytest.mark.parametrize(("saved", "named"), [("gb18030", "GBK"), ("utf-16", "utf-16")])
def test_another_encoding_is_asked_for_and_then_read(write, saved, named):
    folder = write({"clean.csv": CLEAN, "other.csv": CLEAN.encode(saved)})
    with pytest.raises(UserError, match=r"other\.csv: .*--encoding"):
        rumorray.read(folder / "other.csv")
    corpus = rumorray.read(folder / "other.csv", encoding=named)
    assert list(corpus) == list(rumorray.read(folder / "clean.csv"))


def test_rejected_rows_are_written_out_with_file_line_and_reason(write):
    broken = (
        '9,,too,few\n4.4E+18,,rounded,,,\n8,,"stray" quote,,,\nTotal,,,,12508,\n7,6,orphan,,,\n'
    )
    info = rumorray.read(write({"=p.csv": CLEAN + broken}) / "=p.csv", skip_broken=True).info()
    assert (info["rows"], info["cascades"], info["reposts"], info["rejected"]) == (8, 2, 1, 5)
    with open(info["rejects_file"], encoding="utf-8-sig") as file:  # noqa: PTH123
        rejects = sorted(csv.DictReader(file), key=lambda row: int(row["line"]))
    assert [(row["file"], row["line"]) for row in rejects] == [
        ("'=p.csv", str(at)) for at in range(6, 11)
    ]
    for row, why in zip(
        rejects, ["4 cells", "rounded", "quotation", "no text", "post 6"], strict=True
    ):
        assert why in row["reason"]


def test_a_tab_separated_post_may_open_with_a_quote(write):
    texts = ['"It is false," he said', 'a 5" nail', '"never closed']
    table = "text\tlabel\n" + "".join(f"{text}\tfake\n" for text in texts)
    assert [one["text"] for one in rumorray.read(write({"posts.tsv": table}))] == texts


def test_a_workbook_keeps_exact_ids_and_midnight_and_refuses_rounded_ids(write):
    rows = [[4468000000000001, "a", datetime(2020, 2, 1)], [7, "b", datetime(2020, 2, 1, 9, 30)]]
    header = ["id", "text", "time"]
    folder = write(
        {
            "exact.xlsx": workbook(posts=[header, *rows]),
            "days.xlsx": workbook(posts=[header, [1, "a", date(2020, 2, 1)]]),
            "rounded.xlsx": workbook(posts=[header[:2], [4468000000000010, "a"]]),
        }
    )
    first, second = rumorray.read(folder / "exact.xlsx", timezone="UTC")
    assert (first["id"], first["time"]) == ("4468000000000001", "2020-02-01T00:00:00+00:00")
    assert second["id"] == "7"
    assert next(iter(rumorray.read(folder / "days.xlsx")))["time"] == "2020-02-01"
    with pytest.raises(UserError, match="rounded as a number"):
        rumorray.read(folder / "rounded.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.csv", "foo,bar\n1,2\n", "'foo', 'bar'.*--map text=COLUMN"),
        ("a.csv", "id,remark\n1,2\n", "'id', 'remark'.*--map text=COLUMN"),
        ("a.csv", "id,remark,label\n1,2,fake\n", "'remark'.*--map text=COLUMN"),
        ("a.csv", "text,text\n1,2\n", "two columns are named 'text'"),
        ("a.csv", "id,text\n", "holds no cascades"),
        ("a.json", '[{"text": "a"},\n{"text": "b"', "not valid JSON.*line 2"),
        ("a.json", '[{"text": "a"},', "cut short"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.parquet", "text", "not Parquet"),
        ("a.xlsx", "text", "not a workbook"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_read_says_why(write, name, content, reason):
    with pytest.raises(UserError, match=reason):
        rumorray.read(write({name: content}) / name)


@pytest.mark.parametrize("name", ["big.csv.gz", "big.xlsx"])
def test_packed_files_keep_to_the_limit_on_unpacking(write, monkeypatch, name):
    monkeypatch.setenv("RUMORRAY_MAX_UNPACKED", "1000")
    rows = [["text"], *[[f"{'x' * 30_000}{at}"] for at in range(100)]]
    content = workbook(posts=rows) if "xlsx" in name else gzip.compress(delimited(rows).encode())
    with pytest.raises(UserError, match="RUMORRAY_MAX_UNPACKED"):
        rumorray.read(write({name: content}) / name)


def test_a_path_may_lead_into_an_archive(write):
    folder = write({"a/posts.csv": CLEAN, "b/posts.csv": "text\nother\n"})
    archive = shutil.make_archive(folder, "zip", folder)
    assert [len(rumorray.read(f"{archive}/{inner}")) for inner in ("a", "b/posts.csv")] == [2, 1]
    with pytest.raises(UserError, match="holds nothing named c"):
        rumorray.read(f"{archive}/c")


def test_a_stray_quotation_mark_swallows_no_other_row(write):
    rows = ['1,"He said,fake', "2,b,real", '3,c",real', "4,d,fake"]
    folder = write({"p.tsv": "\n".join(["id,text,label", *rows]).replace(",", "\t")})
    assert [one["text"] for one in rumorray.read(folder)] == ['"He said', "b", 'c"', "d"]
    folder = write({"p.csv": "\n".join(["id,text,label", *rows[:2], rows[3]])}, "commas")
    info = rumorray.read(folder, skip_broken=True).info()
    assert (info["rows"], info["cascades"], info["rejections"][0]["line"]) == (3, 2, 2)


def test_a_workbooks_tables_are_all_read_and_its_summary_is_named(write):
    sheets = {
        "a": [["text", "label"], ["x", "fake"]],
        "b": [["text", "time"], ["y", ""], ["z", "soon"]],
    }
    book = workbook(pivot=[["Label", "Category", "Count"], ["fake", "a", 1]], **sheets)
    info = rumorray.read(write({"p.xlsx": book}), skip_broken=True).info()
    assert (info["cascades"], info["rejections"][0]["file"]) == (2, "data/p.xlsx [b]")
    assert info["repairs"] == {"rows of the sheet 'pivot' ignored": 2}
