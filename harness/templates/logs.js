// The log lines of the span that is shown.

const LISTED = 300;

class Pane {
  constructor(element, run) {
    this.run = run;
    this.files = [...element.closest("section").querySelectorAll(".files a")];
    [this.search, this.notable] = element.querySelectorAll("input");
    [this.count, this.body] = [".count", "tbody"].map((selector) => element.querySelector(selector));
    element.addEventListener("input", () => this.list());
    const scroller = element.querySelector(".lines");
    scroller.addEventListener("scroll", () => {
      if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) this.listMore();
    });
  }

  show(from, to) {
    this.span = [from, to];
    this.list();
  }

  list() {
    if (!this.run.unpacked || !this.span) return;
    const [from, to] = this.span;
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = ([at, level, file, text]) => {
      if (at < from || at > to || (this.notable.checked && level === "other")) return false;
      const whole = `${this.files[file].textContent} ${text}`.toLowerCase();
      return words.every((word) => whole.includes(word));
    };
    const { lines, left_out } = this.run.unpacked;
    this.found = lines.filter(matches);
    const count = `${this.found.length} ${this.found.length === 1 ? "line" : "lines"}`;
    const rest = left_out ? ` The noisiest logs are thinned here; their files hold ${left_out} more lines.` : "";
    this.count.textContent = `${count} from ${from.toFixed(1)}s to ${to.toFixed(1)}s.${rest}`;
    this.body.replaceChildren();
    this.listMore();
  }

  listMore() {
    const listed = this.body.childElementCount;
    for (const [at, level, file, text] of this.found.slice(listed, listed + LISTED)) {
      const row = Object.assign(this.body.insertRow(), { className: level });
      Object.assign(row.insertCell(), { className: "tight", textContent: `${at.toFixed(2)}s` });
      Object.assign(row.insertCell(), { className: "source" }).append(this.files[file].cloneNode(true));
      row.insertCell().textContent = text;
    }
  }
}
