// Where a grid's cells go. Each plane is a block of x by y cells, cut into bands if it is too wide.
const AXIS_FONT = "12px system-ui, sans-serif";
const [DIGIT, LABEL_HEIGHT, EDGE, HOLDS_WIDTH] = [8, 15, 5, 88];
const [NARROWEST_CELL, LONGEST_LINE, TALLEST_PAGE] = [8, 32, 2400];
const CELL_SIZES = [44, 38, 34, 30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 5, 4];

const powerOfTwoBelow = (number) => 2 ** Math.floor(Math.log2(Math.max(1, number)));
const labelWidth = (low, extent) => DIGIT * Math.max(String(low).length, String(low + extent - 1).length);
const labelsItsRows = (grid) => grid.role === "memory" && grid.folded.includes(1);

class Layout {
  // `widest` is the most cells across in any picture. All narrow alike, so that their columns compare.
  constructor(grid, size, room, widest) {
    const [across = 1, rows = 1] = grid.extents;
    const rank = grid.extents.length;
    // A long line wraps like a table: its bands are labelled at the left, and share one row of offsets above.
    this.isTable = rank === 1 && (across > LONGEST_LINE || across * size > room - 2 * EDGE);
    const labelled = this.isTable ? 0 : 1;
    this.left = EDGE + (labelled < rank ? labelWidth(grid.mins[labelled], grid.extents[labelled]) + 2 : 0);
    this.top = this.isTable ? 0 : rank ? LABEL_HEIGHT * (rank > 2 ? 2 : 1) : EDGE;
    this.headroom = this.isTable ? LABEL_HEIGHT : 0;
    const right = EDGE + (labelsItsRows(grid) ? HOLDS_WIDTH : 0);
    const inner = room - this.left - right;
    // A picture keeps its shape by narrowing its cells, down to a limit that rises as they are enlarged.
    const narrowest = rank > 1 ? clamp(Math.ceil(size / 2), Math.min(size, NARROWEST_CELL), size) : size;
    this.cellWidth = rank ? clamp(Math.floor(Math.min(inner / across, (room - 5 * DIGIT) / widest)), narrowest, size) : 3 * size;
    this.cellHeight = size;
    const most = Math.min(inner / this.cellWidth, rank === 1 && across < 1024 ? LONGEST_LINE : Infinity);
    this.columns = Math.max(1, across <= most ? across : powerOfTwoBelow(most));
    this.bands = Math.ceil(across / this.columns);
    this.rows = clamp(Math.floor(TALLEST_PAGE / size), 1, rows);
    this.strips = Math.ceil(rows / this.rows);
    this.blocks = grid.cells && (grid.cells / across / rows) * this.bands * this.strips;
    const captionWidth = rank > 2 ? DIGIT * planeName(grid, grid.first + grid.cells - 1).length : 0;
    this.blockWidth = this.left + Math.max(this.columns * this.cellWidth, captionWidth) + right;
    this.blockHeight = this.top + this.rows * size + (this.isTable ? 0 : EDGE);
    const abreast = this.bands > 1 ? 1 : Math.floor(room / this.blockWidth);
    this.abreast = clamp(abreast, 1, this.blocks);
    this.perPage = this.abreast * Math.max(1, Math.floor(TALLEST_PAGE / this.blockHeight));
    this.pages = Math.ceil(this.blocks / this.perPage);
    this.width = this.abreast * this.blockWidth;
    this.height = Math.max(1, Math.ceil(Math.min(this.blocks, this.perPage) / this.abreast)) * this.blockHeight;
    if (this.isTable) this.height += this.headroom + EDGE;
    Object.assign(this, { grid, across, down: rows });
  }

  // `first` is the cell in its top left corner, which is at (x, y) on the canvas.
  block(number) {
    const place = number % this.perPage;
    const column = (number % this.bands) * this.columns;
    const row = (Math.floor(number / this.bands) % this.strips) * this.rows;
    const plane = Math.floor(number / this.bands / this.strips);
    return {
      x: (place % this.abreast) * this.blockWidth + this.left,
      y: Math.floor(place / this.abreast) * this.blockHeight + this.top + this.headroom,
      first: this.grid.first + (plane * this.down + row) * this.across + column,
      columns: Math.min(this.columns, this.across - column),
      rows: Math.min(this.rows, this.down - row),
    };
  }

  blocksOn(page) {
    const first = page * this.perPage;
    return Array.from({ length: Math.min(this.perPage, this.blocks - first) }, (_, at) => this.block(first + at));
  }

  place(cell) {
    const index = cell - this.grid.first;
    const [column, line] = [index % this.across, Math.floor(index / this.across)];
    const [row, plane] = [line % this.down, Math.floor(line / this.down)];
    const number = (plane * this.strips + Math.floor(row / this.rows)) * this.bands + Math.floor(column / this.columns);
    const { x, y } = this.block(number);
    return {
      x: x + (column % this.columns) * this.cellWidth,
      y: y + (row % this.rows) * this.cellHeight,
      page: Math.floor(number / this.perPage),
    };
  }

  cellUnder(page, x, y) {
    for (const block of this.blocksOn(page)) {
      const [column, row] = [Math.floor((x - block.x) / this.cellWidth), Math.floor((y - block.y) / this.cellHeight)];
      const isInside = column >= 0 && column < block.columns && row >= 0 && row < block.rows;
      if (isInside) return block.first + row * this.across + column;
    }
    return NO_CELL;
  }
}

function planeName(grid, cell) {
  return pointOf(grid, cell).map((at, axis) => `${grid.axes[axis]} = ${at}`).slice(2).join(", ");
}
