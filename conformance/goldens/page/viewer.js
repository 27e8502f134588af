// The controls of one failure's pictures.

const MAX_ZOOM = 256;
const CHANNELS_IN_THE_READOUT = 16;
const DIVIDER_REACH = 10;
const ACTION_OF_KEY = {
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", f: "fit", v: "values", s: "swipe", n: "next", p: "previous",
  "[": "swipeLeft", "]": "swipeRight", escape: "release",
};
const STEP_OF_KEY = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

class Viewer {
  constructor(root, comparison) {
    this.root = root;
    this.comparison = comparison;
    this.panes = Object.fromEntries([...root.querySelectorAll("figure")].map((pane) => [pane.dataset.pane, pane]));
    this.slider = this.find("input");
    this.channel = ALL_CHANNELS;
    this.isSwiping = false;
    this.cursor = comparison.pixelOf(comparison.differences[0] ?? 0);
    // Next and Previous go on from the pixel that was last chosen, wherever the mouse has passed since.
    this.chosen = this.cursor;
    this.valueZoom = zoomForValues(comparison, this.cursor);
    this.furnish();
    this.showPanes();
    this.view = this.firstView();
    this.listen();
    this.draw();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  get mainCanvas() {
    return this.find(".panes figure:not([hidden]) canvas");
  }

  furnish() {
    const { comparison } = this;
    const isColour = comparison.pictures.every((picture) => picture.isColour);
    const select = this.find("select");
    select.add(new Option(isColour ? "0 to 2 as RGB" : "all", ALL_CHANNELS));
    for (let c = 0; c < comparison.channels; c++) select.add(new Option(c, c));
    select.parentElement.hidden = comparison.channels === 1;
    this.find(".stepping").hidden = !comparison.differences.length;
    this.find("[data-action=swipe]").parentElement.hidden = comparison.pictures.length < 2;
    const { smallest, largest } = comparison;
    this.find(".ramp").style.background = `linear-gradient(90deg, rgb(${smallest}), rgb(${largest}))`;
    for (const side of ["expected", "actual"].filter((each) => comparison[each])) {
      const { black, white } = comparison[side];
      const brief = (value) => (Math.abs(value) < 1e6 ? Number(value.toPrecision(6)) : value.toExponential(2));
      this.panes[side].querySelector("small").textContent = `black ${brief(black)}, white ${brief(white)}`;
    }
  }

  showPanes() {
    const { expected, actual, levels } = this.comparison;
    for (const [name, content] of Object.entries({ expected, actual, difference: levels })) {
      this.panes[name].hidden = this.isSwiping || !content;
    }
    this.panes.swipe.hidden = !this.isSwiping;
    this.find("[data-action=swipe]").setAttribute("aria-pressed", this.isSwiping);
  }

  wholeView(canvas, margin = 0) {
    const { width, height } = this.comparison;
    const zoom = Math.min((canvas.clientWidth - margin) / width, (canvas.clientHeight - margin) / height, MAX_ZOOM);
    return { x: width / 2, y: height / 2, zoom };
  }

  // Close on the differences: at their values if they all fit so, or else with as much again round them.
  firstView() {
    const { comparison, mainCanvas } = this;
    const whole = this.wholeView(mainCanvas);
    let left = Infinity, top = Infinity, right = 0, bottom = 0;
    for (const index of comparison.differences) {
      const { x, y } = comparison.pointOf(comparison.pixelOf(index));
      left = Math.min(left, x);
      top = Math.min(top, y);
      right = Math.max(right, x + 1);
      bottom = Math.max(bottom, y + 1);
    }
    const fitting = Math.min(mainCanvas.clientWidth / (right - left), mainCanvas.clientHeight / (bottom - top));
    const zoom = fitting >= this.valueZoom ? this.valueZoom : fitting / 2;
    return zoom > whole.zoom ? { x: (left + right) / 2, y: (top + bottom) / 2, zoom } : whole;
  }

  act(action) {
    const actions = {
      zoomIn: () => this.zoomAtCursor(2),
      zoomOut: () => this.zoomAtCursor(1 / 2),
      fit: () => (this.view = this.wholeView(this.mainCanvas)),
      values: () => this.jump(this.cursor),
      next: () => this.step(1),
      previous: () => this.step(-1),
      swipe: () => {
        this.isSwiping = !this.isSwiping && this.comparison.pictures.length === 2;
        const wasWhole = this.view.zoom === this.wholeView(this.mainCanvas).zoom;
        const hadFocus = document.activeElement === this.slider;
        this.showPanes();
        if (wasWhole) this.view = this.wholeView(this.mainCanvas);
        if (hadFocus) this.find(".panes").focus();
      },
      swipeLeft: () => (this.slider.valueAsNumber -= 5),
      swipeRight: () => (this.slider.valueAsNumber += 5),
      release: () => document.activeElement.blur(),
    };
    actions[action]();
    this.draw();
  }

  jump(pixel) {
    const { x, y } = this.comparison.pointOf(pixel);
    this.cursor = this.chosen = pixel;
    this.valueZoom = Math.max(this.valueZoom, zoomForValues(this.comparison, pixel));
    this.view = { x: x + 0.5, y: y + 0.5, zoom: Math.max(this.view.zoom, this.valueZoom) };
  }

  step(direction) {
    const { comparison, chosen } = this;
    const count = comparison.differences.length;
    if (!count) return;
    const offset = direction < 0 ? -1 : Number(comparison.level(chosen) > 0);
    const ordinal = (comparison.differencesBefore(chosen) + offset + count) % count;
    this.jump(comparison.pixelOf(comparison.differences[ordinal]));
  }

  moveCursor(dx, dy) {
    const { comparison, view } = this;
    const from = comparison.pointOf(this.cursor);
    const x = clamp(from.x + dx, 0, comparison.width - 1), y = clamp(from.y + dy, 0, comparison.height - 1);
    // One step more crosses the line between two slices.
    this.cursor = comparison.pixelAt(x, y) ?? comparison.pixelAt(x + Math.sign(dx), y + Math.sign(dy)) ?? this.cursor;
    this.chosen = this.cursor;
    const to = comparison.pointOf(this.cursor);
    const reachX = Math.max(0, this.mainCanvas.clientWidth / view.zoom - 1) / 2;
    const reachY = Math.max(0, this.mainCanvas.clientHeight / view.zoom - 1) / 2;
    view.x = clamp(view.x, to.x + 0.5 - reachX, to.x + 0.5 + reachX);
    view.y = clamp(view.y, to.y + 0.5 - reachY, to.y + 0.5 + reachY);
  }

  zoomAtCursor(factor) {
    const { x, y } = this.comparison.pointOf(this.cursor);
    const lens = new Lens(this.mainCanvas, this.comparison, this.view);
    const screenX = lens.screenX(x + 0.5), screenY = lens.screenY(y + 0.5);
    const isInSight = screenX >= 0 && screenX <= lens.width && screenY >= 0 && screenY <= lens.height;
    this.zoomAbout(isInSight ? { x: x + 0.5, y: y + 0.5 } : this.view, factor);
  }

  // The point stays where it is on the screen.
  zoomAbout({ x, y }, factor) {
    const { view } = this;
    const whole = this.wholeView(this.mainCanvas);
    const zoom = clamp(view.zoom * factor, Math.min(whole.zoom, 1), MAX_ZOOM), kept = view.zoom / zoom;
    const centre = zoom <= whole.zoom ? whole : { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept };
    this.view = { ...centre, zoom };
  }

  listen() {
    const { root, comparison } = this;
    root.closest("section").addEventListener("click", ({ target }) => {
      const { action, pixel } = target.dataset;
      if (action) this.act(action);
      if (!pixel) return;
      const [slice, y, x] = pixel.split(",").map(Number);
      this.jump({ slice, y: y - comparison.origin[1], x: x - comparison.origin[0] });
      this.find(".stage").scrollIntoView({ block: "nearest" });
      this.draw();
    });
    root.closest("section").addEventListener("keydown", (event) => this.onKey(event));
    root.addEventListener("input", () => {
      this.channel = Number(this.find("select").value);
      this.draw();
    });
    for (const canvas of root.querySelectorAll(".panes canvas")) {
      canvas.addEventListener("pointerdown", (event) => this.onPress(event));
      canvas.addEventListener("pointermove", (event) => this.onMove(event));
      canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    }
    for (const type of ["pointerdown", "pointermove"]) {
      this.panes.overview.querySelector("canvas").addEventListener(type, (event) => this.onOverview(event));
    }
    new ResizeObserver(() => this.draw()).observe(root);
  }

  onKey(event) {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    if (key in ACTION_OF_KEY) {
      this.act(ACTION_OF_KEY[key]);
    } else if (key in STEP_OF_KEY && event.target !== this.slider) {
      this.moveCursor(...STEP_OF_KEY[key].map((step) => step * (event.shiftKey ? 10 : 1)));
      this.draw();
    } else {
      return;
    }
    event.preventDefault();
  }

  pointUnder({ target, offsetX, offsetY }, view = this.view) {
    const lens = new Lens(target, this.comparison, view);
    return { x: lens.sheetX(offsetX), y: lens.sheetY(offsetY) };
  }

  moveCursorTo({ x, y }) {
    this.cursor = this.comparison.pixelAt(Math.floor(x), Math.floor(y)) ?? this.cursor;
  }

  isOnDivider({ target, offsetX }) {
    return this.isSwiping && Math.abs(offsetX - (this.slider.value / 100) * target.clientWidth) < DIVIDER_REACH;
  }

  onPress(event) {
    event.target.setPointerCapture(event.pointerId);
    this.drag = { movesDivider: this.isOnDivider(event), held: this.pointUnder(event), chosen: this.chosen };
    this.moveCursorTo(this.drag.held);
    this.chosen = this.cursor;
    this.draw();
  }

  onMove(event) {
    const { comparison, drag, view } = this;
    const point = this.pointUnder(event);
    if (!event.target.hasPointerCapture(event.pointerId)) {
      event.target.style.cursor = this.isOnDivider(event) ? "ew-resize" : "";
      this.moveCursorTo(point);
    } else if (drag.movesDivider) {
      this.slider.value = (100 * event.offsetX) / event.target.clientWidth;
    } else {
      // A pan chooses no pixel.
      if (event.movementX || event.movementY) this.chosen = drag.chosen;
      view.x = clamp(view.x + drag.held.x - point.x, 0, comparison.width);
      view.y = clamp(view.y + drag.held.y - point.y, 0, comparison.height);
    }
    this.draw();
  }

  // Until the pictures are clicked, the wheel scrolls the page past them.
  onWheel(event) {
    if (!event.ctrlKey && !this.find(".panes").contains(document.activeElement)) return;
    event.preventDefault();
    const distance = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
    this.zoomAbout(this.pointUnder(event), 2 ** clamp(-distance / 200, -1, 1));
    this.draw();
  }

  onOverview(event) {
    if (!event.buttons) return;
    const { width, height } = this.comparison;
    const point = this.pointUnder(event, this.overview);
    Object.assign(this.view, { x: clamp(point.x, 0, width), y: clamp(point.y, 0, height) });
    this.moveCursorTo(point);
    this.draw();
  }

  get overview() {
    return this.wholeView(this.panes.overview.querySelector("canvas"), 2 * RING_RADIUS);
  }

  // However many events arrive, one painting for each frame.
  draw() {
    if (this.root.ariaBusy === "true") return;
    this.root.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.paint();
      this.writeReadout();
      this.root.ariaBusy = "false";
    });
  }

  paint() {
    const { comparison, channel, view } = this;
    const showsValues = view.zoom >= this.valueZoom;
    // Zoomed out, a move of the mouse changes only the readout.
    const cursor = view.zoom >= OUTLINE_FROM_ZOOM && this.cursor;
    const swipe = this.isSwiping && this.slider.value;
    const scene = JSON.stringify([view, channel, cursor, showsValues, swipe, this.root.clientWidth]);
    if (scene === this.paintedScene || !this.mainCanvas.clientWidth) return;
    this.paintedScene = scene;
    for (const canvas of this.root.querySelectorAll(".panes figure:not([hidden]) canvas")) {
      const name = canvas.parentElement.dataset.pane, painter = new Painter(canvas, comparison, view);
      if (name === "swipe") painter.swipe(this.slider.value / 100, channel, showsValues);
      else if (name === "difference") painter.difference(channel, showsValues);
      else painter.side(comparison[name], channel, showsValues);
      if (cursor) painter.cursor(cursor);
    }
    this.paintOverview();
  }

  // It visits every difference, so it is kept, and only its frame moves.
  paintOverview() {
    const { comparison } = this;
    const canvas = this.panes.overview.querySelector("canvas");
    const painter = new Painter(canvas, comparison, this.overview);
    if (this.keptOverview?.width === canvas.width) {
      painter.context.putImageData(this.keptOverview, 0, 0);
    } else {
      if (comparison.levels) painter.difference(ALL_CHANNELS, false);
      else painter.side(comparison.pictures.at(-1), ALL_CHANNELS, false);
      this.keptOverview = painter.context.getImageData(0, 0, canvas.width, canvas.height);
    }
    painter.frame(new Lens(this.mainCanvas, comparison, this.view));
  }

  writeReadout() {
    const { comparison, cursor, view } = this;
    const ordinal = (comparison.differencesBefore(cursor) + 1).toLocaleString("en");
    const count = comparison.differences.length.toLocaleString("en");
    const which = comparison.level(cursor) ? ` (${ordinal} of ${count})` : "";
    this.find(".zoom").textContent = `${Number(view.zoom.toPrecision(3))}\u00d7`;
    this.find(".place").textContent = comparison.place(cursor) + which;
    const body = this.find(".readout tbody");
    body.replaceChildren();
    const channels = comparison.channelsToShow(cursor, CHANNELS_IN_THE_READOUT);
    for (const c of channels) {
      const row = body.insertRow(), differs = comparison.differs(cursor, c);
      const values = [comparison.expected, comparison.actual].map((picture) => picture?.text(cursor, c) ?? "none");
      row.classList.toggle("differs", differs);
      for (const text of [`c${c}`, ...values, differs ? "\u2260" : ""]) row.insertCell().textContent = text;
    }
    if (channels.length < comparison.channels) {
      const textContent = `and ${comparison.channels - channels.length} more`;
      Object.assign(body.insertRow().insertCell(), { colSpan: 4, textContent });
    }
  }
}

async function start(root) {
  try {
    new Viewer(root, await Comparison.unpack(JSON.parse(root.querySelector("script").textContent)));
  } catch (error) {
    // Blank pictures could pass for pictures with nothing wrong.
    Object.assign(root, { className: "note", textContent: `This browser cannot draw the pictures: ${error}` });
    throw error;
  }
}

// Unpacking waits until a failure is nearly in sight, so that a report of hundreds opens at once.
const approaching = new IntersectionObserver((sightings) => {
  for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
    approaching.unobserve(target);
    start(target.querySelector(".viewer"));
  }
}, { rootMargin: "600px" });

for (const root of document.querySelectorAll(".viewer")) {
  root.append(document.getElementById("viewer").content.cloneNode(true));
  approaching.observe(root.closest("section"));
}
