PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# A folder of real documents with a MANIFEST.tsv; see docs/development.md.
CORPUS ?= ../shared/corpus
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/conda/bin:$(PATH)

.PHONY: test lint format demo refresh corpus e2e conformance clients bench jobs

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/mypy --strict generator
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix --quiet --exit-zero .
	$(BIN)/black --quiet .

demo: $(READY)
	$(BIN)/xmcpgen generate examples/rentals/config.json --out build/rentals-mcp
	$(BIN)/python examples/rentals/demo.py build/rentals-mcp

refresh: $(READY)
	REFRESH=1 $(BIN)/pytest --quiet tests/output/test_project_files.py \
		tests/repository/test_examples.py tests/repository/test_docs.py

corpus: $(READY)
	$(BIN)/python -m tests.corpus.check $(CORPUS)

.tools/conda/.ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/conda --channel conda-forge \
		gitea redis-server nodejs=24
	npm install --silent --global --prefix $(CURDIR)/.tools/conda \
		@modelcontextprotocol/inspector@2.19.0 @modelcontextprotocol/conformance@0.2.0-alpha.12
	touch $@

.tools/typescript/.ready: | .tools/conda/.ready
	npm install --silent --prefix $(CURDIR)/.tools/typescript \
		@modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/client@2.6.0
	touch $@

.tools/mcpb/.ready: | .tools/conda/.ready
	npm install --silent --prefix $(CURDIR)/.tools/mcpb @anthropic-ai/mcpb@2.1.2
	touch $@

e2e: export NODE_PATH := $(CURDIR)/.tools/typescript/node_modules
e2e: $(READY) .tools/conda/.ready .tools/typescript/.ready .tools/mcpb/.ready
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[e2e]"
	$(BIN)/pytest --quiet --capture=tee-sys tests/e2e tests/project/test_upgrade.py

conformance: $(READY) .tools/conda/.ready
	$(BIN)/pytest --quiet --capture=no tests/conformance

.tools/clients/.ready: | .tools/conda/.ready
	npm install --silent --prefix $(CURDIR)/.tools/clients \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4
	touch $@

clients: export PATH := $(CURDIR)/.tools/clients/node_modules/.bin:$(PATH)
clients: $(READY) .tools/clients/.ready
	$(BIN)/pytest --quiet tests/clients

# Each peer and each real service gets an environment of its own, since their requirements conflict.
.tools/peer/.ready: PACKAGES := fastmcp==4.2.12
.tools/prefect/.ready: PACKAGES := prefect==3.9.9
.tools/kinto/.ready: PACKAGES := 'kinto==26.5.*'
.tools/jupyter/.ready: PACKAGES := jupyter-server==2.21.3 ipykernel
.tools/chroma/.ready: PACKAGES := chromadb==1.5.9
.tools/prefect-mcp/.ready: PACKAGES := prefect-mcp==0.0.1b13
.tools/gitea-mcp/.ready: PACKAGES := gitea-mcp==0.5.1
.tools/%/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(PACKAGES)
	touch $@

bench: $(READY) .tools/peer/.ready
	$(BIN)/python -m benchmarks.run $(CORPUS) .tools/peer/bin/python $(PARTS)

.tools/meilisearch/.ready:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge meilisearch=1.5.1
	touch $@

JOB_TOOLS := peer prefect-mcp gitea-mcp conda prefect kinto jupyter chroma meilisearch
jobs: $(READY) $(JOB_TOOLS:%=.tools/%/.ready)
	$(BIN)/pytest --quiet tests/jobs
