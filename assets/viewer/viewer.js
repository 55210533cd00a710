// The scan viewer. It fetches pixels once and draws them here, so nothing waits on the server.

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, float32: Float32Array };
// For each plane, the array axes that run across and down the screen. The head is shown on top.
const PLANES = [
  { across: 2, down: 1, flipped: false },
  { across: 2, down: 0, flipped: true },
  { across: 1, down: 0, flipped: true },
];
const BYTES_PER_REQUEST = 8e6;
const GREYS = Uint32Array.from({ length: 256 }, (_, level) => 0xff000000 | (level * 0x010101));

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const strides = (shape) => [shape[1] * shape[2], shape[2], 1];

async function fetched(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error("Could not load. Reload the page.");
  return response;
}

// Fills `canvas` with every `step`th pixel of `box` in one plane of a z-y-x grid, through `colours`.
function paint(canvas, { values, shape }, axis, slice, box, step, black, width, colours) {
  const { across, down, flipped } = PLANES[axis];
  const stride = strides(shape);
  const [columns, rows] = [Math.ceil(box.width / step), Math.ceil(box.height / step)];
  if (canvas.image?.width !== columns || canvas.image?.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows, image: new ImageData(columns, rows) });
  }
  const out = new Uint32Array(canvas.image.data.buffer);
  const [gain, hop] = [255 / width, step * stride[across]];
  for (let row = 0, to = 0; row < rows; row++) {
    const y = box.y + row * step;
    let from = slice * stride[axis] + (flipped ? shape[down] - 1 - y : y) * stride[down] + box.x * stride[across];
    for (let column = 0; column < columns; column++, from += hop) {
      const level = (values[from] - black) * gain + 0.5;
      out[to++] = colours[level > 255 ? 255 : level > 0 ? level | 0 : 0];
    }
  }
  canvas.getContext("2d").putImageData(canvas.image, 0, 0);
  return canvas;
}

class Viewer {
  constructor(root, data) {
    this.find = (selector) => root.querySelector(selector);
    this.controls = Object.fromEntries([...root.querySelectorAll("[name]")].map((c) => [c.name, c]));
    this.canvas = this.find(".stage canvas");
    this.layers = [new OffscreenCanvas(1, 1), new OffscreenCanvas(1, 1)];
    this.data = data;
    this.scan = { shape: data.shape, values: new ARRAYS[data.dtype](data.shape.reduce((a, b) => a * b)) };
    this.loaded = new Uint8Array(data.shape[0]);
    this.isVolume = data.shape[0] > 1;
    this.point = data.shape.map((side) => side >> 1);
    this.axis = 0;
    this.overlay = new Overlay(this.controls, (text) => this.show({ heat: text }), () => this.redraw());
    this.curve = new Curve(this.find(".curve"), data.shape[0], (slice) => this.goTo(slice));
    this.buildControls();
    this.listen();
    this.reset();
    this.canvas.focus({ preventScroll: true });
    this.load().catch((error) => this.show({ status: error.message }));
  }

  buildControls() {
    const { data, controls, isVolume } = this;
    controls.preset.append(...data.windows.map((each, index) => new Option(each.name, index)));
    controls.preset.append(Object.assign(new Option("Custom", "custom"), { hidden: true }));
    controls.opacity.value = data.opacity;
    controls.threshold.value = data.threshold;
    controls.modes.hidden = !data.hasModes;
    controls.slice.hidden = !isVolume;
    // Without spacing and orientation, another plane would be drawn to an invented shape.
    this.find(".planes").hidden = !isVolume || [...data.spacing, ...data.letters].includes(null);
    const wheel = isVolume ? "Wheel or ↑↓ to scroll · click to aim the other planes · Ctrl+wheel" : "Wheel";
    this.find(".hint").textContent =
      `Drag to window · ${wheel} to zoom · right-drag or Shift+drag to pan · 1–9 windows · G heat map`;
  }

  async load() {
    const [slices, size] = [this.scan.shape[0], strides(this.scan.shape)[0]];
    const run = Math.ceil(BYTES_PER_REQUEST / (size * this.scan.values.BYTES_PER_ELEMENT));
    const middle = this.point[0];
    const starts = Array.from({ length: Math.ceil(slices / run) }, (_, index) => index * run);
    starts.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle));
    const ranges = [[middle, middle + 1], ...(this.isVolume ? starts.map((at) => [at, at + run]) : [])];
    for (const [index, [start, stop]] of ranges.entries()) {
      this.show({ status: `Loading ${Math.round((100 * index) / ranges.length)}%` });
      const bytes = await (await fetched(`${this.data.url}/slices/${start}-${stop}`)).arrayBuffer();
      if (!this.canvas.isConnected) return;
      this.scan.values.set(new ARRAYS[this.data.dtype](bytes), start * size);
      this.loaded.fill(1, start, stop);
      this.redraw();
    }
    this.show({ status: "" });
  }

  goTo(slice) {
    if (this.axis) Object.assign(this, { axis: 0, zoom: 1, pan: [0, 0] });
    this.point[0] = slice;
    this.canvas.focus({ preventScroll: true });
    this.redraw();
  }

  toggleModes() {
    const [panel, { columns, rows, dx, dy }] = [this.find(".modes"), this.frame()];
    panel.hidden = !panel.hidden;
    this.controls.modes.ariaPressed = !panel.hidden;
    panel.style.setProperty("--aspect", (columns * dx) / (rows * dy));
    for (const [index, picture] of panel.querySelectorAll("img").entries()) {
      picture.src ||= `${this.data.url}/modes/${index + 1}.png`;
    }
  }

  choosePreset(index) {
    if (!this.data.windows[index]) return;
    this.controls.preset.value = index;
    this.window = { ...this.data.windows[index] };
  }

  reset() {
    Object.assign(this, { zoom: 1, pan: [0, 0] });
    this.choosePreset(0);
  }

  scroll(slices) {
    this.point[this.axis] = clamp(this.point[this.axis] + slices, 0, this.scan.shape[this.axis] - 1);
  }

  zoomAt([x, y], factor) {
    const zoom = clamp(this.zoom * factor, 0.5, 40);
    const fromCentre = [x - this.canvas.width / 2, y - this.canvas.height / 2];
    this.pan = this.pan.map((pan, i) => fromCentre[i] + ((pan - fromCentre[i]) * zoom) / this.zoom);
    this.zoom = zoom;
  }

  jumpToStrongest() {
    const { shape, peak } = this.overlay.heat;
    const index = strides(shape).map((stride, axis) => Math.floor(peak / stride) % shape[axis]);
    this.point = index.map((i, axis) => Math.floor(((i + 0.5) * this.scan.shape[axis]) / shape[axis]));
  }

  // Where the whole plane lies on the canvas, in its true proportions.
  frame() {
    const { across, down } = PLANES[this.axis];
    const [columns, rows] = [this.scan.shape[across], this.scan.shape[down]];
    const aspect = this.data.spacing[down] / this.data.spacing[across] || 1;
    const { width, height } = this.canvas;
    const dx = this.zoom * Math.min(width / columns, height / (rows * aspect));
    const dy = dx * aspect;
    const [x, y] = [(width - columns * dx) / 2 + this.pan[0], (height - rows * dy) / 2 + this.pan[1]];
    return { columns, rows, dx, dy, x, y };
  }

  pointUnder([screenX, screenY]) {
    const { across, down, flipped } = PLANES[this.axis];
    const { columns, rows, dx, dy, x, y } = this.frame();
    const [column, row] = [Math.floor((screenX - x) / dx), Math.floor((screenY - y) / dy)];
    if (column < 0 || column >= columns || row < 0 || row >= rows) return null;
    return Object.assign([...this.point], { [across]: column, [down]: flipped ? rows - 1 - row : row });
  }

  listen() {
    const { canvas, controls } = this;
    const on = (target, type, act) =>
      target.addEventListener(type, (event) => (act(event), this.redraw()), { passive: false });
    const at = (event) => [event.offsetX * devicePixelRatio, event.offsetY * devicePixelRatio];
    const centre = () => [canvas.width / 2, canvas.height / 2];
    on(controls.preset, "change", () => this.choosePreset(controls.preset.value));
    on(controls.slice, "input", () => (this.point[this.axis] = controls.slice.valueAsNumber));
    on(controls.reset, "click", () => this.reset());
    on(controls.strongest, "click", () => this.overlay.heat && this.jumpToStrongest());
    on(controls.modes, "click", () => this.toggleModes());
    on(this.find(".overlay"), "input", () => {});
    for (const button of this.find(".planes").children) {
      on(button, "click", () => Object.assign(this, { axis: +button.value, zoom: 1, pan: [0, 0] }));
    }
    // The keys belong to the picture, also after a button was pressed.
    this.find(".screen").parentElement.addEventListener("click", (event) => {
      if (event.detail && event.target.matches("button")) canvas.focus({ preventScroll: true });
    });
    on(canvas, "contextmenu", (event) => event.preventDefault());
    on(canvas, "wheel", (event) => {
      event.preventDefault();
      if (this.isVolume && !event.ctrlKey) this.scroll(-Math.sign(event.deltaY));
      else this.zoomAt(at(event), 1.15 ** -Math.sign(event.deltaY));
    });
    on(canvas, "pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { from: at(event), pan: this.pan, window: this.window, pans: event.button || event.shiftKey };
    });
    on(canvas, "pointerup", (event) => {
      if (this.drag && !this.drag.moved) this.point = this.pointUnder(at(event)) ?? this.point;
      this.drag = null;
    });
    on(canvas, "pointerleave", () => (this.cursor = null));
    canvas.addEventListener("pointermove", (event) => {
      this.cursor = at(event);
      if (this.drag) this.dragTo(this.cursor);
      else this.describe();
    });
    const keys = {
      ArrowUp: () => this.scroll(1),
      ArrowDown: () => this.scroll(-1),
      PageUp: () => this.scroll(10),
      PageDown: () => this.scroll(-10),
      "+": () => this.zoomAt(centre(), 1.25),
      "-": () => this.zoomAt(centre(), 0.8),
      g: () => controls.shown.click(),
      r: () => this.reset(),
    };
    on(canvas, "keydown", (event) => {
      const act = /^[1-9]$/.test(event.key) ? () => this.choosePreset(event.key - 1) : keys[event.key];
      if (!act || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      act();
    });
    new ResizeObserver(() => {
      canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
      canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
      this.draw();
    }).observe(canvas);
  }

  dragTo(cursor) {
    const { from, pan, window, pans } = this.drag;
    const [right, down] = cursor.map((value, i) => value - from[i]);
    if (!(this.drag.moved ||= Math.hypot(right, down) > 3)) return;
    if (pans) this.pan = [pan[0] + right, pan[1] + down];
    else {
      const reach = 400 * devicePixelRatio;
      this.window = { centre: window.centre + (down / reach) * window.width, width: window.width * 4 ** (right / reach) };
      this.controls.preset.value = "custom";
    }
    this.redraw();
  }

  // A large film is drawn from a sample of its pixels while it changes, then from all of them.
  redraw() {
    clearTimeout(this.refinement);
    if (this.draw(true) > 1) this.refinement = setTimeout(() => this.draw(), 150);
  }

  draw(quick = false) {
    const { canvas, axis, point, controls } = this;
    const { heat } = this.overlay;
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, canvas.width, canvas.height);
    this.describe();
    const { columns, rows, dx, dy, x, y } = this.frame();
    const box = { x: clamp(Math.floor(-x / dx), 0, columns), y: clamp(Math.floor(-y / dy), 0, rows) };
    box.width = clamp(Math.ceil((canvas.width - x) / dx), 0, columns) - box.x;
    box.height = clamp(Math.ceil((canvas.height - y) / dy), 0, rows) - box.y;
    const arrived = axis ? this.loaded.every(Boolean) : this.loaded[point[0]];
    if (!(arrived && box.width > 0 && box.height > 0)) return 1;

    const step = quick ? Math.max(1, Math.round(1 / Math.max(dx, dy))) : 1;
    const { centre, width } = this.window;
    const picture = paint(this.layers[0], this.scan, axis, point[axis], box, step, centre - width / 2, width, GREYS);
    context.imageSmoothingQuality = step === 1 && dx < 0.7 ? "high" : "low";
    context.drawImage(picture, x + box.x * dx, y + box.y * dy, box.width * dx, box.height * dy);
    if (heat && controls.shown.checked) {
      const { across, down } = PLANES[axis];
      const whole = { x: 0, y: 0, width: heat.shape[across], height: heat.shape[down] };
      const slice = Math.floor(((point[axis] + 0.5) * heat.shape[axis]) / this.scan.shape[axis]);
      const layer = paint(this.layers[1], heat, axis, slice, whole, 1, 0, 255, this.heatColours());
      context.imageSmoothingQuality = "low";
      context.globalAlpha = controls.opacity.valueAsNumber;
      context.drawImage(layer, x, y, columns * dx, rows * dy);
      context.globalAlpha = 1;
    }
    return step;
  }

  heatColours() {
    const legend = new ImageData(Uint8ClampedArray.from(this.data.palette), 256, 1);
    for (let level = 0; level < 256; level++) {
      legend.data[4 * level + 3] *= clamp((level - this.controls.threshold.value * 255) / this.data.fade, 0, 1);
    }
    this.find(".legend canvas").getContext("2d").putImageData(legend, 0, 0);
    return new Uint32Array(legend.data.buffer);
  }

  describe() {
    const { axis, point, data, controls } = this;
    const { across, down, flipped } = PLANES[axis];
    const [left = "", right = ""] = data.letters[across] ?? [];
    const [first = "", last = ""] = data.letters[down] ?? [];
    const under = this.cursor && this.pointUnder(this.cursor);
    const index = under?.reduce((sum, i, each) => sum + i * strides(data.shape)[each], 0);
    const round = (value) => (Math.abs(value) < 10 ? +value.toFixed(2) : Math.round(value));
    Object.assign(controls.slice, { max: data.shape[axis] - 1, value: point[axis] });
    for (const button of this.find(".planes").children) button.ariaPressed = +button.value === axis;
    controls.strongest.hidden = !(this.isVolume && this.overlay.chosen);
    this.show({
      score: this.curve.draw(this.overlay.chosen?.curve, point[0]),
      left,
      right,
      top: flipped ? last : first,
      bottom: flipped ? first : last,
      position: this.isVolume ? `Slice ${point[axis] + 1} of ${data.shape[axis]}` : "",
      window: `W ${round(this.window.width)} · L ${round(this.window.centre)}`,
      value: under && this.loaded[under[0]] ? `${round(this.scan.values[index])} ${data.unit ?? ""}` : "",
    });
  }

  show(texts) {
    for (const [name, text] of Object.entries(texts)) {
      const label = this.find(`[data-show=${name}]`);
      if (label.textContent !== text) label.textContent = text;
    }
  }
}

// Streamlit calls this again on every rerun. The view, and the pixels, are kept.
export default function ({ parentElement, data }) {
  const root = parentElement.querySelector(".viewer");
  root.viewer ??= new Viewer(root, data);
  root.viewer.overlay.offer(data.overlays, data.sent);
}
