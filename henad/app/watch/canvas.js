// Draws the frames that frames.py makes, and tells it what is in sight. A model's text enters only through textContent.

const { document, requestAnimationFrame, ResizeObserver } = window;
const SUBPIXELS = 4;
const MOST_CIRCLES = 4000;
const PALE = 0.4;
const MOST_ZOOM = 1e4;
const ARRAYS = { uint8: Uint8Array, int16: Int16Array, float32: Float32Array };

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const padded = (bytes) => Math.ceil(bytes / 4) * 4;

function unpacked(bytes, size, bits) {
  const items = new Uint8Array((bytes.length * 8) / bits);
  const mask = (1 << bits) - 1;
  for (let shift = 0, item = 0; shift < 8; shift += bits)
    for (let byte = 0; byte < bytes.length; byte++) items[item++] = (bytes[byte] >> shift) & mask;
  return items.subarray(0, size);
}

function decoded(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  let offset = 4 + padded(length);
  frame.data = {};
  for (const [name, type, size, bits] of frame.arrays) {
    const bytes = Math.ceil((size * bits) / 8);
    frame.data[name] =
      bits < 8 ? unpacked(new Uint8Array(buffer, offset, bytes), size, bits) : new ARRAYS[type](buffer, offset, size);
    offset += padded(bytes);
  }
  return frame;
}

/** The pixel of each of the 256 shades. */
function pixelsOf({ palette, outside }) {
  const bytes = new Uint8Array(1024);
  for (let shade = 0; shade < 256; shade++) {
    const color = palette[shade % palette.length].padEnd(9, "f");
    if (shade === outside) continue;
    for (let part = 0; part < 4; part++) bytes[4 * shade + part] = parseInt(color.substr(1 + 2 * part, 2), 16);
  }
  return new Uint32Array(bytes.buffer);
}

/** An image that is written pixel by pixel, and kept while its size stays. */
class Raster {
  canvas = element("canvas");

  pixels(width, height) {
    if (this.image?.width !== width || this.image?.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.image = new ImageData(width, height);
    }
    return new Uint32Array(this.image.data.buffer);
  }

  drawOn(pen, ...box) {
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    pen.drawImage(this.canvas, ...box);
  }
}

function drawCells(pen, raster, cells, shades) {
  const pixels = raster.pixels(cells.width, shades.length / cells.width);
  const colors = pixelsOf(cells);
  for (let cell = 0; cell < shades.length; cell++) pixels[cell] = colors[shades[cell]];
  pen.globalAlpha = cells.is_pale ? PALE : 1; // agents on them may have the same colours
  raster.drawOn(pen, ...cells.box);
  pen.globalAlpha = 1;
}

/** Its tip is `gap` short of the line's end, on the rim of the node there. */
function traceArrowhead(pen, [fromX, fromY, x, y], gap) {
  const angle = Math.atan2(fromY - y, fromX - x);
  const size = Math.min(2 * gap, 9);
  const [tipX, tipY] = [x + gap * Math.cos(angle), y + gap * Math.sin(angle)];
  for (const barb of [angle - 0.4, angle + 0.4]) {
    pen.moveTo(tipX, tipY);
    pen.lineTo(tipX + size * Math.cos(barb), tipY + size * Math.sin(barb));
  }
}

function drawEdges(pen, { palette, opacity, arrow_gap }, lines, shades) {
  pen.globalAlpha = opacity;
  pen.lineWidth = 1;
  for (const shade of new Set(shades)) {
    pen.strokeStyle = palette[shade % palette.length];
    pen.beginPath();
    for (let edge = 0; edge < shades.length; edge++) {
      if (shades[edge] !== shade) continue;
      pen.moveTo(lines[4 * edge], lines[4 * edge + 1]);
      pen.lineTo(lines[4 * edge + 2], lines[4 * edge + 3]);
      if (arrow_gap) traceArrowhead(pen, lines.subarray(4 * edge, 4 * edge + 4), arrow_gap);
    }
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

function drawCircles(pen, { palette, radius }, points, shades, isOutlined) {
  Object.assign(pen, { strokeStyle: "#ffffffb0", lineWidth: 1 });
  for (let agent = 0; agent < shades.length; agent++) {
    if (shades[agent] !== shades[agent - 1]) pen.fillStyle = palette[shades[agent] % palette.length];
    pen.beginPath();
    pen.arc(points[2 * agent] / SUBPIXELS, points[2 * agent + 1] / SUBPIXELS, radius, 0, 2 * Math.PI);
    pen.fill();
    if (isOutlined) pen.stroke();
  }
}

/** Many agents are stamped into pixels, which is ten times as quick as filling paths. */
function drawDots(pen, raster, agents, points, shades, { width, height }) {
  const side = Math.max(1, Math.round(2 * agents.radius));
  const across = width + 4 * side;
  const pixels = raster.pixels(across, height + 4 * side).fill(0);
  const colors = pixelsOf(agents);
  const stamp = [];
  for (let y = 0; y < side; y++)
    for (let x = 0; x < side; x++)
      if (Math.hypot(x + 0.5 - side / 2, y + 0.5 - side / 2) <= side / 2) stamp.push(y * across + x);
  const corner = 1.5 * side + 0.5;
  for (let agent = 0; agent < shades.length; agent++) {
    const first = ((points[2 * agent + 1] / SUBPIXELS + corner) | 0) * across + ((points[2 * agent] / SUBPIXELS + corner) | 0);
    const color = colors[shades[agent]];
    for (let dot = 0; dot < stamp.length; dot++) pixels[first + stamp[dot]] = color;
  }
  raster.drawOn(pen, -2 * side, -2 * side);
}

function drawMark(pen, [x, y, radius]) {
  pen.beginPath();
  pen.arc(x, y, radius + 5, 0, 2 * Math.PI);
  for (const [strokeStyle, lineWidth] of [["#fff", 4], ["#000", 2]]) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}

/** Until the next frame comes, the last is shifted and scaled to the viewport as it is now. */
function draw(pen, rasters, frame, viewport) {
  const { data, world, cells, agents, edges } = frame;
  pen.resetTransform();
  pen.clearRect(0, 0, viewport.width, viewport.height);
  if (!world) return;
  const scale = viewport.zoom / frame.viewport.zoom;
  const left = viewport.width / 2 - (viewport.x * world[2] + world[0]) * scale;
  const top = viewport.height / 2 - (viewport.y * world[3] + world[1]) * scale;
  pen.setTransform(scale, 0, 0, scale, left, top);
  Object.assign(pen, { imageSmoothingEnabled: false, fillStyle: frame.ground });
  if (frame.ground) pen.fillRect(...world);
  if (cells) drawCells(pen, rasters.cells, cells, data.cells);
  if (edges) drawEdges(pen, edges, data.edges, data.edge_shades);
  if (agents && data.shades.length <= MOST_CIRCLES && agents.radius > 1)
    drawCircles(pen, agents, data.points, data.shades, agents.radius > 3);
  else if (agents) drawDots(pen, rasters.agents, agents, data.points, data.shades, frame.viewport);
  if (frame.mark) drawMark(pen, frame.mark);
}

function legendOf({ title, keys = [], scale, ends, is_pale }) {
  const swatch = (background, className = "") => {
    const node = element("i", { className });
    Object.assign(node.style, { background, opacity: is_pale ? PALE : 1 });
    return node;
  };
  const parts = keys.map(([color, text]) => element("span", {}, swatch(color), text));
  if (scale) parts.push(element("span", {}, ends[0], swatch(`linear-gradient(to right, ${scale})`, "scale"), ends[1]));
  return title ? [element("b", { textContent: title }), ...parts] : parts;
}

function tableOf([heading, fields]) {
  const row = (cells) => element("tr", {}, ...cells.map((textContent) => element("td", { textContent })));
  const head = element("tr", {}, element("th", { textContent: heading, colSpan: 2 }));
  return element("table", {}, head, ...Object.entries(fields).map(row));
}

/** Fills `node` only when what it shows has changed. */
function show(node, content, make) {
  const key = JSON.stringify(content);
  if (node.shownKey !== key) node.replaceChildren(...make(content));
  node.shownKey = key;
}

function clockText({ tick, rate, world }) {
  if (!world) return "";
  const speed = rate ? ` · ${rate.toLocaleString("en", { maximumSignificantDigits: 3 })} a second` : "";
  return `Tick ${tick.toLocaleString("en")}${speed}`;
}

export function render({ model }) {
  const canvas = element("canvas", { role: "img", ariaLabel: "The run" });
  const [clock, legend, tables] = ["clock", "legend", ""].map((className) => element("div", { className }));
  const close = element("button", { textContent: "×", ariaLabel: "Stop inspecting", onclick: () => model.send_msg({ pick: null }) });
  const inspector = element("div", { className: "note inspector", hidden: true }, close, tables);
  const fit = element("button", { className: "note fit", textContent: "Show all", hidden: true });
  const empty = element("div", { className: "note empty", textContent: "There are no agents or cells to draw.", hidden: true });
  const stage = element("div", { className: "stage" }, canvas, empty, inspector, fit);
  const pen = canvas.getContext("2d");
  const rasters = { cells: new Raster(), agents: new Raster() };
  const viewport = { width: 1, height: 1, x: 0.5, y: 0.5, zoom: 1 };
  let [frame, drag, animation] = [null, null, 0];
  let news = { asks: true, has_moved: true };

  // The next frame is asked for as this one is drawn, so a hidden page asks for none.
  function refresh(more) {
    Object.assign(news, more);
    animation ||= requestAnimationFrame(() => {
      animation = 0;
      if (!stage.clientWidth) return;
      model.send_msg({ ...news, viewport: { ...viewport } });
      news = {};
      fit.hidden = viewport.zoom === 1;
      if (!frame) return;
      draw(pen, rasters, frame, viewport);
      canvas.dataset.frames = Number(canvas.dataset.frames ?? 0) + 1;
    });
  }

  function move({ x, y, zoom = viewport.zoom }, more = {}) {
    const reach = 0.5 - 0.5 / zoom ** 4; // so that the world slides back to the middle as all of it comes into sight
    Object.assign(viewport, { zoom, x: clamp(x, 0.5 - reach, 0.5 + reach), y: clamp(y, 0.5 - reach, 0.5 + reach) });
    refresh({ has_moved: true, ...more });
  }

  const density = () => canvas.width / stage.clientWidth;
  const worldSize = () => frame.world.slice(2).map((side) => (side * viewport.zoom) / frame.viewport.zoom / density());

  model.on("frame", () => {
    frame = decoded(model.frame);
    if (frame.is_following && !drag?.hasMoved) Object.assign(viewport, { x: frame.viewport.x, y: frame.viewport.y });
    clock.textContent = clockText(frame);
    const thinned = frame.edges?.stride > 1 ? [{ title: `1 link in ${frame.edges.stride} is drawn` }] : [];
    const legends = [frame.agents?.legend, frame.cells && { ...frame.cells.legend, is_pale: frame.cells.is_pale }, ...thinned].filter(Boolean);
    show(legend, legends, (all) => all.flatMap(legendOf));
    show(tables, frame.inspected ?? {}, (all) => Object.entries(all).map(tableOf));
    empty.hidden = !frame.is_empty;
    inspector.hidden = !tables.childElementCount;
    refresh({ asks: true });
  });

  model.on("msg:custom", ({ copy, picture, file, content, show_all }) => {
    if (show_all) fit.onclick();
    if (copy) navigator.clipboard?.writeText(copy).catch(() => {}); // the page shows the text too
    if (picture) element("a", { href: canvas.toDataURL(), download: picture }).click();
    if (file) {
      const href = URL.createObjectURL(new Blob([content]));
      element("a", { href, download: file }).click();
      URL.revokeObjectURL(href);
    }
  });

  fit.onclick = () => move({ x: 0.5, y: 0.5, zoom: 1 });
  canvas.onwheel = (event) => {
    if (!frame?.world) return;
    event.preventDefault();
    const zoom = clamp(viewport.zoom * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), 1, MOST_ZOOM);
    const [width, height] = worldSize().map((side) => side / (1 - viewport.zoom / zoom));
    const [dx, dy] = [event.offsetX - stage.clientWidth / 2, event.offsetY - stage.clientHeight / 2];
    move({ zoom, x: viewport.x + dx / width, y: viewport.y + dy / height });
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = frame?.world && { from: event, ...viewport };
  };
  canvas.onpointermove = (event) => {
    if (!drag) return;
    const [dx, dy] = [event.clientX - drag.from.clientX, event.clientY - drag.from.clientY];
    const [width, height] = worldSize();
    drag.hasMoved ||= Math.hypot(dx, dy) > 4;
    if (drag.hasMoved) move({ x: drag.x - dx / width, y: drag.y - dy / height }, { pans: true });
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.hasMoved) model.send_msg({ pick: [event.offsetX * density(), event.offsetY * density()] });
    drag = null;
  };

  const sizes = new ResizeObserver(() => {
    if (!stage.clientWidth) return;
    const pixels = (side) => clamp(Math.round(side * Math.min(window.devicePixelRatio, 2)), 1, 8000);
    const size = { width: pixels(stage.clientWidth), height: pixels(stage.clientHeight) };
    Object.assign(canvas, size);
    Object.assign(viewport, size);
    refresh({ has_moved: true });
  });
  sizes.observe(stage);
  // A notebook drops messages until its channels to the kernel are open.
  const retry = setInterval(() => (frame ? clearInterval(retry) : refresh({ asks: true, has_moved: true })), 1000);
  model.on("remove", () => {
    clearInterval(retry);
    sizes.disconnect();
    model.send_msg({ gone: true });
  });
  return element("div", { className: "picture" }, element("div", { className: "strip" }, clock, legend), stage);
}
