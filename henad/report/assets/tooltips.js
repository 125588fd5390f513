// What a mark's tooltip says: its row, in the words of the figure's axes. A field that has no words is left out.

import { study } from "assets/study.js";
import { isNumber, short } from "assets/tables.js";

const DIGITS = 5;
const NAMES = {
  config_id: study.noun.replace(/./, (initial) => initial.toUpperCase()),
  candidate_id: "Candidate",
  run_id: "Run",
  scenario: "Scenario",
  stratum: "Stratum",
  factor: "Factor",
  change: "Change",
  date: "Date",
  until: "Until tick",
  observed: "Observed",
  median: "Median",
  mu: "Mean effect, μ",
  sigma: "SD of the effects, σ",
  noise: "Noise alone",
  weight: "Weight",
  samples: "Base samples",
  evaluations: "Evaluations",
  replicates: "Replicates",
  configs: `Pooled ${study.noun}s`,
  n: "Sample size",
  runs: "Runs",
  share: "Share with a value",
  failed: "Failed runs",
  cut: "Runs cut short",
  baseline_cut: "The baseline's runs cut short",
};
const USUAL = { group: "all", configs: 1, share: 1, failed: 0, cut: 0, baseline_cut: 0 };
const RANGES = [
  ["low", "high", "Interval"],
  ["q25", "q75", "Middle 50%"],
  ["q025", "q975", "Middle 95%"],
  ["min", "max", "Range"],
  ["x_low", "x_high", "Interval across"],
  ["y_low", "y_high", "Interval up"],
  ["earliest", "latest", "Starts at tick"],
  ["x_min", "x_max"],
  ["y_min", "y_max"],
];
const RANGE_ENDS = RANGES.flatMap(([low, high]) => [low, high]);

/** Each field that an axis or a legend names, with that title. */
function titlesIn(part) {
  const own = Object.values(part.encoding ?? {}).map((channel) => [channel.field, channel.title ?? channel.legend?.title]);
  const inner = [...(part.layer ?? []), ...(part.spec ? [part.spec] : [])].flatMap(titlesIn);
  return [...own.filter(([field, title]) => field && title).map(([field, title]) => [field, [title].flat().join(" ")]), ...inner];
}

/** An id is no quantity, and has no separators. */
const cellText = (row, field) => (isNumber(row[field]) && !field.endsWith("_id") ? short(row[field], DIGITS) : `${row[field]}`);

/** For Vega's `formatTooltip`, which is given the row and a function that keeps text from being read as HTML. */
export function tooltipFor({ panels }) {
  const titles = Object.fromEntries([["value", "Value"], ...panels.flatMap(titlesIn)]);
  const names = { ...titles, ...NAMES };
  return (row, escaped) => {
    const has = (field) => (row[field] ?? null) !== null && row[field] !== USUAL[field];
    const linesOf = (fields) =>
      fields.filter((field) => has(field) && !RANGE_ENDS.includes(field)).map((field) => [names[field], cellText(row, field)]);
    const ranges = RANGES.filter(([low, high]) => has(low) && has(high)).map(([low, high, name = titles[low]]) => [
      name,
      `${cellText(row, low)} to ${cellText(row, high)}`,
    ]);
    const drawn = ["date", ...Object.keys(row).filter((field) => field in titles)];
    const others = Object.keys(NAMES).filter((field) => !drawn.includes(field));
    const heading = has("group") && !titles.group ? row.group : row.candidate;
    const cells = [...linesOf(drawn), ...ranges, ...linesOf(others)].map(
      ([name, text]) => `<tr><td class="key">${escaped(name)}</td><td class="value">${escaped(text)}</td></tr>`,
    );
    return `${heading ? `<h2>${escaped(heading)}</h2>` : ""}<table>${cells.join("")}</table>`;
  };
}
