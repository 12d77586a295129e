PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
LAYERS := simulator verifier agent analysis tui

STORY := John, Mary and Alice entered the kitchen. John put the chocolate in the drawer. \
John exited the kitchen. Mary moved the chocolate to the table. Mary exited the kitchen. \
Alice moved the chocolate to the cupboard. Where does Mary think Alice thinks the chocolate is?

.PHONY: run install install-gpu test lint

run: install
	@if [ -t 0 ] && [ -t 1 ]; then $(BIN)/doxa; else $(BIN)/doxa ask "$(STORY)"; fi

install: .venv/installed

# vLLM chooses its own torch, so a build that is there already must not stand in for it.
install-gpu:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -e ".[vllm]"
	$(MAKE) install

# Each worker loads its own models, so more than two would cost more memory than they save time.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=.venv/types $(BIN)/mypy -p doxa

# Type checkers cannot follow the package-dir mapping, so they get a folder of links.
.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Doxa needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip show -q vllm 2>/dev/null || $(BIN)/pip install $(TORCH)
	$(BIN)/pip install -e ".[dev]"
	mkdir -p .venv/types/doxa
	$(foreach layer,$(LAYERS),ln -sfn ../../../$(layer) .venv/types/doxa/$(layer);)
	touch $@
