// The chosen pixel: its value, what it read and when it was written.
const [MOST_STEPS_LISTED, MOST_READS_LISTED] = [8, 40];

class Inspector {
  constructor(pane, cursor, actions) {
    Object.assign(this, { pane, cursor, actions, cell: NO_CELL });
    this.hint = element("p", "hint", "Click a pixel to see how it was made.");
    // The button lasts from step to step, since a click on one that is replaced before its release is lost.
    this.run = button("Run to it (r)", actions.runTo);
    [this.valueText, this.details] = [element("b", "value"), element("p")];
    this.shown = [element("p", "", this.run, " ", this.valueText), this.details];
  }

  // Nothing writes an input, so its steps are those that read it.
  choose(cell) {
    this.cell = cell;
    if (cell === NO_CELL) return;
    this.grid = this.cursor.gridOf(cell);
    this.writes = this.cursor.history(cell);
    this.steps = this.grid.role === "input" ? this.cursor.readers(cell) : this.writes.map((each) => each.position);
  }

  // After its last step comes its first again.
  destination() {
    const { position } = this.cursor;
    return this.cell === NO_CELL ? position : (this.steps.find((at) => at > position) ?? this.steps[0] ?? position);
  }

  get write() {
    if (this.cell === NO_CELL) return undefined;
    return this.writes.findLast((each) => each.position <= this.cursor.position) ?? this.writes[0];
  }

  name(cell) {
    const grid = this.cursor.gridOf(cell);
    return `${grid.memoryOf ? `${grid.memoryOf}'s slot ` : grid.name}(${pointOf(grid, cell).join(", ")})`;
  }

  link(text, address, act) {
    const onclick = (event) => (event.preventDefault(), act());
    return Object.assign(element("a", "", text), { href: address, onclick });
  }

  draw() {
    const wanted = this.cell === NO_CELL ? [this.hint] : this.shown;
    if (this.pane.firstChild !== wanted[0]) this.pane.replaceChildren(...wanted);
    if (this.cell === NO_CELL) return;
    this.run.hidden = !this.steps.length;
    this.valueText.textContent = this.value();
    const details = element("p", "", element("span", "when", ...this.when()), " ", element("span", "reads", ...this.reads()));
    if (details.innerHTML !== this.details.innerHTML) this.details.replaceChildren(...details.childNodes);
  }

  value() {
    const { cell, grid, write, cursor } = this;
    if (grid.role === "input") return `${this.name(cell)} = ${grid.values[cell - grid.first]}`;
    const [state, task] = [cursor.states[cell], cursor.tasks[cell]];
    const condition = STATE_NAMES[state] + (task === NO_TASK ? "" : ` by task T${task}`);
    if (!write) return `${this.name(cell)}: ${condition}`;
    const holder = write.point === cell ? "" : `${this.name(write.point)} = `;
    if (state >= COMPUTED && state < MASKED) return `${this.name(cell)} = ${holder}${write.value}, ${condition}`;
    const tense = write.position > cursor.position ? "will be" : "was";
    return `${this.name(cell)}: ${condition}. It ${tense} ${holder}${write.value}`;
  }

  when() {
    const { steps, actions } = this;
    const verb = this.grid.role === "input" ? "read" : "written";
    if (!steps.length) return [`It is never ${verb}.`];
    const past = steps.findLastIndex((at) => at <= this.cursor.position);
    const first = clamp(past - MOST_STEPS_LISTED / 2, 0, steps.length - MOST_STEPS_LISTED);
    const listed = steps.slice(first, first + MOST_STEPS_LISTED);
    const links = listed.map((at) => this.link(grouped(at), actions.address(at), () => actions.go(at)));
    const rest = steps.length - listed.length;
    return [`It is ${verb} at step${steps.length > 1 ? "s" : ""} `, ...separated(links), rest ? ` and ${rest} more.` : "."];
  }

  reads() {
    if (!this.write) return [];
    const { position, reads } = this.write;
    const opening = `Step ${grouped(position)} reads `;
    if (!reads.length) return [`${opening}nothing for it.`];
    const listed = reads.filter((cell) => cell !== NO_CELL).slice(0, MOST_READS_LISTED);
    const links = listed.map((cell) => this.link(this.name(cell), "#", () => this.actions.choose(cell)));
    const rest = reads.length - listed.length;
    return [opening, ...separated(links), rest ? ` and ${rest} more` : "", " (dashed)."];
  }
}

const separated = (items) => items.flatMap((item, at) => (at ? [", ", item] : [item]));
