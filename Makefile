PYTHON ?= python3
PYTEST_ARGS ?=
QUICK ?= tests/bot/conversation tests/bot/features/test_commands.py tests/bot/features/test_control.py \
	tests/memory/test_audience.py tests/memory/lifecycle/test_erasure.py

BIN := .venv/bin
UV := .tools/bin/uv
INSTALL := $(UV) pip install --python $(BIN)/python --constraints constraints.txt --editable .

.PHONY: run setup doctor quick test constraints translations

run: .venv/.runtime-installed
	@PYTHONDONTWRITEBYTECODE= exec $(BIN)/confidant

setup doctor: .venv/.runtime-installed
	@PYTHONDONTWRITEBYTECODE= exec $(BIN)/confidant $@

# For the edit loop, so keep it under a minute on two cores: SQLite only, and no test that starts a process.
quick: .venv/.dev-installed
	$(BIN)/pytest -q -n auto -k 'not postgres and not redis' $(QUICK) $(PYTEST_ARGS)

test: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

# Pins that still fit are kept. For newer ones: make constraints UV_ARGS=--upgrade
constraints: | $(UV)
	$(UV) pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(UV_ARGS)

# Brings the catalogs in line with the source. A new or changed message is then empty or fuzzy in each.
translations: .venv/.runtime-installed
	$(BIN)/pybabel -q extract --no-default-keywords -k tr -k N_ -k plural:1,2 --add-location file \
		--project Confidant -o .venv/messages.pot bot adapters
	for file in bot/text/locales/*.po; do \
		$(BIN)/pybabel -q update -i .venv/messages.pot -o $$file -l $$(basename $$file .po) \
			--no-wrap --ignore-obsolete --ignore-pot-creation-date || exit 1; \
	done

# The stamps live in .venv, so a new .venv is always filled, whoever made it.
# Compiling every installed file would be half the wait for the first answer. The first start compiles those it uses.
.venv/.runtime-installed: pyproject.toml constraints.txt | $(UV) $(BIN)/python
	$(INSTALL) --no-compile-bytecode
	@touch $@

.venv/.dev-installed: pyproject.toml constraints.txt | $(UV) $(BIN)/python
	$(INSTALL) --group dev
	@touch $@ .venv/.runtime-installed

# --clear drops the stamps of a .venv whose Python is gone.
$(BIN)/python: | $(UV)
	$(PYTHON) -m venv --clear --without-pip .venv

# uv is faster than pip, and can install into a .venv that has no pip, as `uv run` makes.
$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Confidant needs Python 3.11 or later: name one, as in make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.13,<0.14'
