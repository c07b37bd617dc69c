// Sends each tab's controls to the server, and turns clicks on a picture into text in its box.

const tabs = new Map();

class Tab {
  constructor(section) {
    this.section = section;
    this.form = section.querySelector("form");
    this.box = this.form.querySelector(".control:has(.edits) textarea");
    this.form.addEventListener("input", () => this.changed());
    // A redraw between press and release would swallow a click on the picture, so the press counts there.
    const counts = (event) => (event.detail && event.target.closest(".picture") ? "mousedown" : "click");
    for (const type of ["mousedown", "click"]) {
      section.addEventListener(type, (event) => type === counts(event) && !event.button && this.clicked(event));
    }
  }

  // Text is cut just past the server's limits, so that a huge paste gets a message like any other.
  get values() {
    const cut = (text) => text.slice(0, 20000).toWellFormed();
    return Object.fromEntries([...new FormData(this.form)].map(([name, text]) => [name, cut(text)]));
  }

  // One change is on its way at a time, so a dragged slider never builds up a queue.
  changed() {
    this.showControls();
    this.section.ariaBusy = "true";
    this.behind = this.waiting;
    if (this.waiting) return;
    this.waiting = true;
    Shiny.setInputValue(this.section.id, this.values, { priority: "event" });
  }

  drawn({ control, message }) {
    this.waiting = false;
    for (const each of this.form.querySelectorAll(".control")) {
      const faulty = each.dataset.name === control;
      each.querySelector(".fault").textContent = faulty ? message : "";
      each.querySelector("input, textarea").ariaInvalid = String(faulty);
    }
    this.section.classList.toggle("faulty", Boolean(control));
    // A redraw replaces the button that was pressed, and the keyboard should not lose its place.
    if (this.pressed && document.activeElement === document.body) {
      this.section.querySelector(`[data-number="${this.pressed}"]`).focus({ preventScroll: true });
    }
    if (this.behind) return this.changed();
    this.pressed = null;
    this.section.ariaBusy = "false";
  }

  showControls() {
    const values = this.values;
    for (const control of this.form.querySelectorAll(".control")) {
      const needs = Object.entries(JSON.parse(control.dataset.when));
      control.hidden = !needs.every(([name, choices]) => choices.includes(values[name]));
    }
    for (const slider of this.form.querySelectorAll("[data-stops]")) {
      slider.ariaValueText = JSON.parse(slider.dataset.stops)[slider.value];
      slider.parentElement.querySelector(".reading").textContent = slider.ariaValueText;
    }
  }

  clicked({ target, clientX, clientY }) {
    const { number, reach, edit } = target.dataset;
    if (target.matches(".run")) {
      if (this.section.matches(".faulty, :has(.running)")) return;
      Shiny.setInputValue(`${this.section.id}_run`, this.values, { priority: "event" });
    } else if (number) {
      this.pressed = number;
      this.write(`${this.box.value.trimEnd()} ${number}`);
    } else if (reach) {
      const { left, bottom, width, height } = target.getBoundingClientRect();
      const shares = [(clientX - left) / width, (bottom - clientY) / height];
      const point = JSON.parse(reach).map((most, i) => most * Math.max(-1, Math.min(1, 2 * shares[i] - 1)));
      this.write(`${this.box.value.trimEnd()}\n${point.map((value) => value.toFixed(2)).join(", ")}`);
    } else if (edit) {
      const separator = this.box.name === "points" ? "\n" : /[\s,;]+/;
      const kept = edit === "clear" ? [] : this.box.value.trim().split(separator).slice(0, -1);
      this.write(kept.join(separator === "\n" ? "\n" : " "));
    }
  }

  write(text) {
    this.box.value = text.trim();
    this.box.scrollTop = this.box.scrollHeight;
    this.changed();
  }
}

Shiny.initializedPromise.then(() => {
  Shiny.addCustomMessageHandler("drawn", (reply) => tabs.get(reply.tab).drawn(reply));
  for (const section of document.querySelectorAll(".lesson")) {
    tabs.set(section.id, new Tab(section));
    tabs.get(section.id).changed();
  }
});
$(document).on("shiny:disconnected", () => document.body.classList.add("stopped"));
