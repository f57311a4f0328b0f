from pathlib import Path

import pytest

from rumorray import UserError
from rumorray.storage.places import Remote, is_within, place


@pytest.mark.parametrize("given", ["s3://b/x/y", "S3://b//x/y/", Path("s3://b/x/y")])
def test_every_spelling_of_an_address_is_one_place(given):
    assert place(given) == Remote("b/x/y")


@pytest.mark.parametrize("given", ["C:/runs", "./s3:/x", "a:b", "~/runs"])
def test_paths_stay_paths(given):
    assert place(given) == Path(given).expanduser()


@pytest.mark.parametrize("given", ["gs://b/x", "https://example.com/x", "s3://b", "s3://b/../x"])
def test_other_addresses_are_refused_and_not_made_into_folders(given):
    with pytest.raises(UserError, match="s3://"):
        place(given)


def test_a_longer_name_is_not_within_a_shorter_one():
    assert is_within(Remote("b/run/x"), Remote("b/run"))
    assert not is_within(Remote("b/run2"), Remote("b/run"))
