// The controls, and what the panels share.
const SPEEDS = [1, 2, 5, 15, 50, 200, 1000, 5000];
const [FIRST_SPEED, SCRUB_SHARE, ADDRESS_DELAY] = [5, 1 / 20, 250];
// In rem. A panel narrower than the first has its code under its grids. Narrower than the second, panels stack.
const [NARROWEST_PANEL, NARROWEST_COLUMN] = [37.5, 25];
const KEYS = {
  ArrowRight: "step", s: "step", PageDown: "step", ArrowLeft: "back", b: "back", PageUp: "back",
  n: "over", ArrowDown: "over", o: "out", ArrowUp: "out", Home: "start", End: "end", "[": "rewind", "]": "advance",
  " ": "play", ",": "slower", ".": "faster", g: "nextGrid", r: "runTo", Escape: "letGo",
  "-": "smaller", "+": "larger", "=": "larger", "?": "help",
};
const CONTROL_KEYS = { SELECT: ["ArrowUp", "ArrowDown", " "], BUTTON: [" "] };
const NUDGES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };
const [speedMenu, movingMenu, help] = ["#speed", "#moving", "dialog"].map((each) => document.querySelector(each));

class Stepper {
  constructor(traces) {
    this.panels = traces.map((trace) => new Panel(trace, this));
    Object.assign(this, { zoom: 0, playing: null, pointedAt: this.panels[0] });
    document.querySelector("main").append(...this.panels.map((panel) => panel.root));
    document.querySelector("#legend").append(...legend(this.panels.map((panel) => panel.cursor)));
    for (const speed of SPEEDS) speedMenu.add(new Option(`${counted(speed, "step")}/s`, speed, false, speed === FIRST_SPEED));
    movingMenu.add(new Option("Move all together"));
    for (const trace of traces) movingMenu.add(new Option(`Move only ${trace.title}`));
    if (traces.length > 1) this.compare();
    this.listen();
    this.readAddress();
    this.fit();
  }

  compare() {
    const table = document.querySelector("#comparison");
    table.parentElement.hidden = movingMenu.hidden = false;
    document.body.classList.add("several");
    for (const { trace: { title, totals }, cursor } of this.panels) {
      const columns = ["stores", "repeated", "wasted", "loads", "peak_bytes", "tasks", "lanes"];
      const name = title + (cursor.events[cursor.last].kind === "finding" ? " (stopped by the sanitizer)" : "");
      const cells = columns.map((key) => element("td", "", grouped(totals[key])));
      table.tBodies[0].append(element("tr", "", element("th", "", name), element("td", "", this.work(totals)), ...cells));
      for (const cell of table.tBodies[0].lastChild.cells) cell.dataset.heading = table.rows[0].cells[cell.cellIndex].textContent.trim();
    }
  }

  // With the Func on which the schedules differ most.
  work({ work }) {
    const all = this.panels.map((panel) => panel.trace.totals.work);
    const spread = (name) => Math.max(...all.map((each) => each[name] ?? 0)) - Math.min(...all.map((each) => each[name] ?? 0));
    const [name] = Object.keys(work).filter(spread).sort((a, b) => spread(b) - spread(a));
    const total = grouped(Object.values(work).reduce((sum, count) => sum + count, 0));
    return name && Object.keys(work).length > 1 ? `${total} (${name}: ${grouped(work[name])})` : total;
  }

  listen() {
    const by = (steps) => () => this.move((cursor) => cursor.position + steps);
    const scrub = (sign) => () => this.move((cursor) => cursor.position + sign * Math.ceil(cursor.last * SCRUB_SHARE));
    const speed = (by) => () => (speedMenu.selectedIndex = clamp(speedMenu.selectedIndex + by, 0, SPEEDS.length - 1));
    const zoom = (by) => () => ((this.zoom += 2 * by), this.fit());
    this.actions = {
      step: by(1), back: by(-1), start: by(-Infinity), end: by(Infinity), rewind: scrub(-1), advance: scrub(1),
      slower: speed(-1), faster: speed(1), smaller: zoom(-1), larger: zoom(1),
      over: () => this.move((cursor) => cursor.over()),
      out: () => this.move((cursor) => cursor.out()),
      play: () => (this.playing ? this.pause() : this.play()),
      runTo: () => this.runTo(this.leader),
      nextGrid: () => this.nextGrid(),
      letGo: () => this.choose(this.leader, NO_CELL),
      help: () => help.showModal(),
    };
    for (const each of document.querySelectorAll("[data-action]")) each.onclick = this.actions[each.dataset.action];
    movingMenu.onchange = () => this.redraw();
    // After the mouse has used a control, the keys go back to stepping.
    addEventListener("click", ({ target, detail }) => detail && target.closest("button, a")?.blur());
    addEventListener("mousedown", ({ detail }) => detail === 1 && (document.ondblclick = null));
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("resize", () => this.fit());
    addEventListener("hashchange", () => (this.pause(), this.readAddress(), this.redraw()));
  }

  press(event) {
    const { target } = event;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isForControl = CONTROL_KEYS[target.tagName]?.includes(key);
    if (event.ctrlKey || event.metaKey || event.altKey || help.open || isForControl) return;
    if (event.shiftKey && NUDGES[key]) this.nudge(...NUDGES[key]);
    else if (KEYS[key]) this.actions[KEYS[key]]();
    else if (/^\d$/.test(key) && key <= this.panels.length) (movingMenu.selectedIndex = Number(key)), this.redraw();
    else return;
    event.preventDefault();
  }

  get moving() {
    return movingMenu.selectedIndex ? [this.panels[movingMenu.selectedIndex - 1]] : this.panels;
  }

  // The panel in which the keys choose pixels.
  get leader() {
    return this.moving.includes(this.pointedAt) ? this.pointedAt : this.moving[0];
  }

  // A panel that is held still moves alone when it is handled itself.
  companions(panel) {
    return this.moving.includes(panel) ? this.moving : [panel];
  }

  move(destination, panels = this.moving) {
    this.pause();
    for (const panel of panels) panel.cursor.go(destination(panel.cursor, panel));
    this.redraw();
  }

  // Traces differ in length, so the others go to the same share of theirs.
  scrub(panel, position) {
    this.move((cursor) => Math.round((position / panel.cursor.last) * cursor.last), this.companions(panel));
  }

  runTo(panel) {
    this.move((_, each) => each.inspector.destination(), this.companions(panel));
  }

  play() {
    const isOver = () => this.moving.every(({ cursor }) => cursor.position === cursor.last);
    if (isOver()) this.move(() => 0);
    let [before, due] = [performance.now(), 1];
    const tick = () => {
      const now = performance.now();
      // A tab that was hidden carries on from where it was.
      due += (Math.min(now - before, 250) / 1000) * speedMenu.value;
      before = now;
      if (due >= 1) {
        for (const { cursor } of this.moving) cursor.go(cursor.position + Math.floor(due));
        due %= 1;
        this.redraw();
      }
      if (isOver()) this.pause();
      else this.playing = requestAnimationFrame(tick);
    };
    this.showPlaying(true);
    tick();
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = null;
    this.showPlaying(false);
  }

  showPlaying(isPlaying) {
    document.querySelector("#play").textContent = isPlaying ? "Pause" : "Play";
    for (const panel of this.panels) panel.find(".sentence").ariaLive = isPlaying ? "off" : "polite";
  }

  // The same pixel is chosen under every schedule that has it.
  choose(panel, cell) {
    const grid = panel.cursor.gridOf(cell);
    for (const { cursor, inspector } of this.panels) {
      const twin = cursor.grids.find((each) => each.name === grid?.name);
      inspector.choose(twin ? cellAt(twin, pointOf(grid, cell)) : NO_CELL);
    }
    this.pointedAt = panel;
    this.redraw();
  }

  nudge(axis, by) {
    const { cell, grid } = this.leader.inspector;
    if (cell === NO_CELL) return this.nextGrid();
    const { layout } = this.leader.pictures.find((picture) => picture.grid === grid);
    const next = cell + by * (axis === 0 ? 1 : grid.extents.length > 1 ? layout.across : layout.columns);
    if (isIn(grid, next)) this.choose(this.leader, next);
  }

  // The first choice is the output.
  nextGrid() {
    const { cursor, inspector } = this.leader;
    const grids = cursor.grids.filter((grid) => grid.cells);
    const next = inspector.cell === NO_CELL ? grids.at(-1) : grids[(grids.indexOf(inspector.grid) + 1) % grids.length];
    this.choose(this.leader, next.first);
  }

  address(panel, position) {
    return `#step=${this.panels.map((each) => (each === panel ? position : each.cursor.position))}`;
  }

  // A single number serves for every trace.
  readAddress() {
    const steps = /^#step=([\d,]+)$/.exec(location.hash.replace(/%2C/gi, ","))?.[1].split(",") ?? [0];
    this.panels.forEach(({ cursor }, number) => cursor.go(Number(steps[steps.length > 1 ? number : 0] ?? 0)));
  }

  fit() {
    const width = innerWidth / this.panels.length / parseFloat(getComputedStyle(document.documentElement).fontSize);
    document.body.classList.toggle("stacked", width < NARROWEST_PANEL);
    document.body.classList.toggle("column", width < NARROWEST_COLUMN);
    const tallest = Math.max(...this.panels.map((panel) => panel.sentenceHeight()));
    document.body.style.setProperty("--sentence", `${tallest}px`);
    for (const panel of this.panels) panel.drawText();
    // One size for all, so that the schedules' footprints compare.
    const best = CELL_SIZES.indexOf(Math.min(...this.panels.map((panel) => panel.bestSize())));
    const chosen = clamp(best - this.zoom, 0, CELL_SIZES.length - 1);
    this.zoom = best - chosen;
    for (const panel of this.panels) panel.settle(CELL_SIZES[chosen]);
    this.redraw();
  }

  redraw() {
    for (const panel of this.panels) {
      panel.root.classList.toggle("resting", !this.moving.includes(panel));
      panel.draw();
    }
    // Browsers ration changes of address, and a notebook's frame has none to change.
    clearTimeout(this.addressTimer);
    if (window === top) this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY);
  }

  writeAddress() {
    history.replaceState(null, "", this.address());
  }
}

async function unpack(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const traces = await unpack(document.querySelector("#traces").textContent);
document.querySelector("#notice").remove();
if (traces.length) window.stepper = new Stepper(traces);
document.body.ariaBusy = "false";
