import pickle
import struct

from tierscope_backends.chroma.index_files import IndexFiles


def write_index(folder, labels):
    """The vector of the id `f7` is [7.0], wherever it lies."""
    names = {f"f{label}": label for label in labels}
    (folder / "index_metadata.pickle").write_bytes(pickle.dumps({"id_to_label": names}, protocol=3))
    (folder / "header.bin").write_bytes(struct.pack("<i6Q", 1, 0, len(labels), len(labels), 12, 4, 0))
    (folder / "data_level0.bin").write_bytes(b"".join(struct.pack("<fQ", label, label) for label in labels))


def test_vectors_are_found_when_they_lie_out_of_order_and_after_they_move(tmp_path):
    index = IndexFiles(tmp_path)
    for labels in ([2, 1, 4, 3], [3, 4, 1, 2, 5], [1, 2, 3, 4, 5, 6]):
        write_index(tmp_path, labels)
        for label in labels:
            assert index.vectors([f"f{label}"], normalised=False) == {f"f{label}": struct.pack("<f", label)}
