PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test tools test-system lint format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[deepspeed,encoders,postgres,dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/rumorray demo

test: $(INSTALLED)
	$(BIN)/pytest

tools: .tools

.tools:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge \
	  seaweedfs etcd kubernetes-server kubernetes-client

test-system: $(INSTALLED)
	$(BIN)/pytest -m system

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
