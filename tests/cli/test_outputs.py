import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numba
import polars as pl
import pytest

import unmix
from unmix.cli import run
from unmix.report import terminal

DENSITY = "density birds.csv --value body_mass_g --bandwidth 200"
LABELS = ["<script>", "[bold]", "$x$", "=1+1", "Âm tính", "-1", "\x1b[2J"]


@pytest.fixture
def birds(command, penguins):
    return Path(shutil.copy(penguins, "birds.csv"))


def test_labels_stay_text(command):
    rows = [(label, n + i) for i, label in enumerate(LABELS) for n in range(9)]
    pl.DataFrame(rows, ["group", "@x"], orient="row").write_csv("odd.csv")
    Path("mixed.csv").write_text("@x\n1\n5\n9\n")
    line = "estimate mixed.csv --references odd.csv --label group --output t.csv --membership m.csv"
    text = command(line)
    assert all(label in text for label in LABELS[:-1])
    assert "\x1b" not in text
    assert set(pl.read_csv("t.csv")["group"]) == {*LABELS, "'=1+1"} - {"=1+1"}
    assert "'@x" in pl.read_csv("m.csv").columns
    assert set(command.json(line)["shares"]) == set(LABELS)


@pytest.mark.parametrize(
    ("line", "plot", "magic"),
    [
        ("estimate birds.csv --value body_mass_g --label species", "p.png", b"\x89PNG"),
        ("compare birds.csv --value body_mass_g --label species", "p.svg", b"<svg"),
        (DENSITY, "p.PDF", b"%PDF"),
        ("counts 5/50 --sensitivity 0.9 --specificity 0.99", "p.svg", b"<svg"),
        ("plan --width 0.3 --share 0.1 --sensitivity 0.9 --specificity 0.99", "p.svg", b"<svg"),
    ],
)
def test_every_command_draws_and_reports(command, birds, line, plot, magic):
    command(f"{line} --plot {plot} --report r.html --output t.csv")
    assert magic in Path(plot).read_bytes()[:500]
    assert f"unmix {line}" in Path("r.html").read_text(encoding="utf-8")
    assert set(os.listdir()) == {"birds.csv", plot, "r.html", "t.csv"}


@pytest.mark.parametrize(
    "line",
    [
        f"{DENSITY} --plot-kind cv",
        "counts 5/50 --sensitivity 9/10 --specificity 0.9 --plot-kind l1",
    ],
)
def test_pictures_of_what_lies_behind_a_result(command, birds, line):
    command(f"{line} --plot other.svg")
    command(f"{line.split(' --plot-kind')[0]} --plot usual.svg")
    assert Path("other.svg").read_bytes() != Path("usual.svg").read_bytes()


def test_an_input_is_never_overwritten(command, birds):
    before = birds.read_bytes()
    os.link(birds, "link.csv")
    for name in "birds.csv", "./birds.csv", "link.csv":
        assert "would overwrite the input" in command.refusal(f"{DENSITY} --output {name}")
    assert "would overwrite" in command.refusal("density b*.csv --value 4 --output birds.csv")
    assert birds.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--output t.xlsx", "--output must end in .csv or"),
        ("--plot absent/p.png", "there is no folder absent"),
        ("--output folder.csv", "not a regular file"),
        ("--plot-kind band", "needs --plot"),
        ("--output t.csv --plot p.svg --plot-kind nonsense", "unmix: --plot-kind"),
    ],
)
def test_bad_targets(command, birds, options, message):
    os.mkdir("folder.csv")
    assert message in command.refusal(f"{DENSITY} {options}")
    assert set(os.listdir()) == {"birds.csv", "folder.csv"}


@pytest.mark.parametrize(
    ("trouble", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "Disk full"), 1)]
)
def test_trouble_in_the_last_file_leaves_everything_as_it_was(birds, monkeypatch, trouble, status):
    calls = []

    def sync(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise trouble

    Path("old.csv").write_text("kept")
    monkeypatch.setattr(os, "fsync", sync)
    line = "estimate birds.csv --value 4 --label 1 --output old.csv --membership new.csv"
    assert run(line.split()) == status
    assert set(os.listdir()) == {"birds.csv", "old.csv"}
    assert Path("old.csv").read_text() == "kept"


@pytest.mark.parametrize("name", ["grid.csv", "grid.parquet"])
def test_a_write_that_the_system_cuts_short(command, birds, name):
    resource = pytest.importorskip("resource")
    command(f"{DENSITY} --output {name}")
    before, limits = Path(name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        message = command.refusal(f"{DENSITY} --output {name}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{name} could not be written" in message
    assert (set(os.listdir()), Path(name).read_bytes()) == ({"birds.csv", name}, before)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_stopped_process_leaves_no_copy_of_its_input(tmp_path):
    words = [sys.executable, "-m", "unmix", "density", "-"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as process:
        # More than a pipe holds, so the process is copying by the time this returns.
        process.stdin.write(b"1\n" * 2**20)
        assert os.listdir(tmp_path)
        process.send_signal(signal.SIGTERM)
        assert (process.communicate()[1], process.wait()) == (b"", 128 + signal.SIGTERM)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, on_terminal):
    monkeypatch.setattr(terminal, "_PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    monkeypatch.setenv("TERM", "xterm")
    shown = ""
    with terminal.progress("Reading") as count:
        for _ in range(500 if on_terminal else 5):
            count(1)
            time.sleep(0.02)
            if "rows" in (shown := shown + capsys.readouterr().err):
                break
    assert ("Reading: " in shown) == on_terminal


def test_a_file_that_cannot_be_replaced_leaves_all_as_they_were(command, penguins, monkeypatch):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("old")
    replace = Path.replace

    def locked(path, target):
        if "b.csv" in (path.name, target.name):
            raise PermissionError(13, "Permission denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", locked)
    line = "estimate --value body_mass_g --label species --output a.csv --membership b.csv"
    assert "b.csv could not be replaced" in command.refusal(line, penguins)
    assert {p.name: p.read_text() for p in Path().iterdir()} == {"a.csv": "old", "b.csv": "old"}


def test_compiling_is_announced_once_and_only_by_the_command(capsys, monkeypatch):
    real = unmix.from_counts

    def with_new_loops(*args, **options):
        for loop in (lambda: 1, lambda: 2):
            numba.njit(loop)()
        return real(*args, **options)

    words = ["counts", "7/10", "--sensitivity", "1", "--specificity", "1", "--json"]
    assert run(words) == 0
    quiet = capsys.readouterr().out
    monkeypatch.delenv("UNMIX_ALWAYS_COMPILE")
    assert run(words) == 0
    assert capsys.readouterr() == (quiet, "")
    monkeypatch.setattr(unmix, "from_counts", with_new_loops)
    assert run(words) == 0
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == (quiet, 1)
    assert "compiling" in err
    with_new_loops(7, 10)
    assert capsys.readouterr() == ("", "")
