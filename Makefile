# Every target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: build demo test lint sanitize man clean

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip "setuptools>=77" "Cython>=3.1"
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

.venv/installed-tools: .venv/installed
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[test,lint]"
	touch $@

build: .venv/installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BIN)/python -m compileall -q microarray

demo: build
	$(BIN)/microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz \
		--known data/JASPAR2024_CORE_fungi.meme --gene-annotation data/spellman800_symbols.tsv -o demo --force

test: .venv/installed-tools build
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-tools build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $$(find microarray -name '*.pyx' -o -name '*.pxd')
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --concise --mypy-config-file pyproject.toml \
		--allowlist .ci/stubtest-allowlist --ignore-unused-allowlist \
		$$(find microarray -name '*.pyi' ! -name __init__.pyi | sed 's/\.pyi$$//; s,/,.,g')
	$(BIN)/lint-imports
	$(BIN)/python man/generate.py --check
	mandoc -T lint man/*.[135]

# The tests again, on a copy that is built with bounds checks, AddressSanitizer and UBSan (Linux and GCC).
sanitize: .venv/installed-tools
	mkdir -p build/sanitize
	git ls-files | tar -cf - -T - | tar -xf - -C build/sanitize
	cd build/sanitize && export MICROARRAY_SANITIZE=1 && $(CURDIR)/$(BIN)/python setup.py --quiet build_ext --inplace
	cd build/sanitize && PYTHONPATH=$$PWD PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		MICROARRAY_DATA=$${MICROARRAY_DATA:-$(CURDIR)/../shared/data} $(CURDIR)/$(BIN)/pytest -q -n 2 --capture=sys $(TESTS)

man: build
	$(BIN)/python man/generate.py

clean:
	rm -rf build dist demo .venv *.egg-info
	find microarray -name '*.so' -delete
