// A run's drawings and logs, with the span that they show, and another run beneath them.

const SHORTEST = 0.1;

class Run {
  constructor(element) {
    const { title, scenario, verdict, from, to } = element.dataset;
    Object.assign(this, { element, title, scenario, verdict, from: Number(from), to: Number(to) });
    this.starts = new Map([...element.querySelector(".step").options].map((step) => [step.dataset.step, Number(step.value)]));
    // Before any zoom, for other runs to compare with.
    this.pristine = () => (this.copy ??= element.querySelector("svg").cloneNode(true));
  }

  unpack() {
    return (this.unpacking ??= (async () => {
      const bytes = Uint8Array.from(atob(this.element.dataset.packed), (letter) => letter.charCodeAt(0));
      const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
      this.unpacked = await new Response(stream).json();
    })());
  }
}

class Viewer {
  constructor(run, runs) {
    const find = (selector) => run.element.querySelector(selector);
    Object.assign(this, { run, find, from: run.from, to: run.to });
    run.pristine();
    this.plots = [...run.element.querySelectorAll("svg")].map((svg, index) => new Plot(svg, run, index));
    this.plots.forEach((plot) => this.listenTo(plot.svg));
    this.pane = find(".pane") && new Pane(find(".pane"), run);
    find(".controls").addEventListener("click", (event) => this.press(event.target.dataset.do));
    // A link to a failure's moment must not lead to a pin that is out of sight.
    run.element.closest("section").querySelector(".checks")?.addEventListener("click", (event) => {
      if (event.target.localName === "a") this.press("whole");
    });

    const others = runs.filter((other) => other !== run);
    others.sort((a, b) => (b.scenario === run.scenario) - (a.scenario === run.scenario));
    find(".comparing").hidden = others.length === 0;
    find(".other").append(...others.map((other) => new Option(`${other.title}: ${other.verdict}`)));
    find(".other").addEventListener("change", (event) => this.compare(others[event.target.selectedIndex - 1]));
    find(".step").addEventListener("change", () => this.show(this.from, this.to));
    run.unpack().then(() => this.show(this.from, this.to));
  }

  compare(other) {
    this.other = other && new Plot(other.pristine().cloneNode(true), other, 0);
    this.find(".compared").replaceChildren();
    this.find(".aligning").hidden = !other || this.run.starts.size === 0;
    if (other) {
      const { svg } = this.other;
      svg.querySelectorAll("[id]").forEach((element) => element.removeAttribute("id"));
      const heading = Object.assign(document.createElement("h3"), { textContent: `${other.title} ` });
      heading.append(Object.assign(document.createElement("span"), { className: `badge ${other.verdict}`, textContent: other.verdict }));
      const scroller = Object.assign(document.createElement("div"), { className: "scroll" });
      scroller.append(svg);
      this.find(".compared").append(heading, scroller);
      this.listenTo(svg);
      other.unpack().then(() => this.show(this.from, this.to));
    }
    this.press("whole");
  }

  // How far the other run's clock is ahead. A step that it lacks is matched by its position.
  lead() {
    const [step, other] = [this.find(".step").selectedOptions[0], this.other.run];
    const start = other.starts.get(step?.dataset.step) ?? [...other.starts.values()][step?.index];
    return start === undefined ? other.from - this.run.from : start - step.value;
  }

  limits() {
    const { from, to } = this.run;
    return this.other ? [Math.min(from, this.other.run.from - this.lead()), Math.max(to, this.other.run.to - this.lead())] : [from, to];
  }

  show(from, to) {
    const [first, last] = this.limits();
    const length = Math.min(Math.max(to - from, SHORTEST), last - first);
    this.from = Math.max(first, Math.min((from + to - length) / 2, last - length));
    this.to = this.from + length;
    [...this.plots, this.pane].forEach((part) => part?.show(this.from, this.to));
    this.other?.show(this.from + this.lead(), this.to + this.lead());
  }

  zoom(factor, about = (this.from + this.to) / 2) {
    this.show(about - (about - this.from) / factor, about + (this.to - about) / factor);
  }

  move(seconds) {
    this.show(this.from + seconds, this.to + seconds);
  }

  press(button) {
    const third = (this.to - this.from) / 3;
    if (button === "in" || button === "out") this.zoom(button === "in" ? 2 : 0.5);
    if (button === "earlier" || button === "later") this.move(button === "later" ? third : -third);
    if (button === "whole") this.show(...this.limits());
  }

  listenTo(svg) {
    const place = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()).x;
    const seconds = (width) => (width / (RIGHT - LEFT)) * (this.to - this.from);
    const time = (x) => this.from + seconds(x - LEFT);
    svg.addEventListener("dblclick", () => this.press("whole"));
    svg.addEventListener("wheel", (event) => {
      const isZoom = event.ctrlKey || event.metaKey;
      if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (isZoom) this.zoom(Math.exp(-event.deltaY / 200), time(place(event)));
      else this.move(seconds(event.deltaX));
    }, { passive: false });

    svg.addEventListener("pointerdown", (down) => {
      let start = place(down);
      if (down.button !== 0 || down.pointerType === "touch" || start < LEFT) return;
      const band = svg.appendChild(shape("rect", { class: "band", height: "100%" }));
      const reached = (event) => Math.min(Math.max(place(event), LEFT), RIGHT);
      const dragging = new AbortController();
      const during = (type, act) => window.addEventListener(type, act, { signal: dragging.signal });
      const end = () => (dragging.abort(), band.remove());
      during("pointercancel", end);
      during("pointermove", (event) => {
        if (down.shiftKey) {
          this.move(seconds(start - place(event)));
          start = place(event);
        } else {
          band.setAttribute("x", Math.min(start, reached(event)));
          band.setAttribute("width", Math.abs(start - reached(event)));
        }
      });
      during("pointerup", (event) => {
        end();
        if (down.shiftKey) return;
        if (Math.abs(reached(event) - start) > 4) {
          this.show(time(Math.min(start, reached(event))), time(Math.max(start, reached(event))));
        } else if (down.target.matches(".step, .fault")) {
          const { x, width } = down.target.getBBox();
          this.show(time(x), time(x + width));
        }
      });
    });
  }
}

document.body.classList.add("has-script");
const runs = [...document.querySelectorAll(".viewer")].map((element) => new Run(element));
// A page may hold hundreds of runs, so each after the first few is made ready when it comes near.
const nearing = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearing.unobserve(target);
    new Viewer(runs.find((run) => run.element === target), runs);
  }
}, { rootMargin: "1000px" });
runs.forEach((run, index) => (index < 4 ? new Viewer(run, runs) : nearing.observe(run.element)));
