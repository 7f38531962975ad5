PYTHON ?= python3
BIN := .venv/bin
OVERLAYS := .venv/lowest/.ready .venv/hub-1/.ready
INSTALL := -m pip install --quiet
SITE := import sysconfig; print(sysconfig.get_path("purelib"))
TOO_OLD := voxgauge needs Python 3.11 or later, not %d.%d. Name one, as in: make PYTHON=python3.12

.PHONY: setup demo test lint pytest

setup: .venv/.ready

demo: .venv/.installed
	$(BIN)/voxgauge demo

test: lint pytest

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# A process a core. A file stays in one process, so that its models load once.
pytest: .venv/.ready $(OVERLAYS)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=loadfile

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "$(TOO_OLD)" % sys.version_info[:2])'
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) torch==2.13.0
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/.ready: .venv/.installed
	$(BIN)/python $(INSTALL) --editable ".[dev]"
	$(BIN)/python $(INSTALL) --no-deps "openai-whisper>=20250625"
	touch $@

# Older libraries, from tests/NAME-versions.txt, over everything else in .venv.
$(OVERLAYS): .venv/%/.ready: tests/%-versions.txt .venv/.ready
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python -c '$(SITE)' > "$$($(@D)/bin/python -c '$(SITE)')/shared.pth"
	$(@D)/bin/python $(INSTALL) --no-compile --no-warn-conflicts --requirement $<
	touch $@
