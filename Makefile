PYTHON ?= python3
BIN := .venv/bin
AGENTS := @agentclientprotocol/claude-agent-acp@0.117.1 @agentclientprotocol/codex-acp@2.14.1 \
	opencode-ai@1.19.5 @google/gemini-cli@0.72.0
OPENCODE_2 := @opencode/cli@2.2.5
BIOME_VERSION := 2.6.12
BIOME := .tools/biome/node_modules/.bin/biome

export THREADHAND_TEST_AGENTS ?= $(CURDIR)/.tools/agents/node_modules/.bin
export THREADHAND_TEST_NPM_CACHE ?= $(CURDIR)/.tools/npm-cache

.PHONY: run test check format bench faults docs agents

run: .venv/installed
	$(BIN)/threadhand run

test: .venv/installed-dev
	$(BIN)/python -m tests.support.loopback_only $(BIN)/python -m pytest -q -n 4 $(ARGS)

check: .venv/installed-dev .tools/biome/installed-$(BIOME_VERSION)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

format: .venv/installed-dev .tools/biome/installed-$(BIOME_VERSION)
	$(BIN)/ruff format .
	$(BIOME) format --write

bench: .venv/installed-dev
	$(BIN)/python -m tests.support.loopback_only $(BIN)/python -m tests.benchmarks $(ARGS)

faults: .venv/installed-dev
	$(BIN)/python -m tests.support.loopback_only $(BIN)/python -m tests.faults $(ARGS)

docs: .venv/installed-dev
	$(BIN)/python -m tests.support.references

# The real agents that the tests run. They need Node 22.15 or later.
# OpenCode 2 has a folder of its own, since its program has the name of version 1's.
agents:
	npm install --no-audit --no-fund --cache $(THREADHAND_TEST_NPM_CACHE) --prefix .tools/agents $(AGENTS)
	npm install --no-audit --no-fund --cache $(THREADHAND_TEST_NPM_CACHE) --prefix .tools/opencode2 $(OPENCODE_2)

.tools/biome/installed-$(BIOME_VERSION):
	npm install --no-audit --no-fund --no-package-lock --prefix $(@D) @biomejs/biome@$(BIOME_VERSION)
	rm -f $(@D)/installed-*
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
