"""Whether a post was written on a working day."""

from datetime import date, timedelta
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.corpus.schema import column, posted
from rumorray.errors import UserError
from rumorray.ragged import Floats


def working_days(sources: pa.Table, country: str) -> Floats:
    """1 or 0 by each source's own clock. China's weekends that make up for a holiday give 1."""
    timed = np.asarray(column(sources, "time").is_valid())
    offsets = timed * np.asarray(column(sources, "utc_offset").fill_null(0))
    days = np.floor((posted(sources) / 1000 + offsets) / 86_400).tolist()
    is_working_day, epoch = calendar_of(country).is_working_day, date(1970, 1, 1)
    return np.array(
        [day if np.isnan(day) else is_working_day(epoch + timedelta(day)) for day in days], float
    )


@cache
def calendar_of(country: str) -> Any:
    import holidays

    if country.upper() not in holidays.list_supported_countries():
        raise UserError(f"There is no calendar for {country!r}. Give a country's code, such as CN.")
    return holidays.country_holidays(country.upper())
