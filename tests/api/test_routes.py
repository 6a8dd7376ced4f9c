from concurrent.futures import ThreadPoolExecutor

import pytest

from praxist_pipeline.cohort.reporting import write_due_report
from praxist_pipeline.missions.approaches import approach_rows
from tests.api.serving import Client, api_alone
from tests.missions.team import Team, audit, parabola

GENERATIONS = "/researches/t/generations"
TRACKS = f"{GENERATIONS}/0/tracks"
MISSION = {"goal": "Climb.", "peers": 2, "credits": 30}


def serve(team):
    with api_alone(team.store) as port:
        yield team, Client(port, team.tokens["ada"]), Client(port, team.tokens["ben"])


@pytest.fixture
def on_each_database(bench_on_each_database):
    yield from serve(Team(bench_on_each_database))


@pytest.fixture
def served(bench):
    yield from serve(Team(bench))


def test_a_repeated_key_gives_the_first_answer_and_charges_nothing_more_even_when_sent_at_once(on_each_database):
    team, ada, ben = on_each_database
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: ada.post(TRACKS, MISSION, key="one"), range(8)))
        started = list(pool.map(lambda _: ada.post(GENERATIONS, key="two"), range(8)))

    assert {(reply.status, reply.text) for reply in replies} == {(201, replies[0].text)}
    assert {(reply.status, reply.json["generation"]) for reply in started} == {(201, 1)}
    assert ada.post(TRACKS, MISSION, key="one").text == replies[0].text  # though the round is closing by now
    assert ada.post(f"{GENERATIONS}/1/tracks", MISSION, key="one").status == 422
    assert ada.get("/me") == {"available": 70, "reserved": 30}
    assert ben.post(f"{GENERATIONS}/1/tracks", MISSION, key="one").json["user"] == "ben"
    assert team.states() == [("closing", ["waiting"]), ("open", ["waiting"])]


def test_a_refusal_does_not_use_up_its_key(served):
    team, ada, _ = served
    dear = MISSION | {"credits": 150}
    assert ada.post(TRACKS, dear, key="one").status == 402
    team.fund("ada", 50)
    assert ada.post(TRACKS, dear, key="one").status == 201


def test_a_round_from_its_first_track_to_its_report(served):
    team, ada, ben = served
    goal = '<b>Read /etc/hosts</b> "; drop table track; -- 目標'
    assert ada.post(TRACKS, MISSION | {"goal": goal}).json["track"] == 1
    assert ben.post(TRACKS, MISSION).json["track"] == 2
    assert ben.post(f"{TRACKS}/1/cancel").status == 403
    cancelled = ada.post(f"{TRACKS}/2/cancel")
    assert (cancelled.status, cancelled.json["state"]) == (202, "cancelled")
    assert ada.post(f"{GENERATIONS}/0/report").status == 409

    assert ben.post(GENERATIONS).status == 201
    team.run()
    assert "pending" in ada.send("GET", f"{GENERATIONS}/0/report").json["detail"]
    write_due_report(team.research, 0)

    first, second = ben.get(GENERATIONS)
    assert (first["state"], first["report"], second["state"], second["started_by"]) == (
        "committed",
        "ready",
        "open",
        "ben",
    )
    assert first["tracks"][0] == ben.get(f"{TRACKS}/1")
    assert (first["tracks"][0]["goal"], first["tracks"][0]["charged"]) == (goal, audit(team.store)["ada"])
    assert ben.get(f"{GENERATIONS}/0/report")["tracks"][0]["report"] == ben.get(f"{TRACKS}/1/report")
    assert ben.get("/researches/t")["committed_generations"] == 1
    assert ben.get("/me") == {"available": 99, "reserved": 0}


def test_an_owner_changes_roles_and_they_hold_at_once(served):
    _, ada, ben = served
    assert ada.send("PUT", "/researches/t/members/ben", {"role": "viewer"}).status == 200
    assert ben.post(TRACKS, MISSION).status == 403
    assert [(one["user"], one["role"]) for one in ben.get("/researches/t/members")] == [
        ("ada", "owner"),
        ("ben", "viewer"),
    ]

    assert ada.send("DELETE", "/researches/t/members/ben").status == 200
    assert ben.send("GET", GENERATIONS).status == 404 and ben.get("/researches") == []


def test_pages_give_every_row_once_and_no_answer_shows_a_folder_of_the_server(on_each_database):
    team, ada, _ = on_each_database

    def awkward(parameters, stage, seed):
        if parameters["x"] < 0:
            raise OSError(
                f'File "{team.task}/evaluate.py", in {team.store.home}/a b/x.py and /usr/lib/deep/os.py at 1/2'
            )
        summary = parabola(parameters, stage, seed)
        return {"metrics": summary["metrics"] | {"extra": float("nan")}, "feedback": "half \ud800 a pair \0"}

    team.evaluate = awkward
    team.add("ada", peers=4, credits=50)
    team.next("ada")
    team.run()
    write_due_report(team.research, 0)

    answers = [ada.get(path) for path in ("/researches/t", f"{GENERATIONS}/0/report", f"{TRACKS}/1/report")]
    for table in ("results", "findings", "lessons", "ledger", "generations"):
        whole, paged, following = ada.get(f"/researches/t/{table}"), [], f"/researches/t/{table}?limit=1"
        while following:
            reply = ada.send("GET", following)
            paged += reply.json
            following = reply.headers.get("Link", "")[1:].partition(">")[0]
        assert whole and paged == whole and int(reply.headers["X-Total-Count"]) == len(whole)
        answers.append(whole)
    results = ada.get("/researches/t/results?generation=0&track=1")
    assert len(results) == team.experiments()[0, 1]
    assert 'OSError: File "…/evaluate.py", in …/a b/x.py and …/os.py at 1/2' in {row["error"] for row in results}
    assert str(team.bench.folder) not in str(answers) and "/usr/lib" not in str(answers)


def test_approaches_are_paged_and_filtered_as_they_are_exported(bench):
    team = Team(bench, approaches={"enabled": True}, cohort={"experiments_per_peer": 1})
    team.add("ada", peers=2), team.add("ben", peers=2)
    team.run()
    exported = approach_rows(team.research)

    with api_alone(team.store) as port:
        ada = Client(port, team.tokens["ada"])
        assert len(exported) == 4 and ada.get("/researches/t/approaches?offset=1&limit=2") == exported[1:3]
        assert ada.get("/researches/t/approaches?track=2") == [row for row in exported if row["track"] == 2]
