"""Runs the Python examples of the manual. Those of docs/cluster.md run in test_spark.py."""

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_a_page(run_examples, page):
    run_examples(page)
