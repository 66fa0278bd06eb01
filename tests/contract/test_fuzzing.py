import subprocess
import sys
from pathlib import Path

from tests.stack import Api

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def settings(ids):
    """Put real ids in paths and bodies, so that requests get past the first lookup."""
    operations = "".join(
        f'[[operations]]\ninclude-path-regex = "^/v1/{collection}/"\nexclude-method = "DELETE"\n'
        f'parameters = {{ "path.id" = "{resource_id}" }}\n'
        for collection, resource_id in ids.items()
    )
    return f'[parameters]\n"query.wait" = 0\n"body.dataset_id" = "{ids["datasets"]}"\n{operations}'


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(
    populated, restored, tmp_path
):
    url, key = restored.url, populated.api.key
    with Api(url, key) as api:  # replies of 401 and 404 alone would also conform
        api.get(f"/v1/datasets/{populated.ids['datasets']}/table").raise_for_status()
    (tmp_path / "schemathesis.toml").write_text(settings(populated.ids))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"),
        *("--header", f"Authorization: Bearer {key}", "--checks", ",".join(CHECKS)),
        *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"),
        *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
