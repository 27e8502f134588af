// Paints part of a Comparison on a canvas.

const FONT = "11px ui-monospace, monospace";
const CHARACTER_WIDTH = 6.7;
const LINE_HEIGHT = 13;
const CHANNELS_IN_A_CELL = 4;
const OUTLINE_FROM_ZOOM = 8;
const LEAST_THICKNESS = 32;
const RING_RADIUS = 11;
const MOST_RINGS = 40;
const ACCENT = "#6cc7ff";
const CHANGED = "#ffb454";

// Maps the sheet to a canvas, in CSS pixels. `view` has the point at the canvas's centre, and the zoom.
class Lens {
  constructor(canvas, comparison, view) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.zoom = view.zoom;
    // A single row or column would be too thin to see.
    this.scaleX = Math.max(view.zoom, comparison.width === 1 ? LEAST_THICKNESS : 0);
    this.scaleY = Math.max(view.zoom, comparison.height === 1 ? LEAST_THICKNESS : 0);
    this.left = Math.round(this.width / 2 - view.x * this.scaleX);
    this.top = Math.round(this.height / 2 - view.y * this.scaleY);
  }

  screenX(x) { return this.left + x * this.scaleX; }
  screenY(y) { return this.top + y * this.scaleY; }
  sheetX(x) { return (x - this.left) / this.scaleX; }
  sheetY(y) { return (y - this.top) / this.scaleY; }

  cell({ x, y }) {
    return [this.screenX(x), this.screenY(y), this.scaleX, this.scaleY];
  }
}

class Painter {
  constructor(canvas, comparison, view) {
    this.comparison = comparison;
    this.lens = new Lens(canvas, comparison, view);
    canvas.width = this.lens.width * devicePixelRatio;
    canvas.height = this.lens.height * devicePixelRatio;
    this.context = canvas.getContext("2d", { willReadFrequently: true });
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.imageSmoothingEnabled = false;
    Object.assign(this.context, { font: FONT, textAlign: "center", textBaseline: "middle" });
  }

  side(picture, channel, showsValues) {
    const colourOf = (pixel) => picture.colour(pixel, channel);
    this.show(this.sampled(colourOf));
    if (showsValues) this.cells(colourOf, channel, (pixel, c) => picture.text(pixel, c));
  }

  difference(channel, showsValues) {
    const { comparison } = this;
    const colourOf = (pixel) => comparison.differenceColour(pixel);
    const raster = this.sampled(colourOf);
    if (this.lens.zoom < 1) this.addEveryDifference(raster);
    this.show(raster);
    if (showsValues) this.cells(colourOf, channel, (pixel, c) => changeText(comparison, pixel, c));
    if (this.lens.zoom < OUTLINE_FROM_ZOOM) this.rings();
  }

  swipe(share, channel, showsValues) {
    const { context, lens: { width, height } } = this;
    const divide = Math.round(share * width);
    for (const [side, left, right] of [["expected", 0, divide], ["actual", divide, width]]) {
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, height);
      context.clip();
      this.side(this.comparison[side], channel, showsValues);
      context.restore();
    }
    this.stroke("#fff", () => {
      context.moveTo(divide, 0);
      context.lineTo(divide, height);
      context.roundRect(divide - 5, height - 44, 10, 32, 5);
    });
  }

  // One sample for each pixel of the screen, so the cost does not grow with the array.
  sampled(colourOf) {
    const { lens } = this;
    const raster = new Int32Array(lens.width * lens.height);
    for (let row = 0, lastY; row < lens.height; row++) {
      const y = Math.floor(lens.sheetY(row + 0.5)), start = row * lens.width;
      if (y === lastY) {
        raster.copyWithin(start, start - lens.width, start);
        continue;
      }
      for (let column = 0, lastX, colour; column < lens.width; column++) {
        const x = Math.floor(lens.sheetX(column + 0.5));
        if (x !== lastX) {
          const pixel = this.comparison.pixelAt(x, y);
          colour = pixel ? colourOf(pixel) : 0;
        }
        raster[start + column] = colour;
        lastX = x;
      }
      lastY = y;
    }
    return raster;
  }

  // Sampling skips pixels when zoomed out, and must never skip one that differs.
  addEveryDifference(raster) {
    const { comparison, lens } = this;
    const levels = new Uint8Array(raster.length);
    const across = Math.max(1, Math.floor(lens.scaleX)), down = Math.max(1, Math.floor(lens.scaleY));
    for (const index of comparison.differences) {
      const { x, y } = comparison.pointOf(comparison.pixelOf(index));
      const left = Math.floor(lens.screenX(x)), top = Math.floor(lens.screenY(y));
      for (let row = Math.max(0, top); row < Math.min(lens.height, top + down); row++) {
        for (let column = Math.max(0, left); column < Math.min(lens.width, left + across); column++) {
          const at = row * lens.width + column;
          levels[at] = Math.max(levels[at], comparison.levels[index]);
          raster[at] = comparison.ramp[levels[at]];
        }
      }
    }
  }

  show(raster) {
    const { width, height } = this.lens;
    const layer = new OffscreenCanvas(width, height);
    layer.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(raster.buffer), width), 0, 0);
    this.context.drawImage(layer, 0, 0);
  }

  // Circles the differences while they cover too little of the screen to catch the eye.
  rings() {
    const { comparison, lens } = this;
    if (comparison.differences.length * lens.zoom ** 2 > 4 * MOST_RINGS) return;
    const centres = [];
    for (const index of comparison.differences) {
      const point = comparison.pointOf(comparison.pixelOf(index));
      const x = lens.screenX(point.x + 0.5), y = lens.screenY(point.y + 0.5);
      if (!centres.some((other) => Math.hypot(other.x - x, other.y - y) < RING_RADIUS)) centres.push({ x, y });
      if (centres.length > MOST_RINGS) return;
    }
    for (const { x, y } of centres) this.stroke(CHANGED, () => this.context.arc(x, y, RING_RADIUS, 0, 2 * Math.PI));
  }

  cells(colourOf, channel, textOf) {
    const { comparison, context, lens } = this;
    const changed = [];
    for (let y = Math.floor(lens.sheetY(0)); y < lens.sheetY(lens.height); y++) {
      for (let x = Math.floor(lens.sheetX(0)); x < lens.sheetX(lens.width); x++) {
        const pixel = comparison.pixelAt(x, y), colour = pixel && colourOf(pixel);
        if (!colour) continue;
        const cell = lens.cell({ x, y });
        if (comparison.level(pixel)) changed.push(cell);
        context.strokeStyle = "#80808060";
        context.lineWidth = 1;
        context.strokeRect(...cell);
        const channels = channel === ALL_CHANNELS ? comparison.channelsToShow(pixel, CHANNELS_IN_A_CELL) : [channel];
        const isNumbered = channel === ALL_CHANNELS && comparison.channels > CHANNELS_IN_A_CELL;
        const lines = channels.filter((c) => textOf(pixel, c))
          .map((c) => [(isNumbered ? `c${c}: ` : "") + textOf(pixel, c), comparison.differs(pixel, c)]);
        this.label(cell, lines, lightness(colour) > 0.5 ? "#000" : "#fff");
      }
    }
    this.stroke(CHANGED, () => changed.forEach((cell) => context.rect(...cell)));
  }

  label([left, top, width, height], lines, ink) {
    const { context } = this;
    for (const [n, [text, differs]] of lines.entries()) {
      const middle = top + height / 2 + (n - (lines.length - 1) / 2) * LINE_HEIGHT;
      context.fillStyle = "#000";
      if (differs) context.fillRect(left + 3, middle - LINE_HEIGHT / 2, width - 6, LINE_HEIGHT);
      context.fillStyle = differs ? CHANGED : ink;
      context.fillText(text, left + width / 2, middle + 1, width - 6);
    }
  }

  cursor(pixel) {
    this.stroke(ACCENT, () => this.context.rect(...this.lens.cell(this.comparison.pointOf(pixel))));
  }

  // Shows what another lens sees, unless it sees everything.
  frame(other) {
    const { comparison, lens } = this;
    const left = Math.max(0, other.sheetX(0)), right = Math.min(comparison.width, other.sheetX(other.width));
    const top = Math.max(0, other.sheetY(0)), bottom = Math.min(comparison.height, other.sheetY(other.height));
    if (right - left >= comparison.width && bottom - top >= comparison.height) return;
    const [x, y] = [lens.screenX(left) - 4, lens.screenY(top) - 4];
    this.stroke(ACCENT, () => this.context.rect(x, y, lens.screenX(right) + 4 - x, lens.screenY(bottom) + 4 - y), 1.5);
  }

  // Edged with black, so that it shows on any picture.
  stroke(colour, trace, width = 2) {
    const { context } = this;
    context.beginPath();
    trace();
    for (const [strokeStyle, lineWidth] of [["#000", width + 2], [colour, width]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
  }
}

// Actual less expected: exact for integers, and to three digits for floats.
function changeText(comparison, pixel, channel) {
  if (!comparison.differs(pixel, channel)) return comparison.level(pixel) ? "=" : "";
  const change = comparison.actual.value(pixel, channel) - comparison.expected.value(pixel, channel);
  if (!comparison.actual.isFloat) return (change > 0 ? "+" : "") + change;
  if (!change || !Number.isFinite(change)) return "differs";
  return (change > 0 ? "+" : "") + floatText(Number(change.toPrecision(3)), false);
}

// The least zoom at which a cell holds its values, judged from a sample of them. A longer one is squeezed, never cut.
function zoomForValues(comparison, pixel) {
  const { slices, height, width } = comparison.grid;
  const count = slices * height * width;
  const scattered = Array.from({ length: 64 }, (_, n) => Math.floor(count * n * 0.618) % count);
  const sample = [pixel, ...scattered.map((index) => comparison.pixelOf(index))];
  const lengths = sample.flatMap((each) => comparison.pictures.flatMap((picture) =>
    comparison.channelsToShow(each, CHANNELS_IN_A_CELL).map((c) => picture.text(each, c).length)));
  const characters = Math.max(4, ...lengths) + (comparison.channels > CHANNELS_IN_A_CELL ? 4 : 0);
  const lines = Math.min(comparison.channels, CHANNELS_IN_A_CELL);
  return Math.ceil(Math.max(characters * CHARACTER_WIDTH, lines * LINE_HEIGHT) + 10);
}
