// A place in a trace. It mirrors cursor.py, with the cells of all grids in one array.
const [UNALLOCATED, ALLOCATED, COMPUTED, RECOMPUTED, OVERCOMPUTED, MASKED, EVICTED] = [0, 1, 2, 3, 4, 5, 6];
const NO_TASK = -1;
const NO_CELL = -1;

function unpackEvent([kind, sentence, line, func, loops, task, totals, source, ...effects]) {
  const [writes, regions, changes, slots, counts, suspects, cached] = effects;
  return {
    kind, sentence, line, func, loops, task, totals, source, writes, regions, changes, slots, counts, suspects, cached,
  };
}

function pointOf(grid, cell) {
  let index = cell - grid.first;
  return grid.extents.map((extent, axis) => {
    const offset = index % extent;
    index = (index - offset) / extent;
    return grid.mins[axis] + offset;
  });
}

function cellAt(grid, point) {
  const offsets = point.map((at, axis) => at - grid.mins[axis]);
  if (point.length !== grid.extents.length) return NO_CELL;
  if (offsets.some((offset, axis) => offset < 0 || offset >= grid.extents[axis])) return NO_CELL;
  return grid.first + offsets.reduceRight((index, offset, axis) => index * grid.extents[axis] + offset, 0);
}

const isIn = (grid, cell) => cell >= grid.first && cell < grid.first + grid.cells;
const slotOf = (event, cell) => event.slots.find(([point]) => point === cell)?.[1];

class Cursor {
  constructor(trace) {
    Object.assign(this, { grids: trace.grids, ends: trace.ends, parents: trace.parents });
    this.events = trace.events.map(unpackEvent);
    this.last = this.events.length - 1;
    const cells = this.grids.reduce((sum, grid) => sum + grid.cells, 0);
    this.states = new Uint8Array(cells);
    this.tasks = new Int32Array(cells);
    // For each slot of folded memory, the cell that was last stored in it.
    this.holders = new Int32Array(cells);
    this.rewind();
    this.go(0);
  }

  get event() {
    return this.events[this.position];
  }

  gridOf(cell) {
    return this.grids.find((grid) => isIn(grid, cell));
  }

  rewind() {
    this.position = -1;
    this.cached = new Set();
    this.counts = this.grids.map(() => [0, 0, 0]);
    for (const grid of this.grids) this.wipe(grid, grid.role === "input" ? COMPUTED : UNALLOCATED);
  }

  wipe({ first, cells }, state) {
    this.states.fill(state, first, first + cells);
    this.tasks.fill(NO_TASK, first, first + cells);
    this.holders.fill(NO_CELL, first, first + cells);
  }

  fillRegion([number, mins, extents, state]) {
    const grid = this.grids[number];
    this.wipe(grid, UNALLOCATED);
    const fill = (axis, outer) => {
      if (axis < 0) return void (this.states[grid.first + outer] = state);
      const low = mins[axis] - grid.mins[axis];
      const end = Math.min(low + extents[axis], grid.extents[axis]);
      for (let at = low; at < end; at++) fill(axis - 1, outer * grid.extents[axis] + at);
    };
    fill(mins.length - 1, 0);
  }

  go(position) {
    position = clamp(position, 0, this.last);
    if (position < this.position) this.rewind();
    const events = this.events.slice(this.position + 1, position + 1);
    // A region replaces its whole grid, so only each grid's last one shows. Skipping the rest keeps scrubbing quick.
    const lastRegions = [];
    for (const event of events) for (const region of event.regions) lastRegions[region[0]] = region;
    for (const event of events) {
      for (const region of event.regions) if (lastRegions[region[0]] === region) this.fillRegion(region);
      for (const [cell, state] of event.changes) {
        if (cell === NO_CELL) continue;
        this.states[cell] = state;
        this.tasks[cell] = event.task === null || state >= MASKED ? NO_TASK : event.task;
      }
      if (event.slots.length) {
        for (const [cell] of event.writes) {
          const slot = slotOf(event, cell) ?? NO_CELL;
          if (slot !== NO_CELL) this.holders[slot] = cell;
        }
      }
      for (const [cell, isIn] of event.cached) this.cached[isIn ? "add" : "delete"](cell);
      for (const row of event.counts) this.counts[row[0]] = row.slice(1);
    }
    this.position = position;
  }

  reading() {
    return withSlots(this.event, [...this.event.writes.flatMap(([, , reads]) => reads), ...this.event.suspects]);
  }

  writing() {
    return withSlots(this.event, this.event.writes.map(([cell]) => cell));
  }

  nextWhere(test) {
    let at = this.position + 1;
    while (at < this.last && !test(this.events[at])) at++;
    return Math.min(at, this.last);
  }

  over() {
    return this.past(this.event.line);
  }

  out() {
    return this.past(this.parents[this.event.line]);
  }

  // Line -1 holds all the others.
  past(line) {
    return this.nextWhere((event) => event.line <= line || event.line >= this.ends[line]);
  }

  // Every write to the cell in the whole trace. A slot of memory has its points' writes.
  history(cell) {
    const found = [];
    const isSlot = this.gridOf(cell).role === "memory";
    this.events.forEach((event, position) => {
      for (const [point, value, reads] of event.writes) {
        if ((isSlot ? slotOf(event, point) : point) === cell) found.push({ position, point, value, reads });
      }
    });
    return found;
  }

  readers(cell) {
    const reads = (event) => event.suspects.includes(cell) || event.writes.some((write) => write[2].includes(cell));
    return this.events.flatMap((event, position) => (reads(event) ? [position] : []));
  }
}

function withSlots(event, cells) {
  const all = new Set(cells);
  for (const [point, slot] of event.slots) if (all.has(point)) all.add(slot);
  all.delete(NO_CELL);
  return all;
}
