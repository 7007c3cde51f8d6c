from dgps.datasets.paper import paper_files
from dgps.datasets.reading import read_dataset

# Each file's rows, and those of its smallest class.
COUNTS = {
    "Boundary": (3505, 123),
    "Breast-Y": (286, 85),
    "CovType": (38500, 2747),
    "Credit-G": (1000, 300),
    "Estate": (5322, 636),
    "Heart-V": (200, 51),
    "Hypo": (3163, 151),
    "ISM": (11180, 260),
    "Letter": (20000, 789),
    "Oil": (937, 41),
    "Page": (5473, 560),
    "PenDigits": (10992, 1142),
    "Phoneme": (5404, 1586),
    "SatImage": (6430, 625),
    "Segment": (2310, 330),
    "Sick": (3772, 231),
    "Adult": (32561, 7841),
    "Car": (1728, 65),
    "Contraception": (1473, 333),
    "Glass": (214, 9),
    "Page Blocks": (5473, 28),
    "Sick Euthyroid": (3163, 293),
    "Yeast": (1484, 5),
}


def test_every_file_is_read_given_at_most_its_target(paper_data):
    datasets = {
        entry.name: read_dataset(
            paper_data / entry.file, target=1 if entry.label_column == "first" else None
        )
        for entry in paper_files()
    }
    assert {name: (len(data.y), data.y.sum()) for name, data in datasets.items()} == COUNTS
    with_identifier = {n for n, data in datasets.items() if "identifier" in str(data.warnings)}
    assert with_identifier == {"Glass", "Yeast"}
