"""Times in the replies of registries and feeds."""

from datetime import datetime

from tokentrail.platforms.replies import moment


def iso_time(text: object) -> datetime | None:
    try:
        return moment(datetime.fromisoformat(text)) if isinstance(text, str) else None
    except ValueError:
        return None
