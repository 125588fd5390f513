// What a view is, and the pieces of Vega-Lite that views share. Fields have fixed names, so no user's text names one.

import { dateCell, outputLabels, withDateAxes } from "assets/dates.js";
import { study } from "assets/study.js";
import { isNumber } from "assets/tables.js";

/**
 * Each file in views/ adds one view, and their names give the order. It serves both the page and the PDFs.
 *
 * - `id` and `title` name its section. It is left out unless `shown`.
 * - `build(controls)` returns `figures`, each with a `name`, `rows` and the `panels` that are stacked to draw them, and
 *   the sentences of their `caption`. `controls.choose(label, options, first)` adds a menu and returns its value. An
 *   option is a text, or a value and a text. `controls.output()` and `controls.configs()` are shared by all views.
 * - In the app, a click on a mark picks the run or the config of its row's `run_id`, `config_id` or `candidate_id`. A
 *   figure whose rows lack those can have `configsOf(row, markType)`, which gives the ids.
 * - `printed()` lists the settings that --figures saves, each as values by label. Other menus stay as they open.
 */
export const views = [];

export function view({ shown, printed = () => [{}], ...parts }) {
  if (shown) views.push({ printed, ...parts });
}

export const forEachOutput = (settings = [{}]) =>
  study.opening.outputs.flatMap((Output) => settings.map((setting) => ({ Output, ...setting })));

/** The options as pairs, and the first of `wishes` that is on offer. */
export function menu(given, ...wishes) {
  const options = given.map((option) => (Array.isArray(option) ? option : [option, `${option}`]));
  return { options, value: [...wishes, options[0][0]].find((wish) => options.some(([option]) => option === wish)) };
}

export const captionText = (sentences) => sentences.filter(Boolean).join(" ");

export const INK = "#1f2933";
export const GREY = "#7b8794";
export const PALE = "#e4e7eb";
// Okabe and Ito's colours, which readers with colour blindness can tell apart, then four more.
export const PALETTE = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #332288 #882255 #999933 #555555".split(" ");

const THEME = {
  font: "Helvetica, Arial, Liberation Sans, sans-serif",
  aria: false,
  background: "white",
  padding: 8,
  numberFormat: ",.12~g", // left to itself, Vega labels a constant 1.67 as 2
  view: { stroke: null },
  concat: { spacing: 10 },
  axis: {
    labelFontSize: 11,
    titleFontSize: 12,
    titleFontWeight: "normal",
    titlePadding: 8,
    labelColor: INK,
    titleColor: INK,
    domainColor: GREY,
    tickColor: GREY,
    gridColor: "#eef0f3",
    labelLimit: 520,
  },
  axisX: { grid: false, labelAngle: 0, labelOverlap: "greedy", labelSeparation: 6 },
  axisQuantitative: { tickCount: 6 },
  legend: { labelFontSize: 11, titleFontSize: 11, titleFontWeight: "normal", labelLimit: 680 },
  range: { category: PALETTE, ramp: { scheme: "viridis" }, heatmap: { scheme: "viridis" } },
  mark: { color: PALETTE[0] },
};

/** Vega marks the rows that it is given, so it gets copies. */
export function vegaLiteOf({ rows, panels, params = [] }) {
  const data = { values: rows.map((row) => ({ ...row, ...dateCell(row) })) };
  return { config: THEME, resolve: { scale: { x: "shared" } }, params, data, vconcat: withDateAxes(panels, rows) };
}

export const panel = (width, height, encoding, ...layers) => ({ width, height, encoding, layer: layers.filter(Boolean) });

/** `where` is an expression that picks the layer's rows. */
export function layer(type, encoding = {}, { where, ...style } = {}) {
  return {
    transform: where ? [{ filter: where }] : [],
    mark: { type, tooltip: { content: "data" }, ...style },
    encoding,
  };
}

export const has = (field) => `isValid(datum.${field})`;
export const lacks = (field) => `!${has(field)}`;

export const PADDED = { nice: false, padding: 12 };
export const LOG = { type: "log", ...PADDED };
export const LEGEND_ABOVE = { title: null, orient: "top", symbolOpacity: 1, columns: 5 };
export const LEGEND_BELOW = { title: null, orient: "bottom", direction: "vertical", symbolType: "stroke", symbolOpacity: 1 };
export const CROSS = { where: lacks("value"), shape: "cross", angle: 45, filled: true, color: INK, size: 45 };

export function number(field, title, scale = {}) {
  return { field, type: "quantitative", title, scale: scale.type === "log" ? scale : { zero: false, ...scale } };
}

export const wording = new Map(study.wording.names.map(([name, title, lower, unit]) => [name, { title, lower, unit }]));
/** What a stat or an output is called at the start of a title, and within one. */
export const titleFor = (name) => wording.get(name)?.title ?? name;
export const inTitle = (name) => wording.get(name)?.lower ?? name;

/** A title for an axis that has the unit of the stat or output `name`. */
export function withUnit(name, note, text = titleFor(name)) {
  const notes = [wording.get(name)?.unit, note].filter(Boolean);
  return notes.length ? `${text} (${notes.join("; ")})` : text;
}

export const WHOLE = { axis: { tickMinStep: 1 } };
export const TICK = { ...number("tick", study.wording.tick, { nice: false }), ...WHOLE };
export const byGroup = (domain, legend = null) => ({ field: "group", type: "nominal", scale: { domain }, legend });
export const rowAxis = (field, domain) => ({
  field,
  type: "nominal",
  title: null,
  scale: { domain },
  axis: { ticks: false, labelPadding: 8 },
});

export function span(channel, title, scale, [low, high] = ["low", "high"]) {
  return { [channel]: number(low, title, scale), [`${channel}2`]: { field: high } };
}

export function shade(rows, title, field = "value") {
  return {
    field,
    type: "quantitative",
    title,
    legend: rows.some((row) => isNumber(row[field])) ? { titleOrient: "right", tickCount: 5 } : null,
  };
}

/** The same for an output's `statistic`, whose mean may be a date. */
export function outputShade(rows, output, statistic) {
  const hasUnit = ["mean", "SD"].includes(statistic);
  const color = shade(rows, hasUnit ? withUnit(output, statistic) : `${titleFor(output)} (${statistic})`);
  const values = statistic === "mean" ? rows.map((row) => row.value) : [];
  const { labelFlush: _, ...labels } = outputLabels(output, values);
  return { ...color, legend: color.legend && { ...color.legend, ...labels } };
}

export const around = (value, half) => ({
  value,
  low: isNumber(half) ? value - half : null,
  high: isNumber(half) ? value + half : null,
});

/** An axis title names an interval only if one is drawn, so that a bare dot does not pass for a precise one. */
export function titleOf(output, centre, interval, rows, text) {
  return withUnit(output, rows.some((row) => isNumber(row.low)) ? `${centre}, ${interval}` : centre, text);
}

export function meanChannel(output, whiskers, rows, scale) {
  const axis = outputLabels(output, scale.domain ?? []);
  return { ...number("value", titleOf(output, "mean", whiskers, rows), scale), axis };
}

/** The 97.5% quantile of Student's t. */
export const student = (degrees) => study.student[degrees - 1] ?? 1.959964 + 2.372272 / degrees;

/** Whether an empty cell of this output is a run that never got there. */
export const isFirst = (output) => study.first_outputs.includes(output);
