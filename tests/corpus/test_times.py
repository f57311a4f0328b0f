import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import rumorray
from rumorray import UserError
from rumorray.corpus.prefixes import reposts_within

INSTANT = "2020-02-13T21:30:00+08:00"


@pytest.fixture
def times(write):
    def read(*cells, **options):
        rows = "".join(f'post {at},"{cell}"\n' for at, cell in enumerate(cells))
        corpus = rumorray.read(write({"posts.csv": f"text,time\n{rows}"}), **options)
        return [record.get("time") for record in corpus]

    return read


@pytest.mark.parametrize(
    "spelling",
    [
        INSTANT,
        "2020-02-13 21:30",
        "2020-02-13 21:30:00.000",
        "2020-02-13 21:30:00 +0800",
        "2020/2/13 21:30",
        "2020.02.13 9:30 PM",
        "2020年2月13日 21:30",
        "2020年02月13日 下午9时30分",
        "２０２０－０２－１３　２１：３０",
        "20200213213000",
        "13/02/2020 21:30",
        "2/13/2020 9:30:00 pm",
        "Thu Feb 13 21:30:00 +0800 2020",
        "Thu, 13 Feb 2020 21:30:00 GMT+8",
        "February 13, 2020 9:30 PM",
        "1581600600",
        "1581600600.0",
        "1581600600000",
        "1.5816006e9",
    ],
)
@pytest.mark.parametrize("zone", ["Asia/Shanghai", "+08:00"])
def test_every_spelling_of_an_instant_is_that_instant(times, spelling, zone):
    assert times(spelling, timezone=zone) == [INSTANT]
    assert times(spelling, "", "2020/1/1", timezone=zone)[0] == INSTANT  # value by value


@pytest.mark.parametrize(
    "day", ["2020-02-13", "2020/2/13", "20200213", "13 Feb 2020", "13.02.2020"]
)
def test_a_date_without_an_hour_gives_no_hour_and_needs_no_zone(times, day):
    assert times(day) == ["2020-02-13"]


@pytest.mark.parametrize(
    "text", ["05月24日 10:04", "Feb 2020", "2020-02-30", "43874.9", "刚刚", "13 Feb 2020 21:30 CST"]
)
def test_what_is_no_whole_date_is_rejected(times, text):
    with pytest.raises(UserError, match=r"line 2: time: .* is not a date"):
        times(text, timezone="UTC")


def test_a_time_without_an_offset_asks_for_the_zone(times):
    with pytest.raises(UserError, match=r"posts\.csv: .*line 3.*--timezone"):
        times(INSTANT, "2020-02-13 21:30")


def test_day_and_month_are_told_by_the_column_or_by_the_user_and_never_guessed(times):
    assert times("01/02/2020", "13/02/2020")[0] == "2020-02-01"
    assert times("01/02/2020", "02/13/2020")[0] == "2020-01-02"
    assert times("01/02/2020", dates="day-first") == ["2020-02-01"]
    assert times("20/02/01", dates="year-first") == ["2020-02-01"]
    for cells in (["01/02/2020"], ["20/02/01"], ["13/02/2020", "02/13/2020"]):
        with pytest.raises(UserError, match="--dates day-first"):
            times(*cells)


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kathmandu"])
def test_files_and_records_agree_on_any_clock(times, zone):
    minutes = np.random.default_rng(0).integers(2 * 365 * 24 * 60, size=200).tolist()
    start = datetime(2019, 1, 1)
    for form in (str, lambda one: str(int(one.replace(tzinfo=UTC).timestamp()))):
        cells = [form(start + timedelta(minutes=count)) for count in minutes]
        records = rumorray.read([{"text": "x", "time": cell} for cell in cells], timezone=zone)
        assert times(*cells, timezone=zone) == [record["time"] for record in records]


@pytest.mark.parametrize("machine", ["UTC", "America/New_York", "Asia/Shanghai"])
def test_a_deadline_of_an_hour_keeps_the_repost_at_sixty_minutes(machine_zone, machine):
    machine_zone(machine)
    clocks = ["01:29", "02:29", "02:30", "02:31"]  # New York's clocks skip this hour
    reposts = [{"time": f"2020-03-08 {clock}"} for clock in clocks] + [{"text": "untimed"}]
    given = [{"text": "x", "time": "2020-03-08 01:30", "reposts": reposts}]
    cascades = rumorray.read(given, timezone="Asia/Shanghai").read()
    assert [reposts_within(cascades, minutes)[0] for minutes in (0, 59, 60, 61)] == [1, 2, 3, 4]


@pytest.fixture
def machine_zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()
