"""The usual spellings of a flag, which new rows may use in place of the training table's."""

from collections.abc import Sequence

FLAGS = {
    **dict.fromkeys(("false", "no", "off", "f", "n", "0.0"), 0),
    **dict.fromkeys(("true", "yes", "on", "t", "y", "1.0"), 1),
}
"""By `category_key`."""


def flag_codes(keys: Sequence[str]) -> dict[str, int]:
    """The category that each spelling means. Empty unless the categories are those of a flag."""
    flags = [key for key in keys if key in FLAGS]
    code_of = {FLAGS[key]: keys.index(key) for key in flags}
    # Beside other categories, a letter or a digit is a code like them. Yes and no are still flags.
    are_words = len(flags) == 2 and all(key.isalpha() and len(key) > 1 for key in flags)
    if len(code_of) < len(flags) or (len(flags) < len(keys) and not are_words):
        return {}
    return {key: code_of[side] for key, side in FLAGS.items() if side in code_of}
