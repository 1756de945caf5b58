VERSION := $(shell cat .python-version)
BIN = .venv/bin
IS_RIGHT = -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2> /dev/null

.PHONY: install demo test docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	@$(BIN)/python $(IS_RIGHT) && test -x $(BIN)/pip || { \
	  for python in "$(PYTHON)" python$(VERSION) python3 "$$(uv python find --system $(VERSION) 2> /dev/null)"; do \
	    if "$$python" $(IS_RIGHT); then exec "$$python" -m venv --clear .venv; fi; \
	  done; \
	  echo "mtsweep needs Python $(VERSION), since Ray and MeCab have no build for a later one. Get it with" \
	    "'uv python install $(VERSION)', pyenv or your system's packages, or give its path as PYTHON=..." >&2; \
	  exit 1; }
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/mtsweep demo --out runs/demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

docs: install
	$(BIN)/python -m mtsweep.orchestrator.spec.reference > docs/settings.md
