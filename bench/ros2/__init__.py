"""Robots on DDS, and the tests that drive them."""
