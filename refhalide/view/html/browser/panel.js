// One trace on the page.
const [LONG_SENTENCE, SENTENCES_MEASURED] = [190, 12];
// Below this, scrolling through larger cells is better than seeing every grid at once.
const [SMALLEST_FITTED, SCROLLED_SIZE] = [10, 12];
const [CARD_FRAME, CARD_HEADING, WIDE_GRID, DEEP_INDENT] = [12, 80, 100, 14];

class Panel {
  constructor(trace, stepper) {
    this.trace = trace;
    this.cursor = new Cursor(trace);
    this.root = document.querySelector("#panel").content.firstElementChild.cloneNode(true);
    const actions = {
      choose: (cell) => stepper.choose(this, cell),
      runTo: () => stepper.runTo(this),
      go: (position) => stepper.move(() => position, [this]),
      address: (position) => stepper.address(this, position),
      redraw: () => this.drawPictures(),
    };
    this.inspector = new Inspector(this.find(".inspector"), this.cursor, actions);
    this.pictures = trace.grids.map((grid) => new Picture(grid, this.cursor, actions));
    for (const { grid, card } of this.pictures) {
      if (grid.role === "memory") this.find(".grids").lastChild.append(card);
      else this.find(".grids").append(element("div", "family", card));
    }
    this.find("h1").textContent = this.find("h1").title = trace.title;
    this.find("input").max = this.cursor.last;
    this.find("input").oninput = ({ target }) => stepper.scrub(this, target.valueAsNumber);
    this.find(".position").style.minWidth = `${2 * grouped(this.cursor.last).length + 8}ch`;
    this.widest = Math.max(1, ...trace.grids.map(({ extents }) => (extents.length > 1 ? extents[0] : 1)));
    this.root.classList.toggle("wide", this.widest > WIDE_GRID);
    this.mostCounts = trace.grids.map(() => [0, 0, 0]);
    for (const { counts } of this.cursor.events) {
      for (const [number, ...now] of counts) this.mostCounts[number] = now.map((n, at) => Math.max(n, this.mostCounts[number][at]));
    }
    this.listCode();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  listCode() {
    const { nest, algorithm, schedule } = this.trace;
    this.indents = nest.map((line) => line.length - line.trimStart().length);
    this.root.classList.toggle("deep", Math.max(...this.indents) > DEEP_INDENT);
    nest.forEach((line, number) => {
      const row = element("div", "", line.trimStart());
      row.style.setProperty("--indent", `${this.indents[number]}ch`);
      this.find(".nest").append(row);
    });
    // A long chain of calls breaks before a dot or after a bracket, rather than inside a name.
    const listed = ({ text }) => element("div", "", ...text.split(/(?=\.[A-Za-z])|(?<=[([])/).flatMap((part) => [part, element("wbr")]));
    this.find(".algorithm").append(...algorithm.map(listed));
    this.find(".schedule").append(...schedule.map(listed));
    if (!schedule.length) this.find(".schedule").append(element("div", "", "# None: the default schedule."));
  }

  // Room for the longest, so that the grids hold still from step to step. A finding takes what it needs.
  sentenceHeight() {
    const box = this.find(".sentence");
    const all = this.cursor.events.flatMap(({ kind, sentence }) => (kind === "finding" ? [] : [sentence]));
    const sorted = [...new Set(all)].sort((a, b) => b.length - a.length);
    const longest = (isLong) => sorted.filter((each) => each.length > LONG_SENTENCE === isLong).slice(0, SENTENCES_MEASURED);
    box.className = "sentence measured";
    const heights = [...longest(true), ...longest(false)].map((sentence) => {
      box.textContent = sentence;
      box.classList.toggle("long", sentence.length > LONG_SENTENCE);
      return box.offsetHeight;
    });
    box.classList.remove("measured");
    return Math.max(...heights);
  }

  // Says whether every grid then shows at once.
  measure(size) {
    const pane = this.find(".grids");
    const room = pane.clientWidth - CARD_FRAME;
    this.pictures.forEach((picture, number) => picture.measure(size, room, this.widest, this.mostCounts[number]));
    return pane.scrollHeight <= pane.clientHeight;
  }

  bestSize() {
    const { clientHeight } = this.find(".grids");
    const tallest = Math.max(...this.trace.grids.map(({ extents: [, rows = 1] }) => rows));
    const isLowEnough = (size) => tallest * size + CARD_HEADING <= clientHeight;
    return (
      CELL_SIZES.find((size) => size >= SMALLEST_FITTED && isLowEnough(size) && this.measure(size)) ??
      CELL_SIZES.find((size) => size <= SCROLLED_SIZE && size >= NARROWEST_CELL && isLowEnough(size)) ??
      NARROWEST_CELL
    );
  }

  settle(size) {
    this.measure(size);
    for (const picture of this.pictures) picture.settle();
    this.followed = {};
  }

  drawText() {
    const { event, position, last, counts } = this.cursor;
    const sentence = this.find(".sentence");
    if (sentence.textContent !== event.sentence) sentence.textContent = event.sentence;
    sentence.classList.toggle("finding", event.kind === "finding");
    sentence.classList.toggle("long", event.sentence.length > LONG_SENTENCE);
    this.find("input").value = position;
    this.find(".position").textContent = `step ${grouped(position)} of ${grouped(last)}`;
    const [stores, loads, bytes] = event.totals;
    const totals = `${counted(stores, "store")}, ${counted(loads, "load")}, ${counted(bytes, "byte")} live`;
    this.find(".counts").replaceChildren("So far: ", element("b", "", totals));
    this.pictures.forEach((picture, number) => {
      picture.showCounts(counts[number]);
      picture.card.classList.toggle("current", (picture.grid.memoryOf ?? picture.grid.name) === event.func);
    });
    this.inspector.draw();
    this.drawLoops();
    const isRunning = event.kind !== "start" && event.kind !== "end";
    this.highlight(".nest", (line) => isRunning && line === event.line);
    this.highlight(".algorithm", (number) => number === event.source);
    this.highlight(".schedule", (number) => this.trace.schedule[number]?.funcs.includes(event.func) ?? false);
  }

  highlight(selector, isCurrent) {
    const pane = this.find(selector);
    const [first] = [...pane.children].filter((row, number) => row.classList.toggle("current", isCurrent(number)));
    if (first) reveal(pane, first.offsetTop, first.offsetHeight);
  }

  drawLoops() {
    const { loops, line, task } = this.cursor.event;
    const chips = [...loops.map(([name, value]) => `${name} = ${value}`), ...(task === null ? [] : [`task T${task}`])];
    this.find(".loops").replaceChildren(...chips.map((text) => element("span", "", text)));
    const rows = [...this.find(".nest").children];
    for (const row of rows) delete row.dataset.value;
    const around = [];
    for (let at = line, indent = Infinity; at >= 0; at--) {
      if (this.indents[at] >= indent) continue;
      indent = this.indents[at];
      if (/ in \[.*:$/.test(this.trace.nest[at])) around.unshift(rows[at]);
    }
    if (around.length === loops.length) around.forEach((row, at) => (row.dataset.value = loops[at][1]));
  }

  drawPictures() {
    const { cursor, inspector: { write, cell } } = this;
    const source = write ? withSlots(cursor.events[write.position], write.reads) : [];
    const marks = { cached: cursor.cached, reading: cursor.reading(), writing: cursor.writing(), source, chosen: [cell] };
    for (const picture of this.pictures) picture.draw(marks);
  }

  // Brings into view whatever has just changed: the chosen pixel, or else the one being written.
  follow() {
    const { cursor, inspector: { cell }, followed } = this;
    this.followed = { position: cursor.position, cell };
    const isNewlyChosen = cell !== followed.cell && cell !== NO_CELL;
    if (!isNewlyChosen && followed.position === cursor.position) return;
    const target = isNewlyChosen ? cell : (cursor.event.writes[0]?.[0] ?? cursor.event.changes[0]?.[0]);
    const picture = this.pictures.find(({ grid }) => isIn(grid, target) || (target === undefined && grid.name === cursor.event.func));
    if (!picture) return;
    const [pane, { card, canvas, layout }] = [this.find(".grids"), picture];
    if (card.offsetHeight <= pane.clientHeight) reveal(pane, card.offsetTop, card.offsetHeight);
    if (target === undefined) return;
    const { y, page } = layout.place(target);
    picture.page = page;
    if (card.offsetHeight > pane.clientHeight) reveal(pane, canvas.offsetTop + y - 30, layout.cellHeight + 60);
  }

  draw() {
    this.drawText();
    this.follow();
    this.drawPictures();
  }
}
