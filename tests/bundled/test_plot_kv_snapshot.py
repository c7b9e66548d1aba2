import json
import runpy
import sys

import pytest

from tests.support.paths import REPO


@pytest.fixture
def script():
    return runpy.run_path(str(REPO / "scripts/plot_kv_snapshot.py"))


def write(path, *rows, tail=""):
    snapshots = (
        {"t_unix": t, "total_blocks": 20, "used_blocks": n, "running": [{}], "waiting": [{}] * w}
        for t, n, w in rows
    )
    path.write_text("".join(json.dumps(snapshot) + "\n" for snapshot in snapshots) + tail)
    return path


def test_plots_each_engine_on_one_clock(script, tmp_path):
    files = [
        write(tmp_path / "a.jsonl", (100, 5, 0), (101, 20, 3)),
        write(tmp_path / "b.jsonl", (102, 10, 2)),
    ]
    pool, queues = script["plot"]({file: script["read"](file) for file in files}).axes
    assert [line.get_xydata().tolist() for line in pool.lines] == [[[0, 25], [1, 100]], [[2, 50]]]
    assert [list(line.get_ydata()) for line in queues.lines] == [[1, 1], [0, 3], [1], [2]]


def test_draws_a_folder_and_names_a_torn_line(script, tmp_path, monkeypatch, capsys):
    write(tmp_path / "a.jsonl", (100, 5, 0), tail='{"t_unix": 1')
    picture = tmp_path / "pool.png"
    monkeypatch.setattr(sys, "argv", ["plot", str(tmp_path), "-o", str(picture)])
    script["main"]()
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "a.jsonl:2: not a snapshot" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("", "no snapshots"), ("gone", "No such file")])
def test_nothing_to_plot_is_an_error(name, message, script, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["plot", str(tmp_path / name)])
    with pytest.raises(SystemExit, match="2"):
        script["main"]()
    assert message in capsys.readouterr().err
