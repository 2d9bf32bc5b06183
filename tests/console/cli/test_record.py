"""`tierscope record`, run as users run it."""

import fcntl
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import sysconfig
import termios
import venv
from contextlib import closing
from pathlib import Path

import pytest

import tierscope
from support.cli import run
from tierscope.recorder import Recorder

# This checkout, without a PYTHONPATH that the command would inherit.
RECORD = [
    sys.executable,
    "-c",
    f"import sys; sys.path[:] = {sys.path!r}; from tierscope_console.main import main; main()",
    "record",
]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
MODEL = """
from langchain_core.language_models import FakeListChatModel
model = FakeListChatModel(responses=["Hello"])
def ask(thread, model=model, **config):
    model.invoke(thread, {"metadata": {"thread_id": thread}, **config})
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture
def foreign_python(tmp_path):
    """An environment with LangChain, and with neither tierscope nor msgspec."""
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in entry.name for word in ("tierscope", "msgspec", ".pth")):
            (packages / entry.name).symlink_to(entry)
    return tmp_path / "env/bin/python"


def record(*args, **options):
    return subprocess.run([*RECORD, *args], capture_output=True, text=True, timeout=120, **options)


def python(code):
    return ["--", sys.executable, "-c", code]


def recorded(path="requests.db"):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.execute("SELECT thread, owner, reply IS NOT NULL FROM requests"))


AGENT = f"""{MODEL}
import asyncio, importlib.util, multiprocessing, os, threading
from concurrent.futures import ThreadPoolExecutor

def main():
    from langgraph.graph import START, MessagesState, StateGraph

    def graph(node):
        return StateGraph(MessagesState).add_node("reply", node).add_edge(START, "reply").compile()

    def turn(thread, **more):
        return {{"messages": [("user", thread)]}}, {{"configurable": {{"thread_id": thread, **more}}}}

    async def reply(state):
        return {{"messages": [await model.ainvoke(state["messages"])]}}

    async def talk():
        await graph(reply).ainvoke(*turn("async"), context={{"user_id": "bo"}})
        async for _ in graph(reply).astream(*turn("async-stream", user_id="bo"), stream_mode="messages"):
            pass

    assert not importlib.util.find_spec("tierscope") and not importlib.util.find_spec("msgspec")
    os.chdir("env")
    with ThreadPoolExecutor(4) as pool:  # The very first calls race each other.
        list(pool.map(ask, ["pool"] * 4))
    agent = graph(lambda state: {{"messages": [model.invoke(state["messages"])]}})
    agent.invoke(*turn("sync", user_id="ana"))
    list(agent.stream(*turn("stream"), context={{"user_id": "ana"}}, stream_mode="messages"))
    asyncio.run(talk())
    thread = threading.Thread(target=ask, args=["thread"])
    thread.start()
    thread.join()
    for method, workers in (("fork", 3), ("spawn", 1)):
        with multiprocessing.get_context(method).Pool(workers) as pool:  # It ends its workers by SIGTERM.
            pool.map(ask, [method] * 6)
    if not (child := os.fork()):
        ask("last")
        os._exit(0)
    os.waitpid(child, 0)
    raise SystemExit(7)

if __name__ == "__main__":
    main()
"""


def test_every_call_is_recorded_once_in_an_environment_without_tierscope(foreign_python):
    Path("app.py").write_text(AGENT)
    done = record("--", "sh", "-c", f"{foreign_python} -m app")
    assert (done.returncode, done.stdout, done.stderr) == (7, "", "")
    assert [file.name for file in Path().glob("requests.db*")] == ["requests.db"]
    owners = {"sync": "ana", "stream": "ana", "async": "bo", "async-stream": "bo"}
    threads = [*owners, "thread", "last", *["pool"] * 4, *["fork", "spawn"] * 6]
    assert recorded() == sorted((thread, owners.get(thread), True) for thread in threads)
    with tierscope.open("requests.db") as workspace:
        (request,) = workspace.threads.recorded("async-stream")
    assert (request.messages[0].text, request.reply.text, request.node) == ("async-stream", "Hello", "reply")


def test_a_programs_own_recorder_gets_no_second_copy(tmp_path):
    code = f"""import sys; sys.path[:] = {sys.path!r}{MODEL}
from langchain_core.runnables import RunnableLambda
from tierscope.recorder import Recorder
ask("same", callbacks=[Recorder("out.db")])
ask("inherited", RunnableLambda(str) | model, callbacks=[Recorder("out.db")])
own = FakeListChatModel(responses=["Hello"], callbacks=[Recorder("own.db")])
ask("on-model", RunnableLambda(str) | own)
ask("without")
"""
    done = record("-o", "out.db", *python(code))
    assert [thread for thread, *_ in recorded("out.db")] == ["inherited", "same", "without"]
    assert recorded("own.db") == [("on-model", None, True)]
    assert done.stderr.endswith(f"went only to {tmp_path / 'own.db'}.\n") and "Nothing" not in done.stderr


def test_a_program_without_langchain_runs_as_it_would_alone(monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('customised')")
    monkeypatch.setenv("PYTHONPATH", "site")
    code = """
import sys, sitecustomize
print(sys.argv, sys.path, sitecustomize.__file__, input())
print(sorted(name for name in sys.modules if not name.startswith(("_tierscope", "__future__"))))
sys.exit("failed")
"""
    command = [*python(code)[1:], "-s", "x", "--json", "--help", "--", "-o", ""]
    alone = subprocess.run(command, input="typed", capture_output=True, text=True)
    for dashes in (["--"], []):
        done = record(*dashes, *command, input="typed")
        assert (done.returncode, done.stdout) == (1, "customised\n" + alone.stdout)
        assert done.stderr.startswith("failed\ntierscope: Nothing was recorded in requests.db.")
        assert "never imported LangChain" in done.stderr
    assert not Path("requests.db").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["true"], "No Python process started"),
        ([sys.executable, "-I", "-c", "import langchain_core"], "-I, -E or -S"),
        (python("pass"), "provider's SDK"),
        (python("import langchain_core"), "called no model"),
        (python(f"import sys; sys.modules['sqlite3'] = None{MODEL}ask('t')"), "Install Python 3.10"),
    ],
)
def test_the_cause_is_named_if_nothing_is_added(command, cause):
    with Recorder("requests.db") as earlier:
        earlier.record("t", ["earlier"])
    done = record(*command)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1)
    assert "Nothing was recorded" in done.stderr and cause in done.stderr
    assert len(recorded()) == 1


def test_commands_start_or_fail_as_in_a_shell():
    Path("script").write_text('echo "$1" > "/dev/fd/$2"; exit 5')
    assert record("--", "no-such-program").returncode == 127
    assert record("--", "./script").returncode == 126
    Path("script").chmod(0o755)
    with Path("extra").open("w") as extra:
        done = record("--", "./script", "a b", str(extra.fileno()), pass_fds=[extra.fileno()])
    assert (done.returncode, Path("extra").read_text()) == (5, "a b\n")


@pytest.mark.parametrize("output", ["missing/r.db", ".", "-", "/dev/null", "notes.txt", "other.db"])
def test_a_bad_output_is_refused_before_the_command_runs(output):
    Path("notes.txt").write_text("x")
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE mine (id)")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert "Cannot record to" in run("record", "-o", output, "--", "touch", "ran", exits=1).stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_read_only_runs_nothing():
    run("--read-only", "record", "--", "touch", "ran", exits=4)
    assert not Path("ran").exists()


SIGNAL_PRINTER = """
import os, signal
awaited = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print(os.isatty(0), flush=True)
while signal.sigwait(awaited) == signal.SIGINT:
    print("SIGINT", flush=True)
signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)
signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.parametrize("sender", ["kill", "killpg", "terminal"])
def test_a_signal_arrives_once_and_ends_record_as_it_ends_the_command(sender):
    screen, device = pty.openpty()

    def on_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    options = PIPES | {"stdin": device, "start_new_session": True, "preexec_fn": on_terminal}
    with subprocess.Popen([*RECORD, *python(SIGNAL_PRINTER)], **options) as process:
        assert process.stdout.readline() == "True\n"
        if sender != "kill":
            # Held back, so that a second copy could not merge with the first.
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
        if sender == "terminal":
            os.write(screen, b"\x03")
        else:
            getattr(os, sender)(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "SIGINT\n"
        process.send_signal(signal.SIGCONT)
        process.terminate()
        assert process.stdout.read() == ""
        assert "Nothing was recorded" in process.stderr.read()
    assert process.returncode == -signal.SIGTERM
    os.close(screen)
    os.close(device)


def test_the_command_does_not_outlive_a_killed_record(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = "import signal; print(flush=True); signal.alarm(60); signal.pause()"
    with subprocess.Popen([*RECORD, *python(code)], **PIPES) as process:
        process.stdout.readline()
        process.kill()
        assert process.communicate(timeout=50) == ("", "")
