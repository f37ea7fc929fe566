"""Functions in other processes: getting them there, what they print and raise, and how a run ends."""

import os
import pty
import signal
import sys
import threading
import traceback
from pathlib import Path

import overhand
import pytest
from jupyter_client.manager import run_kernel
from support import SPLIT_SIZE, dataset, run_script, start_script, wait_for


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_script_needs_no_guard():
    Path("in.txt").write_text("b\na\n")
    Path("beside.py").write_text("def shout(text): return text.upper()\n")
    out = run_script("""
        import dataclasses, beside, overhand
        print("started")

        @dataclasses.dataclass
        class Word:
            text: str

        def suffixed(suffix):
            return lambda line: Word(beside.shout(line) + suffix)

        words = list(overhand.read("in.txt").map(suffixed("!")).sort_by("text").filter(lambda it: type(it) is Word))
        print(words == [Word("A!"), Word("B!")])
    """)
    assert out == "started\nTrue\n"


def test_a_module_that_runs_a_job_on_import_runs_it_once():
    Path("in.txt").write_text("a\n")
    Path("job.py").write_text(
        "import collections, overhand\nprint('started')\nBox = collections.namedtuple('Box', 'text')\n"
        "def boxed(line): return Box(line)\nboxes = list(overhand.read('in.txt').map(boxed).sort_by('text').map(boxed))\n"
    )
    assert run_script("import job; print(job.boxes)") == "started\n[Box(text=Box(text='a'))]\n"


def test_a_local_class_comes_back_as_itself():
    class Box:
        def __init__(self, number):
            self.number = number

    boxes = list(dataset([2, 1]).map(Box).sort_by("number"))
    assert [(type(box), box.number) for box in boxes] == [(Box, 1), (Box, 2)]


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to a worker process.*lock"):
        list(dataset([1]).map(lambda _: lock))


def test_workers_last_for_the_job_and_no_longer():
    pids = (
        dataset(list(range(200)), threads=2)
        .map(lambda _: os.getpid())
        .sort_by(abs)
        .flat_map(lambda pid: [pid, os.getpid()])
    )
    pids = set(pids)
    assert 1 <= len(pids) <= 2
    assert os.getpid() not in pids
    assert not any(map(is_running, pids))


def test_prints_show_and_harm_nothing(capsys):
    def noisy(number):
        print("out", number)
        print("é", file=sys.stderr, end="")
        os.write(1, b"raw\n")
        return number + len(sys.stdin.read())

    assert list(dataset([0, 1, 2]).map(noisy)) == [0, 1, 2]
    assert capsys.readouterr() == ("out 0\nraw\nout 1\nraw\nout 2\nraw\n", "ééé")


def test_an_exception_has_its_traceback_and_its_record():
    def parse(line):
        return line == "oops" and line[4]

    Path("in.txt").write_text("fine\r\n" * 70_000 + "oops\nfine\n")
    with pytest.raises(IndexError, match="string index out of range") as caught:
        overhand.read("in.txt", settings={SPLIT_SIZE: 250_000}).filter(bool).map(parse).write("out/")
    shown = "".join(traceback.format_exception(caught.value))
    assert f'File "{__file__}", line {parse.__code__.co_firstlineno + 1}, in parse' in shown
    assert 'line == "oops" and line[4]' in shown
    assert f"the record 'oops' ({Path('in.txt').absolute()}, line 70001)" in shown
    assert not Path("out").exists()


class Picky(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("verb", "error", "message"),
    [
        (lambda pairs: pairs.reduce_by_key(divmod), ZeroDivisionError, r"numbers.txt, line 2\)"),
        (lambda pairs: pairs.sort_by(len).map(lambda it: 1 / it[1]), ZeroDivisionError, r"record \('a', 0\)"),
        (lambda pairs: pairs.group_by(len).map_groups(lambda *_: 1 / 0), ZeroDivisionError, "group with the key 2"),
        (lambda pairs: pairs.map(lambda _: next(iter([]))), RuntimeError, "StopIteration"),
        (lambda pairs: pairs.sort_by(lambda _: next(iter([]))), StopIteration, "StopIteration"),
        (lambda pairs: pairs.map(lambda _: throw(Picky(1, 2))), overhand.Error, "Picky: 1 and 2"),
        (lambda pairs: pairs.map(sys.exit), overhand.Error, "SystemExit"),
    ],
)
def test_any_exception_fails_the_run(verb, error, message):
    with pytest.raises(error) as caught:
        verb(dataset([("a", 1), ("a", 0)])).write("out/")
    with pytest.raises(Exception, match=message):
        raise caught.value.__cause__ or caught.value


def test_a_killed_worker_is_retried_and_then_named():
    def dies_once(number):
        if number == 70 and not Path("died").exists():
            Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        overhand.count("Checks", "Calls")
        return number

    with dataset(list(range(100))).map(dies_once).records() as records:
        assert list(records) == list(range(100))
    assert records.result.counters["Checks"]["Calls"] == 100
    assert Path("died").exists()

    def dies(_):
        with open("pids", "a") as file:
            print(os.getpid(), file=file)
        os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(overhand.Error, match=r"map task .*numbers.txt.* was killed by SIGTERM") as caught:
        list(dataset([1]).map(dies))
    pids = Path("pids").read_text().split()
    assert len(set(pids)) == 4
    assert f"(process {pids[-1]})" in str(caught.value)


STUCK = """
    import os, subprocess, time, overhand

    def stuck(line):
        child = subprocess.Popen(["sleep", "600"])
        print(os.getpid(), os.getppid(), child.pid)
        time.sleep(600)

    try:
        overhand.read("in.txt").map(str).sort_by(len).map(stuck).dedup().write("out/")
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_program_stops_everything(number):
    Path("in.txt").write_text("a\n")
    script = start_script(
        STUCK, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    pids = script.stdout.readline().split()
    assert len(pids) == 3
    os.killpg(script.pid, number)
    assert script.communicate(timeout=60) == ("interrupted\n" if number == signal.SIGINT else "", "")
    wait_for(lambda: not any(map(is_running, pids)))
    assert sorted(os.listdir()) == ["in.txt", "script.py"]


def test_closing_an_iterator_removes_its_files():
    scratch = Path(os.environ["TMPDIR"])
    with dataset(["x" * 1000]).flat_map(lambda text: [text] * 3000).records() as records:
        next(records)
        assert list(scratch.iterdir())
    assert not list(scratch.iterdir())
    with pytest.raises(ValueError, match="closed"):
        list(records)


RESUMED = """
    import dataclasses, os, operator, overhand

    @dataclasses.dataclass
    class Word:
        text: str

    def pair(line):
        import beside
        print("mapped")
        return beside.key(Word(line).text), 1

    def checked(pair):
        assert not os.path.exists("broken")
        return pair

    try:
        overhand.read("in.txt", resume=True).map(pair).reduce_by_key(operator.add).map(checked).write("out.csv")
    except AssertionError:
        print("failed")
"""


def test_resume_keeps_finished_work_until_the_code_changes():
    Path("in.txt").write_text("a\n")
    Path("beside.py").write_text("from further import key\n")
    Path("further.py").write_text("def key(text): return text\n")
    Path("broken").touch()
    assert run_script(RESUMED) == "mapped\nfailed\n"
    Path("further.py").write_text("def key(text): return text.upper()\n")
    assert run_script(RESUMED) == "mapped\nfailed\n"
    Path("broken").unlink()
    assert run_script(RESUMED) == ""
    assert Path("out.csv").read_text() == "1,2\nA,1\n"
    assert not list(Path().glob(".*"))


def test_a_result_has_counters_and_a_report():
    result = dataset(["b", "a", "b"]).group_by(str).map_groups(lambda key, _: [(key,)]).write("out.csv")
    assert result.counters["Map-Reduce Framework"]["Map input records"] == 3
    assert "out.csv" in result.report
    assert result.counters["Map-Reduce Framework"]["Reduce input groups"] == 2
    assert "group_by at test_workers.py:" in result.report
    result.save_report("report.html")
    assert "group_by at test_workers.py:" in Path("report.html").read_text()


def test_progress_shows_in_a_terminal_and_is_cleared():
    Path("in.txt").write_text("a\n")
    ours, theirs = pty.openpty()
    source = """
        import os, time, overhand
        def wait(line):
            while not os.path.exists("seen"): time.sleep(0.01)
        list(overhand.read("in.txt").map(wait))
    """
    script = start_script(source, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    shown = b""
    while b"step 1" not in shown or b"%" not in shown:
        shown += os.read(ours, 1000)
    Path("seen").touch()
    script.communicate(timeout=60)
    assert (shown + os.read(ours, 100_000)).endswith(b"\r\x1b[K")
    os.close(ours)
    os.close(theirs)


def test_a_notebook_shows_prints_progress_and_the_cell_in_a_traceback():
    Path("in.txt").write_text("a\n")
    shown = {"stream": "", "display_data": "", "error": ""}

    def note(message):
        if message["msg_type"] in shown:
            shown[message["msg_type"]] += str(message["content"])
        if shown["display_data"]:
            Path("seen").touch()

    cell = "def slow(line):\n    while not os.path.exists('seen'): time.sleep(0.01)\n    print('read', line)\n    return int(line)"
    with run_kernel() as kernel:
        for code in ["import os, time, overhand", cell, "list(overhand.read('in.txt').map(slow))"]:
            kernel.execute_interactive(code, timeout=60, output_hook=note)
    assert "read a" in shown["stream"]
    assert "step 1" in shown["display_data"]
    assert "return int(line)" in shown["error"]
    assert "in.txt, line 1" in shown["error"]
