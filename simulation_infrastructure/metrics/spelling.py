"""What a mistyped metric may have meant. Similar names are often different quantities."""

import re
from collections.abc import Collection

# Other words for the same quantity.
_SYNONYMS = {
    **dict.fromkeys(("tpr", "true_positive_rate", "recall_1"), "recall"),
    **dict.fromkeys(("tnr", "true_negative_rate"), "specificity"),
    **dict.fromkeys(("auroc", "auc_roc", "roc", "c_statistic"), "auc"),
    **dict.fromkeys(("ap", "auprc", "aucpr", "auc_pr"), "pr_auc"),
    **dict.fromkeys(("gmean", "g_mean", "geometric_mean"), "gm"),
    **{"acc": "accuracy", "precision_1": "precision", "f1_1": "f1", "matthews_corrcoef": "mcc"},
}

# Other quantities whose names are one typing error away from a built-in metric's.
_LOOKALIKES = (
    *("aic", "auk", "aul", "ccc", "icc", "pcc", "scc", "mce", "imp", "imv", "loss", "mae", "mase"),
    *("mspe", "mpe", "smape", "wmape", "eo_ratio", "fpv", "nnv", "npa", "ppa", "ppr", "npr"),
    *("p_auc", "froc_auc", "lroc_auc", "inaccuracy", "imprecision", "unbalanced_accuracy"),
)


def meant(typed: str, names: Collection[str]) -> str | None:
    """Return the name for which `typed` is a synonym or a typing error. None if it is unclear."""
    word = re.sub(r"[- ]", "_", typed.casefold()).removesuffix("_score")
    if word in _LOOKALIKES:
        return None
    if word in _SYNONYMS:
        return _SYNONYMS[word] if _SYNONYMS[word] in names else None
    edits = {name: _edits(word, name.casefold()) for name in names}
    near = [name for name in names if _is_typo(word, name.casefold(), edits[name])]
    nearest = [name for name in near if edits[name] == min(map(edits.__getitem__, near))]
    return nearest[0] if len(nearest) == 1 else None


def _is_typo(word: str, name: str, edits: int) -> bool:
    if re.findall(r"\d", word) != re.findall(r"\d", name):  # f2 is not f1.
        return False
    if len(name) > 3:
        return edits <= (2 if len(name) >= 8 else 1)
    # A letter more or less makes another abbreviation, unless it is a doubled one.
    return edits <= 1 and (len(word) == len(name) == 3 or re.sub(r"(.)\1", r"\1", word) == name)


def _edits(word: str, name: str, most: int = 3) -> int:
    """Count the letters that are added, dropped, changed or swapped, up to `most`."""
    while word and name and word[0] == name[0]:
        word, name = word[1:], name[1:]
    if not (word and name and most):
        return min(len(word) + len(name), most)
    rests = [(word[1:], name), (word, name[1:]), (word[1:], name[1:])]
    if word[:2] == name[1::-1]:
        rests.append((word[2:], name[2:]))
    return 1 + min(_edits(*rest, most - 1) for rest in rests)
