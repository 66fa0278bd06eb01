import json

import pytest

from paritywatch.mitigation import Policy
from paritywatch_cli.cohort import make_cohort
from tests.stack import run, run_in_process

ROLES = ["--label", "ill", "--sensitive", "sex", "--subject", "patient"]
AUDIT = [*ROLES, "--score", "risk"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "cohort.csv"
    make_cohort().write_csv(path)
    return path


def report(*arguments, **settings):
    done = run_in_process(*arguments, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_audit_is_the_same_locally_and_on_a_server(cohort, embedded, tmp_path):
    arguments = ["audit", cohort, *AUDIT, "--sensitive", "age", "--bins", "age=40,60"]
    local = report(*arguments, "--html", tmp_path / "report.html")
    assert [each["columns"] for each in local["attributes"]] == [["sex"], ["age"]]
    assert report(*arguments, "--server", embedded.url, api_key=embedded.key()) == local
    assert "female" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("rows", "gate", "status"),
    [
        ("1,a\n0,b\n" * 100, "unfair", 1),
        ("1,a\n0,a\n1,b\n0,b\n", "unfair", 0),
        ("1,a\n0,a\n1,b\n0,b\n", "inconclusive", 1),
        ("1,a\n0,a\n1,b\n0,b\n" * 1000, "inconclusive", 0),
    ],
    ids=["unfair", "inconclusive passes", "inconclusive fails", "fair"],
)
def test_fail_on_sets_the_exit_status(tmp_path, rows, gate, status):
    (tmp_path / "rows.csv").write_text(f"p,g\n{rows}")
    options = ["--prediction", "p", "--sensitive", "g", "--fail-on", gate]
    done = run_in_process("audit", tmp_path / "rows.csv", *options)
    assert (done.returncode, done.stderr) == (status, "")


def test_bad_input_ends_in_one_sentence_and_status_2(cohort):
    done = run("audit", cohort, *ROLES, "--score", "missing")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: There is no column 'missing'.")


def test_users_text_is_not_read_as_markup_or_control_codes(tmp_path):
    (tmp_path / "rows.csv").write_text("p,g\n1,[/bold]\n0,\x1b[2Jx\n")
    done = run_in_process("audit", tmp_path / "rows.csv", "--prediction", "p", "--sensitive", "g")
    assert "[/bold]" in done.stdout
    assert "\x1b" not in done.stdout


def test_mitigate_writes_the_recommended_policy(cohort, tmp_path):
    done = run_in_process("mitigate", cohort, *AUDIT, "--policy", tmp_path / "policy.json")
    policy = Policy.from_json((tmp_path / "policy.json").read_text())
    assert f"Recommended: {policy.kind}\n" in done.stdout
    assert policy.decide({"risk": [0.42] * 2, "sex": ["female", "male"]}).decisions == [True, False]


def test_mitigate_does_not_head_a_model_that_it_leaves_alone_as_recommended(real_data):
    roles = "--label depressed --score score --sensitive gender --subject subject"
    done = run_in_process("mitigate", real_data / "depresjon-predictions.csv", *roles.split())
    assert done.stdout.startswith("No policy is recommended\n")


def test_a_study_prints_a_row_for_each_arm_and_saves_models_for_a_diagnosis(real_data, tmp_path):
    archive = real_data / "psykose.zip"
    (tmp_path / "spec.json").write_text(json.dumps({"seeds": [1], "training": {"epochs": 2}}))
    options = ["--preset", "psykose", "--spec", tmp_path / "spec.json", "--save", tmp_path]
    done = run_in_process("study", archive, *options)
    first_words = [line.split()[0] for line in done.stdout.splitlines() if line.strip()]
    assert "baseline mixup reweighting reject_option" in " ".join(first_words), done.stderr
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 1 + 687

    roles = ["--label", "label", "--sensitive", "gender", "--subject", "subject"]
    diagnosis = report("diagnose", archive, *roles, "--model", tmp_path / "baseline.safetensors")
    statuses = {check["code"]: check["status"] for check in diagnosis["checks"]}
    assert statuses["population"] == "found"
    assert statuses["counterfactual"] != "not_checked"


def test_datasets_and_jobs_can_be_followed_on_a_server(cohort, embedded):
    with embedded.client() as api:

        def command(*arguments):
            done = run_in_process(*arguments, server_url=embedded.url, api_key=api.key)
            assert done.returncode == 0, done.stderr
            return done.stdout

        dataset_id = command("datasets", "upload", cohort).strip()
        assert "cohort.csv" in command("datasets", "list")
        assert command("datasets", "table", dataset_id).split() == cohort.read_text().split()
        spec = {"label": "ill", "sensitive": ["sex"]}
        job = api.post("/v1/diagnoses", json={"dataset_id": dataset_id, "spec": spec}).json()
        assert "population" in command("jobs", "wait", job["id"])
        assert job["id"] in command("jobs", "list")
        assert "succeeded" in command("jobs", "cancel", job["id"])
        command("datasets", "delete", dataset_id)
        assert api.get("/v1/datasets").json()["data"] == []


def test_options_override_a_spec_file_and_leave_its_other_fields(cohort, tmp_path):
    fields = {"threshold": 0.3, "confidence": 0.9, "intersections": True, "missing_values": ["?"]}
    (tmp_path / "spec.json").write_text(json.dumps(fields))
    options = ["--threshold", "0", "--band", "0.7", "1.4", "--reference", "sex=female"]
    options += ["--sensitive", "age", "--bins", "age=40,60", "--spec", tmp_path / "spec.json"]
    spec = report("audit", cohort, *AUDIT, *options)["provenance"]["spec"]
    expected = fields | {"threshold": 0, "band": [0.7, 1.4], "bins": {"age": [40, 60]}}
    assert {name: spec[name] for name in expected} == expected
    assert spec["reference"]["sex"] == "female"


def test_a_regression_is_the_same_locally_and_on_a_server(cohort, embedded):
    roles = ["--task", "regression", "--label", "age", "--sensitive", "sex", "--score", "risk"]
    arguments = ["audit", cohort, *roles, "--prediction", "ill"]
    local = report(*arguments)
    assert report(*arguments, "--server", embedded.url, api_key=embedded.key()) == local
    error = local["attributes"][0]["groups"][0]["errors"]["root_mean_squared_error"]["value"]
    shown = run_in_process(*arguments).stdout
    assert f"{error:.1f}" in shown
    assert "TPR" not in shown


def test_a_diagnosis_prints_its_gaps_alike_here_and_on_a_server(cohort, embedded):
    options = ["--features", "age", "--features", "visits", "--top", "0.3", "--effect", "assistive"]
    arguments = ["diagnose", cohort, *AUDIT, *options]
    local = report(*arguments)
    assert report(*arguments, "--server", embedded.url, api_key=embedded.key()) == local
    gap, printed = local["gaps"][0], " ".join(run_in_process(*arguments).stdout.split())
    assert gap["rate"] == "true_positive_rate"
    assert f"(unexplained) {round(100 * gap['unexplained']['value'])}%" in printed
    assert "base rates" in printed
