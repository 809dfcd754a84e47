# Every target sets up what it needs in .venv, from python3 alone.
DATA ?= ../shared/data
BIN := .venv/bin
IN_BROWSER := tests/test_playground.py tests/test_textbox.py

.PHONY: demo test test-browser test-bounds test-export test-hosts test-install bench weights reader

demo: .venv/with-demo
	$(BIN)/cubbylm demo

test: .venv/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest $(addprefix --ignore=,$(IN_BROWSER))

test-browser: .venv/with-dev
	$(BIN)/pytest $(IN_BROWSER)

test-bounds: .venv/with-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(addprefix --ignore=,$(IN_BROWSER))

test-export: .venv/with-dev
	$(BIN)/pytest -m export
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -m export tests/test_export_calls.py

test-hosts: export CMAKE_ARGS = -DLLAVA_BUILD=OFF -DCMAKE_PROJECT_INCLUDE=$(CURDIR)/scripts/llama_cpp.cmake
test-hosts: .venv/with-hosts
	$(BIN)/pytest --confcutdir tests/hosts tests/hosts

test-install:
	scripts/check_install.sh

bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(DATA)

weights: .venv/with-dev
	$(BIN)/python scripts/fit_default_weights.py $(DATA)/*/train.jsonl.gz

reader: .venv/with-dev
	$(BIN)/python -m cubbylm.recall.teaching.building $(DATA)

$(BIN)/pip:
	python3 -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
