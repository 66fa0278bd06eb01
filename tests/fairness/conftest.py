import polars as pl
import pytest


@pytest.fixture(scope="session")
def compas(real_data):
    return pl.read_csv(real_data / "compas.csv")


@pytest.fixture(scope="session")
def adult(real_data):
    return pl.read_csv(real_data / "adult-predictions.csv")


@pytest.fixture(scope="session")
def depresjon(real_data):
    return pl.read_csv(real_data / "depresjon-predictions.csv")
