"""What to do about a tool or data that a test cannot find."""

import os

import pytest


def lacking(message):
    (pytest.fail if "CI" in os.environ else pytest.skip)(message)
