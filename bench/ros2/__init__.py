"""An ir-sim robot on DDS, and the tests that drive it."""
