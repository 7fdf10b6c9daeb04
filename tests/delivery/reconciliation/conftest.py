import pytest

from tests.helpers.sample_subject import Shelf, StockReconciler


@pytest.fixture
def shelf(db, settings):
    settings.RECONCILERS = ["tests.helpers.sample_subject.StockReconciler"]
    StockReconciler.shelf = Shelf()
    return StockReconciler.shelf
