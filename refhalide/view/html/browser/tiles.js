// How one cell looks. Every state has a pattern or an outline of its own, so none depends on colour.
const INK = "#14181d";
const STATE_NAMES = ["not allocated", "allocated", "computed", "recomputed", "overcomputed", "masked off", "evicted"];
const STATE_COLOURS = ["#ffffff", "#eceff3", "#6fb4e3", "#f2a93b", "#e2a0c8", "#ffffff", "#c9cdd2"];
// Neighbours differ in lightness as well as in hue.
const TASK_COLOURS = ["#6fb4e3", "#1fa37c", "#d9c8f5", "#8f9a3c", "#a8e6cf", "#8c7ae0", "#e8d3a2", "#4f9aa8"];
const [SMALLEST_LETTER, SMALLEST_LETTERED, NARROWEST_PATTERNED] = [8, 13, 5];

function canvasOf(width, height) {
  const canvas = element("canvas");
  resize(canvas, width, height);
  return canvas;
}

// Whole multiples keep patterns in step with cells. The browser's limit on a canvas's size caps them.
function resize(canvas, width, height) {
  const scale = height > 8000 ? 1 : Math.min(2, Math.ceil(devicePixelRatio));
  Object.assign(canvas, { width: width * scale, height: height * scale });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
}

function strokeLines(pen, colour, width, ...lines) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  for (const [x0, y0, x1, y1] of lines) pen.moveTo(x0, y0), pen.lineTo(x1, y1);
  pen.stroke();
}

const letterSize = (text, width, height) => Math.floor(Math.min(16, height - 3, (width - 1) / (0.62 * text.length)));

// Says whether the text fitted. It is sized as if it had `length` letters or more, to match its neighbours.
function letter(pen, text, colour, x, y, width, height, length = 1) {
  const size = letterSize(text.padEnd(length), width, height);
  if (size < SMALLEST_LETTER) return false;
  Object.assign(pen, { font: `${size}px system-ui, sans-serif`, fillStyle: colour });
  pen.fillText(text, x + width / 2, y + height / 2 + 1);
  return true;
}

// Cells too narrow for a pattern of their own share one that runs along the row.
function tile(state, task, cellWidth, height) {
  const isShared = cellWidth < NARROWEST_PATTERNED;
  const width = isShared ? Math.max(height, 6) : cellWidth;
  const canvas = canvasOf(width, height);
  const pen = canvas.getContext("2d");
  const [w, h] = [width - !isShared, height - (height > 4)];
  const thin = Math.max(1, Math.min(w, h) / 11);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  pen.beginPath();
  pen.rect(0, 0, w, h);
  pen.clip();
  pen.fillStyle = state === COMPUTED && task !== NO_TASK ? TASK_COLOURS[task % TASK_COLOURS.length] : STATE_COLOURS[state];
  pen.fill();
  if (state === UNALLOCATED) {
    pen.fillStyle = "#aab1ba";
    pen.fillRect(Math.floor((w - thin) / 2), Math.floor((h - thin) / 2), thin, thin);
  } else if (state === ALLOCATED) {
    pen.strokeStyle = Math.min(w, h) > 6 ? "#8a94a0" : "#cfd5dc";
    pen.strokeRect(0.5 - isShared, 0.5, w - 1 + 2 * isShared, h - 1);
  } else if (state === RECOMPUTED) {
    const shifts = w > 10 ? [-0.5, 0, 0.5] : [0];
    strokeLines(pen, "#5c3300", thin, ...shifts.map((shift) => [shift * w, h, w + shift * w, 0]));
  } else if (state === OVERCOMPUTED) {
    strokeLines(pen, "#5e1445", thin * 1.3, [w / 2, h * 0.15, w / 2, h * 0.85], [w * 0.15, h / 2, w * 0.85, h / 2]);
  } else if (state === MASKED) {
    strokeLines(pen, "#b3200e", thin * 1.2, [w * 0.1, h * 0.1, w * 0.9, h * 0.9], [w * 0.1, h * 0.9, w * 0.9, h * 0.1]);
  } else if (state === EVICTED) {
    strokeLines(pen, "#4a5460", thin, [w * 0.2, h / 2, w * 0.8, h / 2]);
  } else if (task !== NO_TASK && !isShared) {
    letter(pen, `T${task}`, INK, 0, 0, w, h) || letter(pen, String(task), INK, 0, 0, w, h);
  }
  return canvas;
}

// Each takes a box in pixels: a cell, or a run of neighbours in a row.
const MARKS = {
  cached(pen, x, y, width, height) {
    pen.fillStyle = "#007a33";
    pen.fillRect(x, y + height - 4, width - 1, 3);
  },
  reading(pen, x, y, width, height) {
    pen.beginPath();
    pen.roundRect(x + 0.5, y + 0.5, width - 2, height - 2, Math.min(width, height) / 2);
    pen.fillStyle = "#ffffff70";
    pen.fill();
    outline(pen, "#062f8a", height < SMALLEST_LETTERED ? 2 : 3);
  },
  writing(pen, x, y, width, height) {
    pen.beginPath();
    pen.rect(x - 1, y - 1, width + 1, height + 1);
    outline(pen, INK, 3, "#ffe100", 4);
  },
  source(pen, x, y, width, height) {
    pen.beginPath();
    pen.rect(x + 1, y + 1, width - 3, height - 3);
    outline(pen, "#a1006b", 2, "#fff", 2, [4, 2]);
  },
  chosen(pen, x, y, width, height) {
    pen.beginPath();
    pen.rect(x - 1, y - 1, width + 1, height + 1);
    outline(pen, "#a1006b", 3);
    pen.beginPath();
    for (const [dx, dy] of [[0, 0], [8, 0], [0, 8]]) pen.lineTo(x + dx, y + dy);
    pen.fillStyle = "#a1006b";
    pen.fill();
  },
};

function outline(pen, colour, width, halo = "#fff", haloWidth = 1.5, dashes = []) {
  Object.assign(pen, { strokeStyle: halo, lineWidth: width + haloWidth }).stroke();
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
  pen.setLineDash([]);
}

// It leaves out the states that these traces never reach.
function legend(cursors) {
  const reached = new Set([UNALLOCATED, ALLOCATED, COMPUTED]);
  for (const { events } of cursors) for (const { changes } of events) for (const [, state] of changes) reached.add(state);
  const hasTasks = cursors.some(({ events }) => events.some((event) => event.task !== null));
  const marked = (mark) => {
    const canvas = canvasOf(22, 22);
    MARKS[mark](canvas.getContext("2d"), 4, 4, 15, 15);
    return canvas;
  };
  const states = STATE_NAMES.map((name, state) => [tile(state, NO_TASK, 20, 20), name]);
  states[OVERCOMPUTED][1] += " by a tail";
  states[EVICTED][1] += " by a fold";
  const tasks = [...[0, 1].map((task) => tile(COMPUTED, task, 20, 20)), "computed by parallel task 0, 1, \u2026"];
  const marks = [[marked("writing"), "being written"], [marked("reading"), "being read"]];
  if (cursors.some(({ events }) => events.some((event) => event.cached.length))) marks.push([marked("cached"), "in the cache"]);
  const entries = [...marks, ...states.filter((_, state) => reached.has(state)), ...(hasTasks ? [tasks] : [])];
  return entries.map((entry) => element("li", "", ...entry));
}
