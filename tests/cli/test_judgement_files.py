import pandas as pd
import pytest

from steadfit import InputError, Judgements
from steadfit.cli.judgement_files import read_judgements

IDS = pd.Series(["007", "7", "p3", "NA", "1", "0", None], dtype=object)
PAIRS = Judgements([("007", "7"), ("p3", "1")], [("NA", "007")])
TRIPLETS = Judgements(triplets=[("007", "7", "p3"), ("NA", "p3", "1")])


@pytest.fixture
def read(tmp_path):
    def from_text(kind, text, ids=IDS):
        path = tmp_path / f"{kind}.csv"
        path.write_text(text.replace("|", "\n") + "\n", encoding="utf-8")
        return read_judgements(*[[str(path)], []][:: 1 if kind == "pairs" else -1], ids)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "a,b,alike|007,7,yes|NA,007,no|p3,1,Y",
        "007,7,1|NA,007,0|p3,1,1",
        "007\t7\t+1|NA\t007\t-1|p3\t1\t1.0",
        "x;y;relation|007;7;Similar|NA;007;not_similar|p3;1;must-link",
        "\ufeffid1,id2,similar| 007 ,7,TRUE|NA,007,FALSE|p3,1,TRUE",
        "first,second,Different?|007,7,no|NA,007,yes|p3,1,same",
        "a,b,differ|007,7,0|NA,007,1|p3,1,0",
        "label,left,right|1,007,7|0,NA,007|1,p3,1",
        "rater,a,b,is_same,comment|A,007,7,1,|B,NA,007,0,hard|A,p3,1,1,",
        ",0,1,2|0,007,7,1|1,NA,007,0|2,p3,1,1",
    ],
)
def test_pairs_as_people_write_them(read, text):
    assert read("pairs", text)[0] == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "anchor,near,far|007,7,p3|NA,p3,1",
        "007 7 p3|NA p3 1",
        "loan,least_similar,most_similar|007,p3,7|NA,1,p3",
        "i,j,k|007,7,p3|NA,p3,1",
        "0,1,2|007,7,p3|NA,p3,1",
        "negative_id,Anchor,positive_id|p3,007,7|1,NA,p3",
        "rater,case,closer,further|A,007,7,p3|B,NA,p3,1",
    ],
)
def test_triplets_as_people_write_them(read, text):
    assert read("triplets", text)[0] == TRIPLETS


def test_weights_and_notes(read):
    judgements, notes = read("pairs", "Weight;a;b;alike;by|0,5;007;7;y;A|2;1;0;n;B|1;7;07;n;A")
    weights = {"similar_weights": [0.5], "dissimilar_weights": [2]}
    assert judgements == Judgements([("007", "7")], [("1", "0")], **weights)
    assert notes[0].endswith(
        "Read 'a', 'b' and 'alike' as two ids and a verdict, and 'Weight' as the weight. "
        "Left out 'by'."
    )
    assert notes[1].endswith("Left out 1 of the 3 judgements: no row has the id '07'.")
    assert read("triplets", "007,7,p3,4")[0].triplet_weights.tolist() == [4]


def test_both_files_in_typed_formats(tmp_path):
    pairs, triplets = tmp_path / "pairs.xlsx", tmp_path / "triplets.parquet"
    pd.DataFrame({"a": [1, 2], "b": [2, 3], "alike": [True, False]}).to_excel(pairs, index=False)
    pd.DataFrame({"anchor": [1], "near": [2.0], "far": [3]}).to_parquet(triplets)
    for kind in (int, str):
        a, b, c = ids = pd.Series([kind(1), kind(2), kind(3)], dtype=object)
        found = read_judgements([str(pairs)], [str(triplets)], ids)[0]
        assert found == Judgements([(a, b)], [(b, c)], [(a, b, c)])


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("pairs", "a,b|007,7", "a third that says whether the rows are alike"),
        ("pairs", "a,b,c|007,7,yes|1,7,maybe", "Row 3, column 'c': 'maybe' does not say"),
        ("pairs", "a,b,c|007,7,1|1,7,2", "'2' does not say"),
        ("pairs", "a,b,c|007,7,0|1,7,-1", "both 0 and -1"),
        ("pairs", "a,b,c|007,7,1|,7,1|1,7,0", "Row 3, column 'a' is empty"),
        ("pairs", "a,b,c|7,7,no", "Row 2 says that a row is unlike itself"),
        ("pairs", "a,b,c,d|007,7,1,0", "Name it alike"),
        ("pairs", "n,a,b,alike|1,007,7,1", "2 columns must hold the table's ids, but 3"),
        ("pairs", "a,b,c,weight|007,7,1,-2", "Row 2, column 'weight': a weight must be 0 or more"),
        ("pairs", "a,b,c|u,v,yes", "No judgement can be used: no row has the ids 'u' and 'v'"),
        ("triplets", "a,b|007,7", "needs three columns of ids"),
        ("triplets", "x,a,b,chosen|007,7,p3,b", "needs three columns of ids"),
        ("triplets", "x,far,b|007,7,p3", "named anchor, near and far"),
        ("triplets", "a,b,c|007,7,7", "Row 2 names its far row twice"),
    ],
)
def test_a_doubt_is_named_with_its_file(read, kind, text, message):
    with pytest.raises(InputError, match=f"{kind}.csv: .*{message}"):
        read(kind, text)


def test_ids_are_needed_only_with_a_file(read):
    assert read_judgements([], [], None) == (None, [])
    with pytest.raises(InputError, match="--id"):
        read("pairs", "007,7,1", None)


def test_several_files_add_up(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    paths[0].write_text("a,b,alike\n007,7,yes\n")
    paths[1].write_text("a,b,verdict\nNA,007,0\np3,1,1\n")
    found, notes = read_judgements(list(map(str, paths)), [], IDS)
    assert found == PAIRS
    assert notes[-1].endswith("A verdict of '1' means that the rows are alike.")
