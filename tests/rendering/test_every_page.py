import json
import re
import shutil
import subprocess
import sys
from html import escape

import pytest

from paritywatch.rendering import render
from tests.rendering.conftest import MARKUP
from tests.rendering.reading import body, having, page, text

KINDS = ["audit", "regression", "mitigation", "study", "diagnosis", "deployment"]

# Run in a page around the reports, since a report's own policy allows no script.
MEASURE = """<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll("iframe")].map(frame => {
    const root = frame.contentDocument.documentElement;
    const all = selector => [...root.querySelectorAll(selector)];
    all("details").forEach(fold => fold.open = true);
    const widths = selector => all(selector).map(each => each.getBoundingClientRect().width);
    return [frame.name, {
      overflow: root.scrollWidth - root.clientWidth,
      drawing: Math.min(...widths(".strip, .area")),
      cell: Math.min(1000, ...widths(".forest :is(.name, .judged, .verdict)")),
    }];
  })));
</script>"""


@pytest.fixture(params=KINDS)
def report(request, awkward_reports):
    return awkward_reports[request.param]


def test_users_text_stays_text(report):
    shown = page(report)
    assert MARKUP in text(shown.find("body"))
    assert not [each for each in shown.iter() if each.tag == "q" or "id" in each.attrib]
    assert "&amp;amp;" not in text(shown)


def test_no_backtick_of_ours_shows(report):
    assert "`" not in body(report)


def test_a_page_runs_and_fetches_nothing(report):
    shown = page(report)
    attributes = {(name, value) for each in shown.iter() for name, value in each.items()}
    assert {value for name, value in attributes if name in ("href", "src")} == {"data:,"}
    assert not [name for name, _ in attributes if name.startswith("on")]
    assert not re.search(r"<script|url\(|@import", render(report))


def test_no_python_value_shows_through(report):
    assert not re.search(
        r"\b(None|nan|inf)\b|(True|False)(?! (positive|cases|alarms))", body(report)
    )
    assert not re.search(r'="[^"]*\b(None|nan|inf)\b', render(report))


def test_a_stored_report_gives_the_same_page(report):
    assert render(type(report).model_validate_json(report.model_dump_json())) == render(report)


def test_every_plot_is_described_for_a_screen_reader(awkward_reports):
    plots = [plot for each in awkward_reports.values() for plot in having(page(each), "area")]
    assert plots
    assert all(plot.get("role") == "img" and plot.get("aria-label") for plot in plots)


def test_an_audits_page_does_not_load_scikit_learn():
    code = "import sys, paritywatch.rendering; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_pages_fit_a_phone_and_a_desktop_in_a_browser(awkward_reports, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("chromium is not installed")
    frames = [
        f'<iframe name="{kind} {width}" width="{width}" srcdoc="{escape(render(report))}"></iframe>'
        for kind, report in awkward_reports.items()
        for width in (360, 1100)
    ]
    (tmp_path / "all.html").write_text(f"<meta charset=utf-8>{MEASURE}{''.join(frames)}", "utf-8")
    # Chromium's sandbox refuses to start as root, which containers usually are.
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *flags, f"--user-data-dir={tmp_path}", (tmp_path / "all.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=180, encoding="utf-8")
    measured = json.loads(re.search("<pre>(.*?)</pre>", dom.stdout)[1])
    assert len(measured) == len(frames)
    for name, pixels in measured.items():
        assert pixels["overflow"] <= 0, name
        assert pixels["drawing"] >= 120, name
        assert pixels["cell"] >= 80, name
