"""The usual spellings of yes and no, which new rows may use in place of the training table's."""

from collections.abc import Sequence

FLAGS = {
    **dict.fromkeys(("false", "no", "off", "f", "n", "0.0"), 0),
    **dict.fromkeys(("true", "yes", "on", "t", "y", "1.0"), 1),
}
"""The value, 0 or 1, of each spelling. The spellings are in the form that `category_key` gives."""


def flag_codes(keys: Sequence[str]) -> dict[str, int]:
    """Map each spelling of yes and no to its category. Empty for a column of another kind."""
    flags = [key for key in keys if key in FLAGS]
    code_of = {FLAGS[key]: keys.index(key) for key in flags}
    # Among other categories, y or 1 is only another code. The words yes and no keep their meaning.
    are_words = len(flags) == 2 and all(key.isalpha() and len(key) > 1 for key in flags)
    if len(code_of) < len(flags) or (len(flags) < len(keys) and not are_words):
        return {}
    return {key: code_of[side] for key, side in FLAGS.items() if side in code_of}
