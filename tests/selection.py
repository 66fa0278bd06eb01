"""This plugin marks the slow tests, and decides which tests run together and in what order."""

from collections import defaultdict

import pytest

SLOW_FIXTURES = {"postgres", "redis", "real_data"}
# A fixture that runs on both databases asks for its servers only when it is set up, so these
# tests are known by their parameter.
SLOW_PARAMETERS = {"postgres", "shared"}
# These run simulations, train many networks, or start many processes or a browser.
SLOW_PATHS = (
    "tests/diagnosis/test_causes.py",
    "tests/fairness/test_coverage.py",
    "tests/mitigation/test_recommendation.py",
    "tests/readers/test_fuzzing.py",
    "tests/readers/test_limits.py",
    "tests/rendering/test_committee.py::test_the_longest_forms_print",
    "tests/rendering/test_every_page.py::test_pages_fit_a_phone",
    "tests/sequences/test_causes.py",
    "tests/sequences/test_faults.py",
    "tests/sequences/test_studies.py",
    "tests/studies/test_findings.py",
    "tests/studies/test_tuned_arms.py",
    "tests/training/test_process.py",
)

# Each xdist worker sets up session fixtures anew, so files that share a service go to one worker.
GROUP_BY_FIXTURE = {
    "stack": "service",
    "embedded": "service",
    "shared": "service",
    "calling": "outbound",
    "populated": "contract",
}


@pytest.hookimpl(tryfirst=True)  # before `-m` reads the markers
def pytest_collection_modifyitems(config, items):
    deselect_gpu_tests(config, items)
    for item in filter(is_slow, items):
        item.add_marker(pytest.mark.slow)
    groups = group_tests(items)
    for name, group in groups.items():
        for item in group:
            item.add_marker(pytest.mark.xdist_group(name))
    # Long groups go first, so that the short ones fill the time until the workers end together.
    longest_first = sorted(groups.values(), key=length_rank, reverse=True)
    items[:] = [item for group in longest_first for item in group]


def deselect_gpu_tests(config, items):
    """Leave out GPU tests where there is none. A skip would fail CI, which has no GPU."""
    cuda = [item for item in items if item.get_closest_marker("cuda")]
    if cuda:
        import torch

        if not torch.cuda.is_available():
            items[:] = [item for item in items if item not in cuda]
            config.hook.pytest_deselected(items=cuda)


def is_slow(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return (
        item.nodeid.startswith(SLOW_PATHS)
        or not SLOW_FIXTURES.isdisjoint(item.fixturenames)
        or any(isinstance(value, str) and value in SLOW_PARAMETERS for value in parameters)
    )


def group_tests(items):
    """Return the tests by group. A group is one file, or all files that share a service."""
    group_by_file = {
        item.path: GROUP_BY_FIXTURE[fixture]
        for item in items
        for fixture in item.fixturenames
        if fixture in GROUP_BY_FIXTURE
    }
    groups = defaultdict(list)
    for item in items:
        own_name = f"{item.path.parent.name}.{item.path.stem}"
        groups[group_by_file.get(item.path, own_name)].append(item)
    return groups


def length_rank(group):
    """Rank a group by its number of files, and then by the share of its tests that are slow."""
    slow = [item for item in group if item.get_closest_marker("slow")]
    return len({item.path for item in group}), len(slow) / len(group)
