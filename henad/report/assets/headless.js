// The little of a browser that Vega needs to draw an SVG, for pdf.py. It goes before Vega itself.

// Helvetica's widths from the space to the tilde, in thousandths of the font's size. Vega lays out labels by them.
const WIDTHS = [
  278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
  556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
  722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
  556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
  260, 334, 584,
];
const FIRST_WIDE_CHARACTER = 0x2e80;

const pen = {
  font: "",
  measureText(text) {
    const codes = [...text].map((character) => character.codePointAt(0));
    const widthOf = (code) => WIDTHS[code - 32] ?? (code < FIRST_WIDE_CHARACTER ? 584 : 1000);
    const width = codes.reduce((sum, code) => sum + widthOf(code), 0);
    return { width: (width * this.font.match(/([\d.]+)px/)[1]) / 1000 };
  },
};
let drawn = {};
const nothing = () => {};
const fail = (...causes) => (drawn.error = causes.join(" "));
const element = {
  getContext: () => pen,
  classList: { add: nothing, remove: nothing },
  style: {},
  childNodes: [],
  setAttribute: nothing,
  removeAttribute: nothing,
  addEventListener: nothing,
  removeEventListener: nothing,
  appendChild: (child) => child,
};

Object.assign(globalThis, {
  window: globalThis,
  document: { createElement: () => element },
  console: { log: nothing, warn: nothing, error: fail },
  setTimeout: nothing,
  clearTimeout: nothing,
  setInterval: nothing,
  clearInterval: nothing,
  structuredClone: (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value))),
});

/** The `svg` of the last `draw`, or its `error`, once the pending jobs are done. */
export const outcome = () => drawn;

export function draw(vegaLite) {
  drawn = {};
  const options = { renderer: "none", mode: "vega-lite", actions: false, defaultStyle: false, tooltip: false };
  globalThis
    .vegaEmbed(element, vegaLite, options)
    .then(async ({ view, finalize }) => {
      drawn.svg = await view.toSVG();
      finalize();
    })
    .catch(fail);
}
