import io
import mmap
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers import holds_sequences, read_sequences
from paritywatch.sequences import Sequences
from tests.readers.files import DEPRESJON, VLOGS, npy, zipped


@pytest.fixture
def convert(saved, tmp_path):
    return lambda entries, **options: read_sequences(saved(zipped(entries)), tmp_path, **options)


def test_spoken_digits_equal_what_numpy_loads(real_data, tmp_path):
    labels, sequences = read_sequences(real_data / "spoken-digits.zip", tmp_path)
    assert (labels.rows, sequences.samples) == (1320, 1320)
    assert [(stream.name, stream.width) for stream in sequences.streams] == [
        ("high", 8),
        ("low", 5),
    ]
    with ZipFile(real_data / "spoken-digits.zip") as archive:
        for stream in sequences.streams:
            for row, index in enumerate(labels.column("index")):
                stored = archive.read(f"digits/{index}/{index}_{stream.name}.npy")
                assert np.array_equal(stream[row], np.load(io.BytesIO(stored)).astype("f4"))
    cut = labels.frame.filter(labels.column("low_steps") > 40)["gender"]
    assert dict(cut.value_counts().rows()) == {"f": 419, "m": 171}


def test_any_layout_of_numbers_becomes_float32_in_the_order_of_the_labels(convert):
    labels, written = convert(dict(reversed(VLOGS.items())) | {"9/9_visual.npy": b"no label"})
    acoustic, visual = Sequences.open(written.path).streams
    assert acoustic.values.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10], [0.5, -1]]
    assert visual[1].tolist() == [[4, 5, 6], [7, 8, 9]]
    assert (visual.values.dtype, visual.values.flags.writeable) == (np.float32, False)
    assert labels.column("acoustic_steps").to_list() == [2, 3, 1]
    assert labels.column("visual_steps").to_list() == [1, 2, 1]


def test_the_stored_format_is_a_line_of_json_and_then_the_values(tmp_path):
    about = b'{"version": 1, "streams": [{"name": "a", "width": 1, "steps": [1, 2]}]}'
    path = tmp_path / "sequences.bin"
    path.write_bytes(about.ljust(127) + b"\n" + np.array([1, 2, 3], "<f4").tobytes())
    assert Sequences.open(path).streams[0][1].tolist() == [[2], [3]]
    path.write_bytes(path.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(ValueError, match="this release"):
        Sequences.open(path)


def test_only_an_archive_with_arrays_holds_sequences(saved, refusal):
    contents = [zipped(VLOGS), zipped(DEPRESJON), "a,b\n1,2\n"]
    assert [holds_sequences(saved(content)) for content in contents] == [True, False, False]
    assert "holds arrays, not a table" in refusal(zipped(VLOGS))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "'007/007_visual.npy' is missing"),
        (b"", "not a NumPy array"),
        (npy(np.zeros((0, 3))), "is empty"),
        (npy(np.zeros((3, 2))), "has 2 features, where most have 3"),
        (npy(np.zeros((1, 2, 3))), "has 3 axes"),
        (npy([["a", "b", "c"]]), "plain real numbers"),
        (npy([[1, 2, 3], [4, np.nan, 6]]), r"value at \[1, 1\] is nan"),
        (npy([[1, 2, 1e39]]), r"value at \[0, 2\] is 1e\+39"),
        (npy([[1, 2, 3]])[:-1], "size does not match"),
    ],
)
def test_a_faulty_array_is_reported_by_sample_and_nothing_is_left(
    convert, tmp_path, content, cause
):
    with pytest.raises(InputError, match=f"Sample '007': .*{cause}"):
        convert(VLOGS | {"007/007_visual.npy": content})
    assert not list(tmp_path.iterdir())


def test_all_faulty_samples_are_reported_at_once(convert):
    faulty = {"7/7_visual.npy": npy([[np.inf] * 3]), "x_1/x_1_acoustic.npy": npy([[np.nan] * 2])}
    with pytest.raises(InputError, match=r"(?s)2 samples cannot be used.*'x_1'.*'7'"):
        convert(VLOGS | faulty)


def test_a_pickled_array_is_never_loaded(convert, tmp_path):
    witness = tmp_path / "unpickled"

    class Telltale:
        def __reduce__(self):
            return Path.touch, (witness,)

    with pytest.raises(InputError, match="holds object values"):
        convert(VLOGS | {"7/7_visual.npy": npy([Telltale()], object)})
    assert not witness.exists()


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "no 'labels.csv'"),
        ("id,label\n7,a\n", "no column 'index'"),
        ("index,label\n7,a\n7,b\n", "'7' at line 3, as an earlier row does"),
        ("index,label\n7,a\n,b\n", "empty at line 3"),
        ("index,label\n8,a\n", "No array belongs to a row"),
        ("index,visual_steps\n7,1\n", "'visual_steps' is needed"),
    ],
)
def test_labels_must_name_each_sample_once(convert, labels, cause):
    with pytest.raises(InputError, match=cause):
        convert(VLOGS | {"labels.csv": labels})


def test_an_array_past_its_limit_is_refused(convert):
    with pytest.raises(InputError, match="limit `array_bytes`"):
        convert(VLOGS, limits=Limits(array_bytes=31))


def test_progress_rises_to_one_and_can_stop_the_work(convert, tmp_path):
    shares = []
    convert(VLOGS, on_progress=shares.append)
    assert shares == pytest.approx(np.cumsum([4, 6, 2, 3, 6, 3]) / 24)
    with pytest.raises(ZeroDivisionError):
        convert(VLOGS, on_progress=lambda share: 1 / 0)
    assert not list(tmp_path.iterdir())


def test_memory_follows_neither_the_archive_nor_the_pages_that_were_read(saved, tmp_path):
    megabyte = npy(np.zeros((2**11, 2**7), "f4"))
    entries = {f"{index}/{index}_a.npy": megabyte for index in range(64)}
    path = saved(zipped(entries | {"labels.csv": "index\n" + "\n".join(map(str, range(64)))}))
    tracemalloc.start()
    try:
        _, sequences = read_sequences(path, tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()

    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    assert sequences.streams[0].values.max() == 0
    if Path("/proc/self/statm").exists():
        before = resident()
        sequences.release()
        assert before - resident() > 60 * 2**20
    assert sequences.streams[0][63].sum() == 0
