PYTHON ?= python3
SCENARIO ?= block-end
CALLS ?= verify
SEED ?= 1
BIN := .venv/bin
PINS ?= infra/holdover_cdk/asset/requirements.txt

.PHONY: install rehearse test scenarios crashes breakages terraform benchmarks picture lint pins

install: .venv/installed

.venv/installed: pyproject.toml uv.lock
	@echo Installing into .venv. The first time takes a minute or two.
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv sync --quiet --compile-bytecode --locked --all-extras --python $(BIN)/python
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

rehearse: install
	$(BIN)/holdover rehearse $(SCENARIO)

test: install node_modules/.package-lock.json
	$(BIN)/pytest -m "not thorough" --numprocesses 2 --dist loadgroup

# Also compares the functions' AWS calls with tests/infra/calls.json; CALLS=rewrite updates it.
# SEED decides which of AWS's reads lag, and which calls it throttles.
scenarios: install node_modules/.package-lock.json
	HOLDOVER_SEED=$(SEED) $(BIN)/pytest -p tests.infra.recorder --calls=$(CALLS) --numprocesses 2 \
		tests/scenarios tests/workflows/react tests/workflows/drain tests/faults tests/cli/test_doctor.py
	$(BIN)/pytest tests/rules -m thorough --numprocesses 2

crashes: install
	$(BIN)/pytest tests/scenarios/every_crash.py --numprocesses 2 --dist load -rP

breakages: install
	$(BIN)/python -m tests.rules.breakages

# The first time, this downloads OpenTofu and the AWS provider: 350 MB, and 1.4 GB unpacked.
terraform: install
	$(BIN)/pytest tests/infra/terraform_route.py -rP

benchmarks: install node_modules/.package-lock.json
	$(BIN)/python -m benchmarks

picture: install
	$(BIN)/python docs/picture.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run after uv.lock changes. These are the libraries that go into the Lambda asset.
pins: install
	$(BIN)/uv export --quiet --frozen --no-dev --no-emit-project --no-annotate --no-header \
		--prune rich --prune typer --prune tree-sitter --prune tree-sitter-hcl \
		--output-file $(PINS)
