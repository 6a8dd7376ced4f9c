import pytest

from tests.task.folders import Bench, refusal
from tests.task.importing.foreign import SHINKA, Imported, program


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    return Imported(tmp_path_factory.mktemp("shinka"), SHINKA)


@pytest.fixture(scope="module")
def bench(imported):
    return Bench(imported.folder)


def kept_with_the_result(bench):
    return b"".join(path.read_bytes() for path in bench.job.folder.rglob("*") if path.is_file())


def test_baseline_gets_the_unchanged_evaluators_score_public_metrics_and_feedback(imported, bench):
    summary = bench.summary()

    assert (imported.folder / "original/evaluate.py").read_bytes() == (imported.source / "evaluate.py").read_bytes()
    assert summary.metrics == {"combined_score": sum([0.6, 0.7, 0.8]) / 3 * 2, "highest": 0.8}
    assert summary.feedback == "Try a larger number."


@pytest.mark.parametrize(
    "body",
    [
        "return 0.5",
        "return 2",
        "import atexit, os; atexit.register(os._exit, 3); return 1",
        "import os, sys; sys.stderr.write(f'Traceback (most recent call last):\\n  a\\nE\\n{424241 + 1}'); os._exit(1)",
    ],
)
def test_private_metrics_reach_no_summary_error_log_or_output(bench, body):
    outcome = bench.outcome({"initial.py": program(body)})

    assert "424242" not in f"{outcome.summary} {outcome.error} {outcome.log_tail} {kept_with_the_result(bench)}"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 2", "Try a larger number.\nValidation failed: above 1"),
        ("return float('nan')", "combined_score is nan"),
        ("return 1 / 0", "ZeroDivisionError"),
        ("raise SystemExit('gave up')", "status 1\ngave up"),
        ("raise SystemExit(0)", "wrote no correct.json"),
    ],
)
def test_an_incorrect_program_is_a_failure_with_its_cause(bench, body, cause):
    assert cause in bench.failure({"initial.py": program(body)})


def test_the_launcher_is_read_but_neither_run_nor_copied(imported):
    task = imported.task

    assert task.objective == "Guess a number up to 1. Higher is better."
    assert [(role.model, role.base_url) for role in task.runtime.roles] == [
        ("anthropic:claude-sonnet-4-5", None),
        ("openai:tiny", "http://127.0.0.1:9/v1"),
    ]
    assert [role.api_key_env for role in task.runtime.roles] == [None, "KEY"]
    assert (task.runtime.settings, task.runtime.max_output_tokens) == ({"temperature": 0.3}, 900)
    assert (task.evaluator.timeout_seconds, task.generations, task.budget.usd) == (90, 2, 2.5)
    assert imported.report.left_over == ("evo_config.patch_types",)
    assert "azure-big" in imported.notes and "results_dir" in imported.notes
    assert not (imported.source / "was_run").exists() and not list(imported.folder.rglob("run_evo.py"))


def test_yaml_settings_and_an_evaluator_that_writes_its_own_files_work(tmp_path):
    files = {
        "initial.rs": "// EVOLVE-BLOCK-START\nfn main() {}\n// EVOLVE-BLOCK-END\n",
        "initial.py": "",
        "shinka.yaml": "evo:\n  task_sys_msg: Be short.\n  language: rust\njob:\n  time: 1:00:00\n",
        "evaluate.py": """
            import json, sys
            program, results = sys.argv[2], sys.argv[4]
            metrics = {"combined_score": -len(open(program).read()), "public": {"combined_score": 9}}
            json.dump(metrics, open(results + "/metrics.json", "w"))
            json.dump({"correct": True, "error": None}, open(results + "/correct.json", "w"))
        """,
    }
    imported = Imported(tmp_path, files)

    assert (imported.task.objective, imported.task.evaluator.timeout_seconds) == ("Be short.", 3600)
    assert Bench(imported.folder).summary().metrics == {"combined_score": -len(files["initial.rs"])}


def test_a_message_that_the_launcher_puts_into_loaded_settings_wins(tmp_path):
    launcher = """
        import textwrap
        TEXT = textwrap.dedent('''
            From the launcher.
        ''').strip()
        def main(config):
            config["evo_config"]["task_sys_msg"] = TEXT
            return EvolutionConfig(**config["evo_config"])
    """
    files = {**SHINKA, "run_evo.py": launcher, "small.yaml": "evo_config: {task_sys_msg: Old., llm_models: [gpt-5]}"}
    task = Imported(tmp_path, files).task

    assert (task.objective, task.runtime.model) == ("From the launcher.", "openai:gpt-5")


def test_evaluator_arguments_that_only_running_the_launcher_would_give_are_refused(tmp_path):
    files = {**SHINKA, "run_evo.py": "job = LocalJobConfig(extra_cmd_args={'scale': compute()})"}

    assert "computes extra_cmd_args" in refusal(Imported, tmp_path, files)


def test_a_hosted_model_does_not_inherit_a_local_models_address(tmp_path):
    launcher = "EvolutionConfig(llm_models=['local/tiny@http://127.0.0.1:9/v1', 'gpt-5'])"
    runtime = Imported(tmp_path, {**SHINKA, "run_evo.py": launcher}).task.runtime

    assert [role.base_url or runtime.base_url for role in runtime.roles] == ["http://127.0.0.1:9/v1", None]
