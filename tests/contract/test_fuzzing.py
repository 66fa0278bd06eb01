import subprocess
import sys
from pathlib import Path

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def settings(ids):
    """Real ids in paths and bodies, so that requests get past the first lookup."""
    operations = "".join(
        f'[[operations]]\ninclude-path-regex = "^/v1/{collection}/"\nexclude-method = "DELETE"\n'
        f'parameters = {{ "path.id" = "{resource_id}" }}\n'
        for collection, resource_id in ids.items()
    )
    return f'[parameters]\n"query.wait" = 0\n"body.dataset_id" = "{ids["datasets"]}"\n{operations}'


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(full, tmp_path):
    # With no allow-list and no worker, no generated URL is ever called.
    stack = full.stack
    for process in stack.processes:
        process.kill()
        process.wait()
    del stack.settings["outbound_allow"]
    stack.serve()
    (tmp_path / "schemathesis.toml").write_text(settings(full.ids))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{stack.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {full.api.key}", "--checks", ",".join(CHECKS)),
        *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"),
        *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
