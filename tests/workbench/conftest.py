import pytest

from tests.workbench.bench import launched


@pytest.fixture(scope="session")
def browser():
    with launched() as browser:
        yield browser
