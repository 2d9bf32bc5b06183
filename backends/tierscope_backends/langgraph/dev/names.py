"""The files in the folder."""

CHECKPOINTS, WRITES, BLOBS, TRANSCRIPTS, ENTRIES = (f".langgraph_checkpoint.{n}.pckl" for n in range(1, 6))
OPS, ITEMS, VECTORS = ".langgraph_ops.pckl", "store.pckl", "store.vectors.pckl"
