from tests.support.trees import LOG_STEP, PORT, PORT_AGAIN, PROBE


def cells(result):
    return {
        p["name"]: [cell["state"] for cell in p["cells"].values()] for p in result.json["patches"]
    }


def test_every_kind_of_cell(project, vpq, releases):
    needed = 'Applies-If: vllm/envs.py "PORT = 9001"\n' + PROBE
    project.set_series(step=LOG_STEP, port=PORT, again=PORT_AGAIN, probe=needed)
    result = vpq("matrix", "--json")
    assert cells(result) == {
        "step.patch": ["exact", "drifted", "drifted", "drifted"],
        "port.patch": ["exact", "exact", "merged", "conflict"],
        "again.patch": ["exact", "exact", "exact", "blocked"],
        "probe.patch": ["exact", "exact", "exact", "not-needed"],
    }
    port = result.json["patches"][1]
    assert (port["absorbed_in"], port["broke_in"]) == ("1.2.0", "1.3.0")
    releases.sent = 0
    assert vpq("matrix", "--json", "--offline").json == result.json and releases.sent == 0


def test_versions_ranges_and_check(project, vpq, releases):
    project.set_series(port=PORT)
    assert vpq("matrix", "latest", ">1.0,<1.2", "--json").json["versions"] == ["1.1.0", "1.3.0"]
    vpq("matrix", "<1.3", "--check")
    assert "port.patch" in vpq("matrix", "--check", code=1).err
    for wrong in (">=9", "newest", "1.1.5"):
        vpq("matrix", wrong, code=2)


def test_the_table_fits_the_terminal(project, vpq, releases):
    project.set_series(**{"port": PORT, "a|b<i>": PROBE})
    assert vpq("matrix", env={"COLUMNS": 100}).out.splitlines()[1].split() == [
        "port",
        "exact",
        "exact",
        "merged",
        "conflict",
    ]
    table = vpq("matrix", env={"COLUMNS": 24}).out.split("\n\n")
    assert all(len(line) <= 24 for block in table[:2] for line in block.splitlines())
    assert "X conflict" in table[2]
    assert "| a\\|b\\<i\\>.patch | exact |" in vpq("matrix", "--markdown").out


def test_a_failing_server_gives_no_cells(project, vpq, releases):
    project.set_series(port=PORT)
    releases.fault = lambda number: 503 if number > 5 else None
    assert vpq("matrix", code=2).out == ""
    releases.fault = lambda number: "corrupt" if number % 5 == 0 else None
    assert cells(vpq("matrix", "--json")) == {
        "port.patch": ["exact", "exact", "merged", "conflict"]
    }
