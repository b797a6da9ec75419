PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TREEBANKS := en_ewt en_pud en_atis zh_gsdsimp pt_bosque sk_snk ko_gsd af_afribooms vi_vtb \
	it_markit ta_ttb th_tud de_gsd he_iahltwiki
TAUGHT := en_ewt en_pud en_atis zh_gsdsimp
TEXTS ?= texts
LABELLED ?= build/labelled
COMMA := ,

# The virtual environment keeps the interpreter that created it, so that one is checked if it exists.
INTERPRETER := $(firstword $(wildcard $(BIN)/python) $(PYTHON))
REQUIRED_VERSION := $(shell cat .python-version)
VERSION_CHECK := import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(REQUIRED_VERSION))))
ifneq ($(shell $(INTERPRETER) -c '$(VERSION_CHECK)' 2> /dev/null && echo supported),supported)
$(error hmm-tagger needs Python $(REQUIRED_VERSION) or later, and $(INTERPRETER) is not: $(if \
	$(wildcard $(BIN)/python),delete $(VENV) and )run make PYTHON=python$(REQUIRED_VERSION))
endif

.PHONY: labelled run test lint bench models

run: $(VENV)/installed
	$(BIN)/tagger tag --text "Time flies like an arrow. We can't book the flight."
	$(BIN)/tagger tag -m zh --text "我们都喜欢这本书。"

test: $(VENV)/with-dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# ARGS names some of the benchmarks. docs/benchmarks.md says which data and peers they need.
bench: $(VENV)/with-bench
	test -n "$$TAGGER_CORPORA" || $(BIN)/tagger corpora get $(TREEBANKS) > /dev/null
	$(BIN)/python -m benchmarks $(ARGS)

# LABELLED is a directory with en/ and zh/, as `make labelled` writes it from the text in TEXTS.
models: $(VENV)/with-models
	test -n "$$TAGGER_CORPORA" || $(BIN)/tagger corpora get $(TAUGHT) > /dev/null
	$(BIN)/python -m recipes.models "$(LABELLED)"

labelled: $(VENV)/with-teacher
	test -n "$$TAGGER_CORPORA" || $(BIN)/tagger corpora get $(TAUGHT) > /dev/null
	$(BIN)/python -m recipes.label en "$(TEXTS)/en" "$(LABELLED)"
	$(BIN)/python -m recipes.label zh "$(TEXTS)/zh" "$(LABELLED)"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The package, with one of its extras.
$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
