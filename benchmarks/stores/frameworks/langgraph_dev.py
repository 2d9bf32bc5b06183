"""A folder of `langgraph dev`, multiplied from the one that the real server wrote for the tests."""

import pickle
import tarfile
from pathlib import Path
from uuid import UUID

from langgraph.store.memory import InMemoryStore

ARCHIVE = Path(__file__).parents[3] / "tests/fixtures/langgraph_dev/stores.tar.xz"
FILES = [*(f".langgraph_checkpoint.{n}.pckl" for n in (1, 2, 3)), ".langgraph_ops.pckl"]


def build(path: Path, rows: int) -> str:
    """With about `rows` checkpoints, and as many items in the Store."""
    with tarfile.open(ARCHIVE) as archive:
        saved = [archive.extractfile(f"dev-server-stopped/{name}").read() for name in FILES]
    # The runs name a function of the server, which need not be installed.
    saved[-1] = saved[-1].replace(b"clanggraph_api.metadata\nincr_nodes\n", b"c__builtin__\nlen\n")
    each = sum(len(by_id) for spaces in pickle.loads(saved[0]).values() for by_id in spaces.values())
    checkpoints, writes, blobs, ops = {}, {}, {}, {"threads": [], "runs": []}
    for copy in range(max(1, rows // each)):
        # Loaded anew, since a pickle would store a repeated object only once.
        own_checkpoints, own_writes, own_blobs, own_ops = map(pickle.loads, saved)
        checkpoints |= {_renamed(thread, copy): spaces for thread, spaces in own_checkpoints.items()}
        for merged, own in (writes, own_writes), (blobs, own_blobs):
            merged |= {(_renamed(key[0], copy), *key[1:]): value for key, value in own.items()}
        for kind, records in ops.items():
            records += [r | {"thread_id": UUID(_renamed(r["thread_id"], copy))} for r in own_ops[kind]]
    store = InMemoryStore()
    for n in range(rows):
        store.put(("memories", f"user{n % 1000}"), f"m{n}", {"content": f"The user's order {n} has shipped."})
    folder = path / ".langgraph_api"
    folder.mkdir(parents=True)
    contents = checkpoints, writes, blobs, ops, dict(store._data)
    for name, content in zip([*FILES, "store.pckl"], contents, strict=True):
        (folder / name).write_bytes(pickle.dumps(content, 2))
    return str(folder)


def _renamed(thread: object, copy: int) -> str:
    return f"{copy:08x}{str(thread)[8:]}"
