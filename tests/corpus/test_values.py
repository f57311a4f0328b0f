import pytest

from rumorray.corpus.values import read_count, read_id, read_images


@pytest.mark.parametrize(
    "text",
    [
        "12500",
        "12,500",
        "12.500",
        "12\u00a0500",
        "１２５００",
        "12500.0",
        "1.25e4",
        "1.25万",
        "12.5K",
        "1.25万+",
    ],
)
def test_every_spelling_of_a_count_is_that_count(text):
    assert read_count(text) == 12_500


@pytest.mark.parametrize("text", ["12.000", "1.5", "-1", "about 12", "#REF!", "inf", "9" * 19])
def test_what_is_no_count_or_may_be_two_is_refused(text):
    with pytest.raises(ValueError, match=r"not a count|may be 12 or 12000"):
        read_count(text)


@pytest.mark.parametrize(
    "text", ["4468000000000001", "4468000000000001.0", "'4468000000000001", '="4468000000000001"']
)
def test_an_id_stays_exact_however_it_was_guarded(text):
    assert read_id(text) == "4468000000000001"


@pytest.mark.parametrize("text", ["4.468E+18", "4,468E+18", "4.468e18", "4E+18"])
def test_an_id_that_a_spreadsheet_rounded_is_refused(text):
    with pytest.raises(ValueError, match="rounded"):
        read_id(text)


def test_images_are_a_count_or_their_links():
    assert [read_images(text) for text in ("3", "[]", "http://a/1.jpg,http://a/2.jpg")] == [3, 0, 2]
