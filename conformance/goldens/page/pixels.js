// The arrays that embedding.py packed, and where each of their pixels lies in the picture.

const ARRAY_OF = {
  bool: Uint8Array, uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  float16: Float32Array, float32: Float32Array, float64: Float64Array,
};
const ALL_CHANNELS = -1;

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rgb = (red, green, blue) => 0xff000000 | (blue << 16) | (green << 8) | red;
const NAN_COLOUR = rgb(255, 0, 255);

async function unpack(text, valueBytes) {
  const binary = atob(text);
  const deflated = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) deflated[i] = binary.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const steps = new Uint8Array(await new Response(stream).arrayBuffer());
  const bytes = new Uint8Array(steps.length);
  for (let lane = 0, from = 0, byte = 0; lane < valueBytes; lane++) {
    for (let to = lane; to < bytes.length; to += valueBytes) bytes[to] = byte = (byte + steps[from++]) & 255;
  }
  return bytes;
}

// The fewest digits that no other float of its width shares.
function floatText(value, isSingle) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf";
  if (Object.is(value, -0)) return "-0.0";
  let shortest = value;
  for (let digits = 9; isSingle && digits > 0; digits--) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) shortest = rounded;
  }
  const needsExponent = value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e16);
  const text = needsExponent ? shortest.toExponential() : String(shortest);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

// One side's array, as [slice, c, y, x].
class Picture {
  constructor({ type, shape, range }, bytes) {
    [this.slices, this.channels, this.height, this.width] = shape;
    [this.black, this.white] = range;
    this.isFloat = type.startsWith("float");
    this.isColour = this.channels === 3 || this.channels === 4;
    this.values = new ARRAY_OF[type](bytes.buffer);
  }

  has({ slice, y, x }, channel = 0) {
    return slice < this.slices && channel < this.channels && y < this.height && x < this.width;
  }

  value({ slice, y, x }, channel) {
    return this.values[((slice * this.channels + channel) * this.height + y) * this.width + x];
  }

  text(pixel, channel) {
    if (!this.has(pixel, channel)) return "none";
    const value = this.value(pixel, channel);
    return this.isFloat ? floatText(value, this.values instanceof Float32Array) : String(value);
  }

  // Zero, which is transparent, where the array has no such pixel.
  colour(pixel, channel) {
    if (!this.has(pixel, channel)) return 0;
    if (channel === ALL_CHANNELS && this.isColour) {
      const red = this.shade(pixel, 0), green = this.shade(pixel, 1), blue = this.shade(pixel, 2);
      return Number.isNaN(red + green + blue) ? NAN_COLOUR : rgb(red, green, blue);
    }
    const first = Math.max(channel, 0), count = channel === ALL_CHANNELS ? this.channels : 1;
    let grey = 0;
    for (let c = first; c < first + count; c++) grey += this.shade(pixel, c) / count;
    return Number.isNaN(grey) ? NAN_COLOUR : rgb(grey, grey, grey);
  }

  shade(pixel, channel) {
    // Halved, since the whole range of a float64 is wider than the largest one.
    const share = (Number(this.value(pixel, channel)) / 2 - this.black / 2) / (this.white / 2 - this.black / 2);
    return Math.round(255 * clamp(share, 0, 1));
  }
}

// Both sides on one sheet, which holds the slices in a grid. A point is {x, y} on the sheet; a pixel is {slice, y, x}.
class Comparison {
  static async unpack(data) {
    const bytes = {};
    for (const [side, { type, data: text }] of Object.entries(data.images)) {
      bytes[side] = await unpack(text, ARRAY_OF[type].BYTES_PER_ELEMENT);
    }
    const levels = data.levels && (await unpack(data.levels, 1));
    if (data.isXored) for (let i = 0; i < bytes.actual.length; i++) bytes.actual[i] ^= bytes.expected[i];
    return new Comparison(data, bytes, levels);
  }

  constructor({ grid, origin, rank, outerExtents, images, palette }, bytes, levels) {
    Object.assign(this, { grid, origin, rank, outerExtents, levels });
    for (const side in images) this[side] = new Picture(images[side], bytes[side]);
    this.pictures = [this.expected, this.actual].filter(Boolean);
    this.channels = Math.max(...this.pictures.map((picture) => picture.channels));
    this.width = grid.columns * (grid.width + 1) - 1;
    this.height = Math.ceil(grid.slices / grid.columns) * (grid.height + 1) - 1;
    [this.greys, this.smallest, this.largest] = palette;
    this.ramp = Array.from({ length: 256 }, (_, level) =>
      rgb(...this.smallest.map((low, c) => Math.round(low + ((this.largest[c] - low) * level) / 255))));
    // Indices into `levels`, in the order that the table lists them.
    this.differences = new Uint32Array(levels ? levels.reduce((count, level) => count + (level > 0), 0) : 0);
    for (let i = 0, found = 0; found < this.differences.length; i++) if (levels[i]) this.differences[found++] = i;
  }

  // Null off the sheet and between slices.
  pixelAt(sheetX, sheetY) {
    if (sheetX < 0 || sheetY < 0 || sheetX >= this.width) return null;
    const { slices, columns, height, width } = this.grid;
    const column = Math.floor(sheetX / (width + 1)), row = Math.floor(sheetY / (height + 1));
    const pixel = { slice: row * columns + column, y: sheetY - row * (height + 1), x: sheetX - column * (width + 1) };
    return pixel.slice < slices && pixel.y < height && pixel.x < width ? pixel : null;
  }

  pointOf({ slice, y, x }) {
    const { columns, height, width } = this.grid;
    return { x: (slice % columns) * (width + 1) + x, y: Math.floor(slice / columns) * (height + 1) + y };
  }

  indexOf({ slice, y, x }) {
    return (slice * this.grid.height + y) * this.grid.width + x;
  }

  pixelOf(index) {
    const { height, width } = this.grid;
    return { slice: Math.floor(index / (width * height)), y: Math.floor(index / width) % height, x: index % width };
  }

  level(pixel) {
    return this.levels ? this.levels[this.indexOf(pixel)] : 0;
  }

  // Object.is has the rule of conformance.comparison: NaN equals NaN, and 0.0 is not -0.0.
  differs(pixel, channel) {
    const isShared = this.pictures.every((picture) => picture.has(pixel, channel));
    return isShared && this.level(pixel) > 0 && !Object.is(this.expected.value(pixel, channel), this.actual.value(pixel, channel));
  }

  differencesBefore(pixel) {
    const index = this.indexOf(pixel);
    let low = 0, high = this.differences.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.differences[middle] < index) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // At most `limit` channels in order, with those that differ never crowded out by those that do not.
  channelsToShow(pixel, limit) {
    const channels = Array.from({ length: this.channels }, (_, c) => c);
    if (channels.length <= limit) return channels;
    channels.sort((a, b) => this.differs(pixel, b) - this.differs(pixel, a));
    return channels.slice(0, limit).sort((a, b) => a - b);
  }

  differenceColour(pixel) {
    const level = this.level(pixel);
    if (level) return this.ramp[level];
    if (!this.pictures.every((picture) => picture.has(pixel))) return 0;
    const [darkest, lightest] = this.greys;
    const grey = darkest + (lightest - darkest) * lightness(this.expected.colour(pixel, ALL_CHANNELS));
    return rgb(grey, grey, grey);
  }

  place({ slice, y, x }) {
    const axes = [`x=${x + this.origin[0]}`, `y=${y + this.origin[1]}`].slice(0, this.rank);
    if (!this.outerExtents) axes.push(`slice ${slice}`);
    for (const [n, extent] of (this.outerExtents ?? []).entries()) {
      axes.push(`dim${3 + n}=${slice % extent}`);
      slice = Math.floor(slice / extent);
    }
    return axes.join(", ") || "the value";
  }
}

function lightness(colour) {
  return (0.3 * (colour & 255) + 0.59 * ((colour >> 8) & 255) + 0.11 * ((colour >> 16) & 255)) / 255;
}
