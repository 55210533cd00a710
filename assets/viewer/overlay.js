// Which heat map is shown: a model's class, by one of its methods. It is fetched when chosen.

class Overlay {
  constructor(controls, say, redraw) {
    Object.assign(this, { controls, say, redraw });
    controls.overlay.addEventListener("change", () => this.choose());
    controls.method.addEventListener("change", () => this.choose(controls.method.value));
  }

  // Streamlit may deliver a rerun's data after that of the next.
  offer(overlays, sent) {
    if (sent < this.sent) return;
    this.sent = sent;
    if (JSON.stringify(overlays) === JSON.stringify(this.overlays)) return;
    this.overlays = overlays;
    this.controls.overlay.replaceChildren(...overlays.map((each, index) => new Option(each.name, index)));
    this.controls.overlay.parentElement.hidden = !overlays.length;
    this.choose();
  }

  // A slow method is kept across classes only if the user asked for it.
  async choose(wanted = this.wanted) {
    this.wanted = wanted;
    const { overlay, method } = this.controls;
    const chosen = (this.chosen = this.overlays[overlay.value]);
    this.request?.abort();
    const { signal } = (this.request = new AbortController());
    this.heat = null;
    this.redraw();
    if (!chosen) return;
    method.replaceChildren(...chosen.methods.map(([name, title]) => new Option(title, name, false, name === wanted)));
    const waiting = setTimeout(() => signal.aborted || this.say(`Working out ${method.selectedOptions[0].text}…`), 200);
    try {
      const query = new URLSearchParams({ label: chosen.label, method: method.value });
      const response = await fetched(`${chosen.url}?${query}`, { signal });
      const values = new Uint8Array(await response.arrayBuffer());
      const peak = values.reduce((best, value, index) => (value > values[best] ? index : best), 0);
      this.heat = { shape: response.headers.get("X-Shape").split(",").map(Number), values, peak };
      this.say(values[peak] ? "" : "Nothing speaks for this class.");
      this.redraw();
    } catch (error) {
      if (!signal.aborted) this.say(error.message);
    }
    clearTimeout(waiting);
  }
}
