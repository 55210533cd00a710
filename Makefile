PYTHON ?= python$(file < .python-version)
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: run test setup lint bench screenshots model ct-model examples results gpu-results

run: setup
	$(BIN)/chestrank serve $(ARGS)

test: setup .venv/browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --maxschedchunk 1 \
		-m "not long" $(ARGS)

setup: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml requirements.txt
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

bench: .venv/peers
	CHESTRANK_TEST_DATA=$(DATA) $(BIN)/python -m benchmarks

.venv/peers: .venv/installed
	$(BIN)/pip install --constraint requirements.txt --editable '.[bench]'
	touch $@

screenshots: setup .venv/browser
	mkdir -p build
	$(BIN)/pytest tests/browser/test_main_job.py --basetemp build/screenshots
	cp build/screenshots/test_*0/readme-*.png docs/images/

model: setup
	mkdir -p build
	$(BIN)/python -m services.xray_pool $(DATA) build/pool.npz
	$(BIN)/python -m models.xray.train build/pool.npz assets/models/chest-xray

ct-model: setup
	$(BIN)/python -m services.ct_pool $(DATA) assets/models/chest-ct

# Each run is exported to the folder that is its first argument. docs/results.md tabulates them.
RUN = $(BIN)/chestrank benchmark --home build/home --export $(1) $(addprefix --technique=,$(2))
QUICK := dwt-hu-svm dwt-hu-ann resnet18 densenet121 mobilenetv3
ENSEMBLE := resnet50 vgg16 ensemble-121
TUNED := mobilenetv3+finetune
BEMD := bemd-3dcnn-small bemd-3dcnn-small-plain
DEEP := resnet18+finetune densenet121+finetune
OZTURK := $(DATA)/xray/ozturk --task multi-class --folds 5
OZTURK_BINARY := $(DATA)/xray/ozturk --name ozturk-binary --task binary --positive COVID-19 \
	--label COVID-19 --label Normal --folds 5
CT_SLICES := $(DATA)/ct/slices/labels.csv --name ct-slices --task binary --positive covid \
	--test $(DATA)/ct/slices/external.csv

examples: setup
	$(call RUN,assets/examples/binary) $(DATA)/xray/kermany_hierarchy --task binary --name kermany \
		--map Pneumonia/Viral=Pneumonia --map Pneumonia/Bacterial=Pneumonia --positive Pneumonia \
		--explain grad-cam --explain occlusion --explained-cases 12
	$(call RUN,assets/examples/multi-class,$(QUICK) $(TUNED) $(BEMD) mobilenetv3+lungs $(ENSEMBLE)) \
		$(DATA)/xray/radiography3 --task multi-class --fold-study
	$(call RUN,assets/examples/multi-label,$(QUICK) $(TUNED)) $(DATA)/xray/nih_multilabel \
		--task multi-label
	$(call RUN,assets/examples/hierarchical) $(DATA)/xray/kermany_hierarchy --task hierarchical

results: setup
	$(call RUN,build/ozturk,$(QUICK) $(ENSEMBLE)) $(OZTURK)
	$(call RUN,build/ozturk-binary,$(QUICK) $(ENSEMBLE)) $(OZTURK_BINARY)
	$(call RUN,build/ct,$(QUICK) $(TUNED) $(ENSEMBLE)) $(CT_SLICES)
	$(BIN)/python -m benchmarks.ct_stacks $(DATA)/ct build/stacks
	$(call RUN,build/volumes,cnn3d resnet3d-18) build/stacks --task binary --positive covid \
		--split 60/20/20 --epochs 4
	$(BIN)/python -m benchmarks.results assets/examples/multi-* build/ozturk* \
		build/ct build/ct/outside build/volumes

gpu-results: setup
	$(call RUN,build/gpu/radiography3,$(DEEP)) $(DATA)/xray/radiography3 --task multi-class
	$(call RUN,build/gpu/nih,$(DEEP)) $(DATA)/xray/nih_multilabel --task multi-label
	$(call RUN,build/gpu/ozturk,$(DEEP)) $(OZTURK)
	$(call RUN,build/gpu/ozturk-binary,$(DEEP)) $(OZTURK_BINARY)
	$(call RUN,build/gpu/ct,$(DEEP)) $(CT_SLICES)
	$(BIN)/python -m benchmarks.results build/gpu/* build/gpu/ct/outside
