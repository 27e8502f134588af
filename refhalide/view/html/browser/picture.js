// One grid on the page: its name, its counts and its cells.
class Picture {
  constructor(grid, cursor, { choose, runTo, redraw }) {
    Object.assign(this, { grid, cursor, page: 0, canvas: element("canvas") });
    const role = { input: "input", output: "output", memory: "in memory" }[grid.role];
    const note = role ?? (grid.folded.length ? "folded" : "");
    const axes = grid.axes.slice(0, 2).map((axis, at) => axis + "\u2192\u2193"[at]).join(" ");
    const title = element("h3", "", element("span", "name", grid.memoryOf ?? grid.name));
    title.append(element("small", "", note), element("small", "axes", axes));
    [this.tally, this.holds, this.pageName] = [element("p", "tally"), element("p", "holds"), element("span")];
    const turn = (by) => () => {
      this.page = (this.page + by + this.layout.pages) % this.layout.pages;
      redraw();
    };
    this.pages = element("p", "pages", button("\u2039", turn(-1)), this.pageName, button("\u203a", turn(1)));
    this.card = element("div", "card", title, this.tally, this.pages, this.canvas, this.holds);
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", `The cells of ${grid.name}`);
    const under = (event) => this.layout.cellUnder(this.page, event.offsetX, event.offsetY);
    // A first click may move the layout, so a second one chooses nothing. The page sees it wherever it lands.
    this.canvas.onclick = (event) => {
      if (event.detail > 1) return;
      choose(under(event));
      document.ondblclick = runTo;
    };
  }

  // Cheap enough to try many sizes, since nothing is drawn.
  measure(size, room, widest, mostCounts) {
    this.layout = new Layout(this.grid, size, room, widest);
    this.card.style.width = "";
    this.showCounts(mostCounts);
    Object.assign(this.canvas.style, { width: `${this.layout.width}px`, height: `${this.layout.height}px` });
    this.pages.hidden = this.layout.pages < 2;
  }

  settle() {
    const { width, height, pages } = this.layout;
    resize(this.canvas, width, height);
    // As wide as its largest counts need, so that it holds still while they grow.
    this.card.style.width = `${this.card.getBoundingClientRect().width}px`;
    Object.assign(this, { page: clamp(this.page, 0, pages - 1), patterns: new Map(), backdrop: null, drawn: null });
  }

  showCounts([stores, loads, bytes]) {
    const lines = {
      input: [counted(loads, "load"), "\u00a0"],
      memory: [`only ${this.grid.extents.join(" \u00d7 ")} slots,`, "used in rotation"],
    }[this.grid.role] ?? [`${counted(stores, "store")}, ${counted(loads, "load")}`, `${counted(bytes, "byte")} live`];
    const isWide = this.layout?.width > 300;
    this.tally.replaceChildren(lines[0], isWide ? " \u2003" : element("br"), lines[1]);
  }

  // `marks` has a set of cells for each key of MARKS.
  draw(marks) {
    const { grid, layout, cursor } = this;
    const own = Object.entries(marks).map(([mark, cells]) => [mark, [...cells].filter((cell) => isIn(grid, cell))]);
    const part = (array) => array.subarray(grid.first, grid.first + grid.cells);
    const now = { marks: JSON.stringify([this.page, own]), arrays: [cursor.states, cursor.tasks, cursor.holders].map(part) };
    const isSame = (array, number) => array.every((value, at) => value === this.drawn.arrays[number][at]);
    if (this.drawn?.marks === now.marks && now.arrays.every(isSame)) return;
    this.drawn = { marks: now.marks, arrays: now.arrays.map((array) => array.slice()) };

    const pen = this.canvas.getContext("2d");
    const blocks = layout.blocksOn(this.page);
    if (this.backdrop?.page !== this.page) this.backdrop = { page: this.page, canvas: this.drawBackdrop(blocks) };
    pen.drawImage(this.backdrop.canvas, 0, 0, layout.width, layout.height);
    if (grid.role !== "input") for (const block of blocks) this.drawStates(pen, block);
    if (grid.role === "memory") this.drawHolders(pen, blocks);
    for (const [mark, cells] of own) for (const box of this.runs(cells)) MARKS[mark](pen, ...box);
    this.pageName.textContent = ` part ${this.page + 1} of ${layout.pages} `;
  }

  // Neighbours in a row share a box, so that a vector's lanes light as one.
  runs(cells) {
    const { cellWidth, cellHeight } = this.layout;
    const boxes = [];
    for (const cell of cells.sort((a, b) => a - b)) {
      const { x, y, page } = this.layout.place(cell);
      const last = boxes.at(-1);
      if (page !== this.page) continue;
      if (last && last[1] === y && last[0] + last[2] === x) last[2] += cellWidth;
      else boxes.push([x, y, cellWidth, cellHeight]);
    }
    return boxes;
  }

  drawBackdrop(blocks) {
    const canvas = canvasOf(this.layout.width, this.layout.height);
    const pen = canvas.getContext("2d");
    pen.fillStyle = "#fff";
    pen.fillRect(0, 0, this.layout.width, this.layout.height);
    for (const block of blocks) this.drawAxes(pen, block);
    if (this.grid.role === "input") this.drawValues(pen, blocks);
    return canvas;
  }

  drawAxes(pen, block) {
    const { grid, layout: { cellWidth, cellHeight, width } } = this;
    const { isTable } = this.layout;
    const corner = pointOf(grid, block.first);
    const [left, top] = isTable ? [0, corner[0]] : corner;
    const ticks = (low, count, pitch, room) => {
      const stride = powerOfTwoBelow(2 * Math.ceil(room / pitch) - 1);
      const isTick = (at) => at === 0 || ((low + at) % stride === 0 && at * pitch >= room);
      return [...Array(count).keys()].filter(isTick);
    };
    Object.assign(pen, { font: AXIS_FONT, fillStyle: "#3d4650", textAlign: "left" });
    if (grid.extents.length > 2) pen.fillText(planeName(grid, block.first), block.x, block.y - 1.5 * LABEL_HEIGHT + 2);
    pen.textAlign = "right";
    const isCrowded = isTable && ((block.first - grid.first) / this.layout.columns) % Math.ceil(10 / cellHeight) > 0;
    for (const row of top === undefined || isCrowded ? [] : ticks(top, block.rows, cellHeight, 12)) {
      pen.fillText(top + row, block.x - EDGE, block.y + (row + 0.5) * cellHeight);
    }
    pen.textAlign = "center";
    if (isTable && block.y > LABEL_HEIGHT) return;
    const room = 1.25 * labelWidth(left, block.columns) + (isTable ? DIGIT : 0) + 4;
    for (const column of left === undefined ? [] : ticks(left, block.columns, cellWidth, room)) {
      const text = isTable ? `+${column}` : left + column;
      const half = pen.measureText(text).width / 2;
      const x = clamp(block.x + (column + 0.5) * cellWidth, half, width - half);
      pen.fillText(text, x, block.y - LABEL_HEIGHT / 2);
    }
  }

  // The shade is only a likeness, and a number that does not fit is left out rather than rounded.
  drawValues(pen, blocks) {
    const { grid, layout: { cellWidth, cellHeight, across } } = this;
    const numbers = grid.values.map((text) => ({ True: 1, False: 0 })[text] ?? Number(text));
    const finite = numbers.filter(Number.isFinite);
    const [low, high] = [Math.min, Math.max].map((pick) => finite.reduce((a, b) => pick(a, b), finite[0]));
    const [width, height] = [cellWidth - (cellWidth > 4), cellHeight - (cellHeight > 4)];
    const isLettered = grid.values.every((text) => letterSize(text, width, height) >= SMALLEST_LETTER) || width > 30;
    for (const block of blocks) {
      for (let row = 0; row < block.rows; row++) {
        for (let column = 0; column < block.columns; column++) {
          const index = block.first - grid.first + row * across + column;
          const [x, y] = [block.x + column * cellWidth, block.y + row * cellHeight];
          const shade = Math.round(150 + 95 * clamp((numbers[index] - low) / (high - low) || 0, 0, 1));
          pen.fillStyle = `rgb(${shade} ${shade} ${shade})`;
          pen.fillRect(x, y, width, height);
          if (isLettered) letter(pen, grid.values[index], "#000", x, y, width, height, 3);
        }
      }
    }
  }

  drawStates(pen, block) {
    const { cursor: { states, tasks }, layout: { cellWidth, cellHeight, across } } = this;
    pen.save();
    pen.translate(block.x, block.y);
    for (let row = 0; row < block.rows; row++) {
      const first = block.first + row * across;
      for (let start = 0, end = 1; start < block.columns; start = end++) {
        const [state, task] = [states[first + start], tasks[first + start]];
        while (end < block.columns && states[first + end] === state && tasks[first + end] === task) end++;
        pen.fillStyle = this.pattern(pen, state, task);
        pen.fillRect(start * cellWidth, row * cellHeight, (end - start) * cellWidth, cellHeight);
        // Cells too small for a task's number show where its work ends by a rule.
        const above = row ? tasks[first + start - across] : NO_TASK;
        if (task !== NO_TASK && cellWidth < SMALLEST_LETTERED) {
          pen.fillStyle = INK;
          if (above !== task) pen.fillRect(start * cellWidth, row * cellHeight, (end - start) * cellWidth, 1);
          if (!start || tasks[first + start - 1] !== task) pen.fillRect(start * cellWidth, row * cellHeight, 1, cellHeight);
        }
      }
    }
    pen.restore();
  }

  pattern(pen, state, task) {
    const key = task * STATE_NAMES.length + state;
    if (!this.patterns.has(key)) {
      const image = tile(state, task, this.layout.cellWidth, this.layout.cellHeight);
      const pattern = pen.createPattern(image, "repeat");
      pattern.setTransform(new DOMMatrix().scale(this.layout.cellHeight / image.height));
      this.patterns.set(key, pattern);
    }
    return this.patterns.get(key);
  }

  // For each position along a folded axis, the coordinates held there. One that is being overwritten has two.
  held(axis) {
    const { grid, cursor } = this;
    const logical = cursor.grids.find((each) => each.name === grid.memoryOf);
    const found = Array.from({ length: grid.extents[axis] }, () => new Set());
    for (let slot = grid.first; slot < grid.first + grid.cells; slot++) {
      const holder = cursor.holders[slot];
      if (holder !== NO_CELL) found[pointOf(grid, slot)[axis]].add(pointOf(logical, holder)[axis]);
    }
    return found.map((each) => (each.size ? `${grid.axes[axis]} = ${[...each].join(", ")}` : "nothing"));
  }

  drawHolders(pen, blocks) {
    const { grid, layout: { cellWidth, cellHeight } } = this;
    const isBeside = (axis) => axis === 1 && cellHeight >= 10;
    const listed = (axis) => this.held(axis).map((text, slot) => `${slot}: ${text}`).join("; ");
    const lines = grid.folded.filter((axis) => !isBeside(axis)).map((axis) => `Along ${grid.axes[axis]}, slot ${listed(axis)}.`);
    this.holds.textContent = lines.join(" ");
    if (!grid.folded.some(isBeside)) return;
    const rows = this.held(1);
    Object.assign(pen, { font: `${Math.min(13, cellHeight)}px system-ui, sans-serif`, fillStyle: INK, textAlign: "left" });
    for (const block of blocks) {
      const [x, top] = [block.x + block.columns * cellWidth + EDGE, pointOf(grid, block.first)[1]];
      for (let row = 0; row < block.rows; row++) {
        pen.fillText(`holds ${rows[top + row]}`, x, block.y + (row + 0.5) * cellHeight, HOLDS_WIDTH);
      }
    }
    pen.textAlign = "center";
  }
}
