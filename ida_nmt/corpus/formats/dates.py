"""When a unit was last changed."""

import re
from datetime import UTC, datetime

_TMX_DATE = re.compile(r"(\d{8})T(\d{6})Z")


def date_number(text: str | None) -> int:
    """An ISO 8601 date as the number YYYYMMDDhhmmss, in UTC; 0 for anything else."""
    if not text:
        return 0
    if basic := _TMX_DATE.fullmatch(text):  # several times as fast as the general way
        return int(basic[1] + basic[2])
    try:
        moment = datetime.fromisoformat(text.strip())
        return int(f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y%m%d%H%M%S}")
    except (ValueError, OverflowError):
        return 0
