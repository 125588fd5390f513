import {
  forEachOutput, GREY, INK, inTitle, isFirst, layer, number, PADDED, panel, rowAxis, span, titleFor, view, withUnit,
} from "assets/charts.js";
import { cutWords } from "assets/configs.js";
import { isDated, outputLabels } from "assets/dates.js";
import { study } from "assets/study.js";
import { counted, isNumber, rowsOf, short, total } from "assets/tables.js";

const comparisons = study.scenarios;
const EXTREMES = ["lowest", "highest"];

const forEachSetting = () =>
  forEachOutput(comparisons.settings.slice(0, comparisons.printed).map(([Setting]) => ({ Setting })));

/** The menus that the views of scenarios share, and the rows that they choose. */
function chooseScenarios({ choose, output: chooseOutput }) {
  const { names, settings } = comparisons;
  const output = chooseOutput();
  const setting = choose("Setting", settings, settings[0][0]);
  const isChosen = (row) => Math.floor(row.config_id / names.length) === setting;
  const found = rowsOf(comparisons.outputs[output]).filter(isChosen);
  const text = settings.find(([id]) => id === setting)[1];
  const suffix = settings.length > 1 ? `${output} ${text}` : output;
  const runsOf = (row) => comparisons.replicates?.[row.config_id] ?? study.replicates;
  const words = [
    text && `The setting is ${text}.`,
    study.has_precision && "Scenarios are compared on the replicates that they share.",
    found.some((row) => row.n < runsOf(row)) &&
      `Runs that failed or ${isFirst(output) ? "never reached the threshold" : "have no value"} are left out.`,
    cutWords(
      total(found, (row) => row.cut ?? 0),
      total(found, runsOf),
    ),
  ];
  return { output, suffix, words, found: found.map((row) => ({ ...row, group: names[row.config_id % names.length] })) };
}

/** A row for each scenario, with its mean's interval as a bar on the thin line of its runs' range. */
function intervalFigure(name, found, [mean, low, high], quantity, countOf, atZero) {
  const intervals = `mean, 95% CI (bar) and 95% of ${comparisons.unit}s (line)`;
  const title = study.replicates > 1 ? [withUnit(quantity), intervals] : withUnit(quantity);
  const rows = found.map((row) => ({
    scenario: row.group,
    value: row[mean],
    low: row[`${mean}_ci95_low`],
    high: row[`${mean}_ci95_high`],
    q025: row[low],
    q975: row[high],
    n: countOf(row),
  }));
  const labelOf = (row) =>
    study.has_precision || row.n < study.replicates ? `${row.scenario} (n = ${short(row.n)})` : row.scenario;
  const drawn = rows.map((row) => ({ ...row, label: labelOf(row) }));
  const { names } = comparisons;
  const color = { field: "scenario", type: "nominal", scale: { domain: names }, legend: null };
  const y = rowAxis(
    "label",
    drawn.map((row) => row.label),
  );
  const scale = { ...PADDED, ...(atZero ? { zero: true } : {}) };
  const ends = rows.flatMap((row) => [row.value, row.low, row.high, row.q025, row.q975]);
  const axis = atZero ? {} : outputLabels(quantity, ends);
  const chart = panel(
    420,
    { step: 28 },
    {},
    atZero && { mark: { type: "rule", color: GREY, strokeDash: [3, 3] }, encoding: { x: { datum: 0 } } },
    layer("rule", { y, ...span("x", title, scale, ["q025", "q975"]), color }, { strokeWidth: 1.2 }),
    layer("rule", { y, ...span("x", title, scale), color }, { strokeWidth: 7, opacity: 0.55 }),
    layer("tick", { y, x: { ...number("value", title, scale), axis }, color }, { size: 15, thickness: 2, opacity: 1 }),
  );
  return { name, rows: drawn, panels: [chart] };
}

view({
  id: "scenarios",
  title: "Scenarios",
  shown: comparisons && study.outputs.length,
  printed: forEachSetting,
  build(controls) {
    const { output, suffix, words, found } = chooseScenarios(controls);
    const base = comparisons.names[comparisons.baseline];
    const others = found.filter((row) => row.group !== base);
    const hasShare = !isDated(output) && others.some((row) => isNumber(row.averted));
    const against = (kind, title) =>
      intervalFigure(
        `scenarios ${kind} ${suffix}`,
        others,
        [kind, `${kind}_q025`, `${kind}_q975`],
        `${title}, against ${base}`,
        (row) => row.pairs,
        true,
      );
    const { unit } = comparisons;
    return {
      figures: [
        intervalFigure(`scenarios ${suffix}`, found, ["mean", "q025", "q975"], output, (row) => row.n, false),
        others.length && against("difference", withUnit(output, null, `Difference in ${inTitle(output)}`)),
        hasShare && against("averted", `${titleFor(output)} averted (%)`),
      ].filter(Boolean),
      caption: [
        study.replicates > 1
          ? `The bar says how well the runs pin down the mean. The thin line shows how much ${unit}s differ.`
          : "A mark is one run, which has no interval.",
        others.length && `Differences from ${base} are paired by ${unit}.`,
        hasShare && "The percentage averted is that of the means, and is negative for a rise.",
        hasShare &&
          others.some((row) => row.averted_n < row.pairs) &&
          `Its thin line leaves out the ${unit}s in which ${base} has 0.`,
        ...words,
      ],
    };
  },
});

view({
  id: "best-scenario",
  title: "Best scenario",
  shown: comparisons?.names.length > 1 && study.outputs.length && study.replicates > 1,
  printed: forEachSetting,
  build(controls) {
    const { output, suffix, words, found } = chooseScenarios(controls);
    const rows = EXTREMES.flatMap((extreme) =>
      found.map((row) => ({ scenario: row.group, extreme, value: row[`chance_${extreme}`], n: row.compared })),
    );
    const { names, unit } = comparisons;
    const color = { field: "scenario", type: "nominal", scale: { domain: names }, legend: null };
    const figure = (extreme) => {
      const x = { ...number("value", `Chance of the ${extreme} ${inTitle(output)}`, { domain: [0, 1] }), axis: { format: "%" } };
      const text = { field: "value", format: ".0%" };
      const bars = layer("bar", { color }, { size: 16 });
      const shares = layer("text", { text }, { align: "left", dx: 4, color: INK, fontSize: 11 });
      return {
        name: `scenarios ${extreme} ${suffix}`,
        rows: rows.filter((row) => row.extreme === extreme),
        panels: [panel(300, { step: 28 }, { x, y: rowAxis("scenario", names) }, bars, shares)],
      };
    };
    return {
      figures: EXTREMES.map(figure),
      caption: [
        `The share of ${counted(found[0].compared, unit)} in which each scenario has the lowest or the highest value.`,
        "The scenarios share their seeds, and those that tie share the count.",
        found[0].compared < study.replicates && `A ${unit} counts only if every scenario has a value.`,
        ...words,
      ],
    };
  },
});
