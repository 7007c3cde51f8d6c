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
    "Lung Cancer": (32, 9),
    "Thoracic Surgery": (470, 70),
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


# The start of each file's data hash in format 1, whose stored runs must still extend.
HASHES = {
    "ThoraricSurgery.arff": "5453240055d4",
    "adult.data": "b5056ec3523d",
    "boundary.data": "42acdbbb6085",
    "breast-y.data": "d865dabdcd14",
    "car.data": "17e4c57606ab",
    "cmc.data": "1de2833c17fa",
    "covtype.data": "51d1b630bb00",
    "credit-g.data": "002645a329b1",
    "estate.data": "7f0e095d6be5",
    "glass.data": "c517c352bb56",
    "heart-v.data": "f1a1b67a5274",
    "hypo.data": "9a1ee534b921",
    "ism.data": "b2c421f318ae",
    "letter.data": "bffdf5c9cc6f",
    "lung-cancer.data": "6c1432b44f28",
    "oil.data": "106471051000",
    "page-blocks.data": "824560c2314c",
    "page.data": "28b87126ca5f",
    "pendigits.data": "af479252cb45",
    "phoneme.data": "62d3428cf0c2",
    "satimage.data": "b5865b57d599",
    "segment.data": "8fbca420d15f",
    "sick-euthyroid.data": "65f1b4e1c253",
    "sick.data": "5c7b3c469f3d",
    "yeast.data": "d40430f9dc31",
}


def test_no_honest_feature_is_left_out_or_taken_for_a_leak(paper_data):
    first = {entry.file for entry in paper_files() if entry.label_column == "first"}
    for file, digest in HASHES.items():
        target = 1 if file in {*first, "lung-cancer.data"} else None
        data = read_dataset(paper_data / file, target=target)
        assert data._sha256.startswith(digest), file
        assert "given away" not in str(data.warnings), file
        assert "too good" not in str(data.warnings), file
