import contextlib
import os
import pickle
import random
import sys
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tierscope_core.errors import Unreadable
from tierscope_core.kit.pickles import Instance, load, plain

ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
DATA = st.recursive(ATOMS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=20)


def described(instance):
    return {"of": instance.name, "args": instance.args, "state": instance.state, **instance.entries}


def read(data):
    return plain(load(data), described, 10 * len(data))


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@given(DATA, st.sampled_from([2, 3, 4, 5]))
def test_plain_data_reads_as_pickle_reads_it(value, protocol):
    assert read(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_that_would_run_code_runs_none(tmp_path, protocol):
    found = load(pickle.dumps([Runs(str(tmp_path / "ran")), defaultdict(list, a=[1.5, 2.5])], protocol))
    assert [type(each) for each in found] == [Instance, Instance]
    assert (found[0].name, found[0].args) == ("posix.mkdir", (str(tmp_path / "ran"),))
    assert found[1].entries == {"a": [1.5, 2.5]}
    assert load(b"\x80\x02cthis\ns\n)R.").name == "this.s"
    assert (list(tmp_path.iterdir()), "this" in sys.modules) == ([], False)


def test_what_is_endless_or_too_deep_is_refused():
    loop, laughs = [], ["ha"]
    loop.append(loop)
    for _ in range(60):
        laughs = [laughs, laughs]
    deep_key = b"\x80\x02})" + b"\x85" * 100_000 + b"Ns."
    deep = b"\x80\x02)" + b"\x85" * 5000 + b"."
    same_bytes_anew = pickle.dumps(b"x" * 1000, 2)[:-1] + b"h\x00h\x03R" * 100 + b"."
    for data in pickle.dumps(loop), pickle.dumps(laughs), deep_key, deep, same_bytes_anew:
        with pytest.raises(Unreadable):
            read(data)


def test_damage_gives_data_or_a_clear_error():
    rng = random.Random(17)
    sample = {"v": [0.5] * 9, ("a", 1): {1, 2}, "r": Runs("x"), "d": defaultdict(dict, k=b"\xff"), "n": 2**70}
    whole = [pickle.dumps(sample, protocol) for protocol in (2, 4, 5)]
    for _ in range(20_000):
        data = bytearray(rng.choice(whole))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        with contextlib.suppress(Unreadable):
            read(bytes(data))
    for cut in range(len(whole[1])):
        with pytest.raises(Unreadable):
            load(whole[1][:cut])
