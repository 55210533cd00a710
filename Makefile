PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: run test setup lint screenshots model examples

run: setup
	$(BIN)/chestrank serve $(ARGS)

test: setup .venv/browser
	$(BIN)/pytest $(ARGS)

setup: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint requirements.txt --editable '.[dev]'
	touch $@

# The browser tests use the system's Chromium. Without one, Playwright fetches its own.
.venv/browser: .venv/installed
	test -n "$$CHROMIUM" || command -v chromium || command -v chromium-browser \
		|| command -v google-chrome || $(BIN)/playwright install chromium \
		|| { apt-get update && apt-get install --yes chromium; }
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy .
	$(BIN)/lint-imports

screenshots: setup .venv/browser
	$(BIN)/pytest tests/browser/test_main_job.py --basetemp build/screenshots
	cp build/screenshots/test_*0/readme-*.png docs/images/

model: setup
	mkdir -p build
	$(BIN)/python -m services.xray_pool $(DATA) build/pool.npz
	$(BIN)/python -m models.xray.train build/pool.npz assets/models/chest-xray

BENCHMARK = $(BIN)/chestrank benchmark --home build/home --export assets/examples/$(1) $(DATA)/xray/$(2)

examples: setup
	$(call BENCHMARK,1-radiography3,radiography3) --task multi-class
	$(call BENCHMARK,2-ozturk,ozturk) --task binary --label Pneumonia --label Normal --positive Pneumonia
	$(call BENCHMARK,3-nih,nih_multilabel) --task multi-label
	$(call BENCHMARK,4-kermany,kermany_hierarchy) --task hierarchical
