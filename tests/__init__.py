"""Hearth's tests: c/ and python/ run in `make test`, reference/ in `make test-reference`."""
