// For the views of a few chosen configs.

import { around, byGroup, inTitle, rowAxis, student, titleFor, withUnit, wording } from "assets/charts.js";
import { study } from "assets/study.js";
import { counted, rowsOf, short } from "assets/tables.js";

export const MOST_CONFIGS = 10;
const LONGEST_LINE = Math.min(44, (study.width_mm ?? Infinity) / 3.2);
export const labels = new Map(study.labels);
export const runs = rowsOf(study.runs);
export const isFailed = (run) => study.failed_statuses.includes(run.status);
export const rowsFor = (ids, columns) => rowsOf(columns).filter((row) => ids.includes(row.config_id));
export const named = (config_id) => ({ config_id, group: labels.get(config_id) });
export const byConfig = (ids, legend) =>
  byGroup(
    ids.map((id) => labels.get(id)),
    labels.size === 1 && wording.size ? null : legend,
  );

export const BANDS = {
  ...(study.has_draws && { "median, 95% of draws": (row) => ({ value: row.median, low: row.q025, high: row.q975 }) }),
  "median, 10–90%": (row) => ({ value: row.median, low: row.q10, high: row.q90 }),
  "mean ± SD": (row) => around(row.mean, row.sd),
  "mean, 95% CI": (row) => around(row.mean, row.n > 1 ? (student(row.n - 1) * row.sd) / Math.sqrt(row.n) : null),
};

export const samplingWords = (column) => [
  study.curves.every > 1 &&
    `The curves have a point every ${short(study.curves.every)} ticks, and can miss a peak in between.`,
  study.curves.incidence.includes(column) &&
    `A point counts what happened in the ${counted(study.curves.stats_every, "tick")} before it.`,
];

export const heldWords = (column, bandRows) =>
  bandRows.some((row) => (row.running ?? row.n) < row.n) &&
  `A run that met the stop condition ${
    study.curves.incidence.includes(column) ? "counts nothing more" : "stays at its last sample"
  }.`;

export const cutWords = (cut, runs) =>
  cut > 0 &&
  `The stop condition cut the window short in ${short(cut)} of ${counted(runs, "run")}, ` +
    "whose values cover only the ticks that they reached, and are missing if there are none.";

export const fitWords = (output) =>
  study.replicates > 1 &&
  study.fits.some((fit) => fit.output === output) &&
  "These are the distances of single runs, which grow with the model's noise. " +
    "To choose a config, see the fit to the observations.";

/** What a fit compares with its observations. */
export function quantityOf({ stat, scale, rates, changes }) {
  const change = `${scale < 0 ? "Fall" : "Rise"} in ${inTitle(stat)}`;
  const [factor, quantity] = changes ? [Math.abs(scale), change] : [scale, titleFor(stat)];
  return factor === 1 && !rates.length
    ? withUnit(stat, null, quantity)
    : [quantity, ...(factor === 1 ? [] : [factor]), ...rates].join(" × ");
}

function wrapped(label) {
  const lines = [];
  for (const piece of label.split(/(?<=,) | (?=\(\d)/)) {
    if (lines.length && lines.at(-1).length + piece.length < LONGEST_LINE) lines.push(`${lines.pop()} ${piece}`);
    else lines.push(piece);
  }
  return lines;
}

/**
 * A row of a figure for each config: the `y` channel, the height, and `params` with the lines of the labels. `notesOf`
 * gives more lines for a config.
 */
export function configRows(ids, notesOf) {
  const lines = ids.map((id) => [...wrapped(labels.get(id)), ...notesOf(id)].filter(Boolean));
  const y = rowAxis("config_id", ids);
  const own = "labels[indexof(ids, datum.value)]";
  Object.assign(y.axis, { labelExpr: own, labelLineHeight: 12, labelOffset: { expr: `6 - 6 * length(${own})` } });
  return {
    y,
    height: { step: 10 + 12 * Math.max(2, ...lines.map((label) => label.length)) },
    params: [
      { name: "ids", value: ids },
      { name: "labels", value: lines },
    ],
  };
}
