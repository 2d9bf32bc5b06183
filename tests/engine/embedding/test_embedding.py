import json
import math
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tierscope.embedding import endpoint, models
from tierscope.embedding.embedders import Embedders
from tierscope.sources.settings import load_settings
from tierscope_core.errors import InvalidInput, Refused
from tierscope_core.facts import VectorSpace
from tierscope_core.settings import Settings

TEXTS = ["likes tea", "lives in Oslo", "has a cat", "is allergic to nuts", "flies often"]
KEY = "an-unusual-key"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
AGENT = """
import os
import numpy

def embed(texts):
    return [[sum(map(ord, text)) * n % 101 - 50.0 for n in range(1, 7)] for text in texts]

class ForChroma:
    def __call__(self, input):
        return [numpy.array(vector, dtype="float32") for vector in embed(input)]

class ForLangChain:
    def embed_documents(self, texts):
        return embed(texts)

instance = ForLangChain()
other_model = lambda texts: [vector[::-1] for vector in embed(texts)]
longer = lambda texts: [[2 * x for x in vector] for vector in embed(texts)]
smaller = lambda texts: [vector[:3] for vector in embed(texts)]
nan = lambda texts: [[float("nan")] * 6 for _ in texts]
too_few = lambda texts: embed(texts)[1:]
ragged = lambda texts: [[1.0] * len(text) for text in texts]
flat = lambda texts: embed(texts)[0]
nothing = lambda texts: None
raises = lambda texts: 1 / 0
exits = lambda texts: __import__("sys").exit(3)
number = 3

def noisy(texts):
    print("embedding", len(texts))
    os.write(1, b"native")
    return embed(texts)
"""


def vector(text):
    return [sum(map(ord, text)) * n % 101 - 50.0 for n in range(1, 7)]


def store(samples=None, *, distance="l2", dimension=6, recorded=None):
    samples = [(text, vector(text)) for text in TEXTS] if samples is None else samples
    space = VectorSpace(dimension=dimension, distance=distance, samples=samples, embedder=recorded)
    return SimpleNamespace(identity="store", facts=SimpleNamespace(vector_space=lambda _: space))


def embed(name, into=None, texts=("new",)):
    return Embedders(Settings(embedder=name)).embed(into or store(), "facts", texts)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "my_agent.py").write_text(AGENT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_agent", None)


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(requests=[], mode="well", release=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append((self.path, self.headers["Authorization"], body))
            if state.mode == "silent":
                state.release.wait(10)
                return
            data = [{"index": n, "embedding": vector(text)} for n, text in enumerate(body["input"])]
            answers = {"well": json.dumps({"data": data[::-1]}), "denies": f"bad key {KEY}", "html": "<p>"}
            self.send_response(401 if state.mode == "denies" else 200)
            self.end_headers()
            self.wfile.write(answers[state.mode].encode())

    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{http.server_port}/v1"
        state.name = f"openai/small-1 url={state.url} key_env=MY_KEY"
        yield state
        state.release.set()
        http.shutdown()


@pytest.mark.parametrize(
    "name",
    [
        "my_agent:embed",
        "my_agent:ForChroma",
        "my_agent:ForLangChain",
        "my_agent:instance",
        "./my_agent.py:embed",
    ],
)
def test_the_agents_own_code_embeds(name):
    texts = [f"text {n}" for n in range(150)]
    assert embed(name, texts=texts) == [vector(text) for text in texts]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (None, "no embedder is set.*--embedder"),
        ("my_agent:other_model", "did not make the vectors.*similarity.*--embedder"),
        ("my_agent:longer", "not normalised"),
        ("my_agent:smaller", "3 dimensions against 6"),
        ("my_agent:nan", "NaN"),
        ("my_agent:too_few", "4 vectors for 5 texts"),
        ("my_agent:ragged", "different lengths"),
        ("my_agent:flat", "other than a list of numbers"),
        ("my_agent:nothing", "NoneType"),
        ("my_agent:raises", "failed: ZeroDivisionError"),
        ("my_agent:exits", "SystemExit"),
        ("my_agent:number", "not an embedder"),
        ("my_agent:absent", "no attribute 'absent'"),
        ("absent:embed", "No module named 'absent'"),
        ("absent.py:embed", "not found"),
        ("my_agent", "MODULE:NAME"),
        ("default url=x", 'no option "url"'),
    ],
)
def test_a_missing_wrong_or_broken_embedder_is_refused(name, cause):
    with pytest.raises(Refused, match=cause):
        embed(name)


def test_length_does_not_matter_under_cosine():
    assert embed("my_agent:longer", store(distance="cosine")) == [[2 * x for x in vector("new")]]


def test_a_few_stale_vectors_do_not_block_the_right_embedder(caplog):
    def with_stale(count):
        return store([(text, vector(text)[:: -1 if n < count else 1]) for n, text in enumerate(TEXTS)])

    assert embed("my_agent:embed", with_stale(2)) == [vector("new")]
    assert "2 of 5" in caplog.text
    with pytest.raises(Refused, match="4 of 5"):
        embed("my_agent:embed", with_stale(4))


def test_an_empty_collection_takes_a_named_embedder_of_its_dimension_but_no_recorded_one():
    assert embed("my_agent:embed", store([], dimension=None)) == [vector("new")]
    with pytest.raises(Refused, match="3 dimensions"):
        embed("my_agent:smaller", store([]))
    with pytest.raises(Refused, match='embedder: "default"'):
        embed(None, store([], dimension=None, recorded={"name": "default"}))


def test_verification_runs_once_and_prints_nothing_on_stdout(capfd):
    embedders = Embedders(Settings(embedder="my_agent:noisy"))
    for _ in range(2):
        embedders.embed(store(), "facts", ["new"])
    out, err = capfd.readouterr()
    assert (out, err.count("embedding 5"), err.count("native")) == ("", 1, 3)


def test_settings_name_an_embedder_for_each_collection_from_their_own_folder(tmp_path, tmp_path_factory):
    file = tmp_path / "tierscope.yaml"
    file.write_text('embedder:\n  Notes: my_agent:smaller\n  "*": my_agent:embed\n')
    os.chdir(tmp_path_factory.mktemp("elsewhere"))
    embedders = Embedders(load_settings(file)[0])
    assert embedders.embed(store([], dimension=None), "Notes", ["new"]) == [vector("new")[:3]]
    assert embedders.embed(store(), "facts", ["new"]) == [vector("new")]


def test_keep_undo_must_be_a_duration():
    Path("tierscope.yaml").write_text("version: 1\nkeep_undo: 30 dys\n")
    with pytest.raises(InvalidInput, match=r'tierscope.yaml:2:12: keep_undo: "30 dys" is not a duration'):
        load_settings(None)


def test_an_endpoint_gets_the_model_and_the_key(server):
    assert embed(server.name + " dimensions=6", texts=["a", "b"]) == [vector("a"), vector("b")]
    body = {"model": "small-1", "dimensions": 6, "input": ["a", "b"]}
    assert server.requests[-1] == ("/v1/embeddings", f"Bearer {KEY}", body)


@pytest.mark.parametrize(
    ("mode", "cause"), [("denies", "401"), ("html", "no embeddings"), ("silent", "timed out")]
)
def test_a_failing_endpoint_is_named_without_the_key(server, monkeypatch, mode, cause):
    server.mode = mode
    if mode == "silent":
        monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(Refused, match=cause) as refusal:
        embed(server.name)
    assert KEY not in str(refusal.value)


def test_a_missing_key_names_its_variable(server, monkeypatch):
    monkeypatch.delenv("MY_KEY")
    with pytest.raises(Refused, match="variable MY_KEY"):
        embed(server.name)


def test_a_recorded_endpoint_is_not_called_until_its_line_is_in_the_settings(server):
    config = {"model_name": "small-1", "api_base": server.url, "api_key_env_var": "MY_KEY"}
    recording = store(recorded={"name": "openai", "config": config})
    with pytest.raises(Refused) as refusal:
        embed(None, recording)
    assert server.requests == []
    Path("tierscope.yaml").write_text(str(refusal.value).splitlines()[1])
    assert Embedders(load_settings(None)[0]).embed(recording, "facts", ["new"]) == [vector("new")]


def test_a_recorded_model_is_not_downloaded(monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("downloaded"))
    recorded = {"name": "sentence_transformer", "config": {"model_name": "not-on-this-disk"}}
    with pytest.raises(Refused, match='embedder: "sentence-transformers/not-on-this-disk"'):
        embed(None, store(recorded=recorded))


def downloaded(model, file):
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        return hf_hub_download(model, file)
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"{model} cannot be downloaded: {error}")


def test_a_real_model_gives_the_vectors_of_chromas_default(tmp_path, monkeypatch):
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

    folder = tmp_path / "a model" / "onnx"
    folder.mkdir(parents=True)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / Path(name).name).symlink_to(downloaded("Xenova/all-MiniLM-L6-v2", name))
    monkeypatch.setattr(ONNXMiniLM_L6_V2, "DOWNLOAD_PATH", folder.parent)
    monkeypatch.setattr(ONNXMiniLM_L6_V2, "_download_model_if_not_exists", lambda _: None)
    long = " ".join(f"word{n}" for n in range(400))
    texts = [long, "Zoë likes tea"]
    *samples, (_, expected) = zip(texts, [v.tolist() for v in ONNXMiniLM_L6_V2()(texts)], strict=True)
    real = store(samples, dimension=models.DEFAULT_DIMENSION, recorded={"name": "default"})

    (folder / "1_Pooling").mkdir()
    for name in ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json"):
        shutil.copyfile(downloaded(MINI, name), folder / name)
    for name in ("default", None, MINI, "a model/onnx"):
        assert math.dist(embed(name, real, texts[1:])[0], expected) < 1e-4

    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(Refused, match="similarity"):
        embed("a model/onnx", real)
