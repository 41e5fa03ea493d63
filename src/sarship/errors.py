"""The one exception that sarship raises for a user's mistake."""


class SarshipError(Exception):
    """Bad input or usage. The message names the file, the cause and the next step."""
