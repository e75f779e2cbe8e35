// One drawing, which can show any span of its run.

const [LEFT, RIGHT, LETTER] = ["left", "right", "letter"].map((name) => Number(document.body.dataset[name]));
const THINNEST = 2;
// From this magnification on, the finer drawing has buckets that are wide enough to tell apart.
const FINE_FROM = 5;
const STRIDES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];

function shape(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  return element;
}

function fitted(text, width) {
  const [letters, room] = [[...text], Math.floor((width - 6) / LETTER)];
  if (letters.length <= room) return text;
  return room < 3 ? "" : letters.slice(0, room - 1).join("") + "…";
}

// The shapes that move with time, each with where it lies when the whole run is shown.
class Layer {
  constructor(group) {
    this.group = group;
    this.shapes = [...group.children].map((element) => ({
      element,
      x: Number(element.getAttribute("x")),
      width: Number(element.dataset.width ?? element.getAttribute("width")),
    }));
  }

  stretch(factor, offset) {
    for (const { element, x, width } of this.shapes) {
      const [start, end] = [x * factor + offset, (x + width) * factor + offset];
      const [left, right] = [Math.max(start, LEFT), Math.min(end, RIGHT)];
      if (element.localName === "path") {
        element.setAttribute("transform", `matrix(${factor} 0 0 1 ${offset} 0)`);
      } else if (element.localName === "rect") {
        element.setAttribute("x", start);
        element.setAttribute("width", Math.max(end - start, THINNEST));
      } else if ("whole" in element.dataset) {
        element.setAttribute("x", left);
        element.textContent = fitted(element.dataset.whole, right - left);
      } else {
        element.setAttribute("x", start);
      }
    }
  }
}

class Plot {
  // `index` is its position among the run's drawings.
  constructor(svg, run, index) {
    Object.assign(this, { svg, run, index, coarse: new Layer(svg.querySelector(".moving")) });
    this.shown = this.coarse;
    this.axis = svg.querySelector(".axis");
    this.axisY = this.axis.firstElementChild?.getAttribute("y") ?? 0;
  }

  show(from, to) {
    const factor = (this.run.to - this.run.from) / (to - from);
    const offset = LEFT * (1 - factor) + ((this.run.from - from) / (to - from)) * (RIGHT - LEFT);
    const layer = (factor >= FINE_FROM && this.fineLayer()) || this.coarse;
    if (layer !== this.shown) this.shown.group.replaceWith(layer.group);
    this.shown = layer;
    layer.stretch(factor, offset);
    for (const pin of this.svg.querySelectorAll(".pin")) {
      const x = pin.dataset.x * factor + offset;
      pin.setAttribute("transform", `translate(${x})`);
      pin.setAttribute("visibility", x > LEFT - 1 && x < RIGHT + 1 ? "visible" : "hidden");
    }
    this.number(from, to);
  }

  fineLayer() {
    if (!this.fine && this.run.unpacked) {
      const group = this.coarse.group.cloneNode(false);
      // Our own markup, escaped like the rest of the page.
      group.innerHTML = this.run.unpacked.fine[this.index];
      this.fine = new Layer(group);
    }
    return this.fine;
  }

  number(from, to) {
    const stride = STRIDES.find((stride) => (to - from) / stride < 12) ?? (to - from) / 10;
    const ticks = [];
    for (let count = Math.ceil(from / stride); count * stride <= to; count++) {
      const x = LEFT + ((count * stride - from) / (to - from)) * (RIGHT - LEFT);
      ticks.push(shape("text", { class: "tick", x, y: this.axisY }));
      ticks.at(-1).textContent = Number((count * stride).toFixed(2));
    }
    this.axis.replaceChildren(...ticks);
  }
}
