"""Values of fields that are meant for a handle, such as `twitter_username`."""

import re

# Indexers make these by cutting the host off a link, so a path or a query may follow the name.
_HANDLE = re.compile(r"(?!(?:none|tb[ad]|soon|https?)$)/?(\w[\w.-]*$|\+?[\w-]+(?:[/?]\S*)?)", re.IGNORECASE)


def handle_as_link(text: str) -> str:
    """`name/status/20` becomes `@name/status/20`, which is routed by its field. A URL stays as it is."""
    found = _HANDLE.fullmatch(text)
    return f"@{found[1]}" if found else text
