import pytest

from tests.findings.sample_subject import Shelf, StockReconciler


@pytest.fixture
def shelf(db, settings):
    settings.RECONCILERS = ["tests.findings.sample_subject.StockReconciler"]
    StockReconciler.shelf = Shelf()
    return StockReconciler.shelf
