"""The trusted processes that hold the tests, and the coordinator's hold on them."""
