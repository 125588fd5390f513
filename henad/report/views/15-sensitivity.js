import { points } from "assets/blocks.js";
import {
  byGroup, forEachOutput, INK, inTitle, layer, LEGEND_ABOVE, number, panel, rowAxis, span, view,
} from "assets/charts.js";
import { cutWords } from "assets/configs.js";
import { study } from "assets/study.js";
import { distinct, rowsOf, total } from "assets/tables.js";

const { sobol } = study;
const ORDERS = { first: "First order", total: "Total", second: "Second order" };
const [MOST_LINES, MOST_PAIRS] = [8, 15];

function bars(name, output, rows, factors) {
  const shown = rows
    .filter((row) => factors.includes(row.factor))
    .map(({ order, ...row }) => ({ group: order, ...row }));
  const groups = distinct(shown.map((row) => row.group));
  const title = `Sobol index of ${inTitle(output)} (95% CI)`;
  const chart = panel(
    340,
    { step: 20 },
    { y: rowAxis("factor", factors), yOffset: { field: "group", scale: { domain: groups } } },
    layer(
      "bar",
      { x: number("value", title, { zero: true }), color: byGroup(groups, LEGEND_ABOVE) },
      { opacity: 0.85 },
    ),
    layer("rule", span("x", title, { zero: true }), { color: INK }),
  );
  return { name, rows: shown, panels: [chart] };
}

function convergence(output, rows, factors) {
  const shown = rows.filter((row) => row.order === ORDERS.total && factors.includes(row.factor));
  const y = number("value", `Total index of ${inTitle(output)} (95% CI)`);
  const chart = panel(
    420,
    220,
    {
      x: number("samples", "Base samples", { type: "log", base: 2, nice: false }),
      color: byGroup(factors, { ...LEGEND_ABOVE, columns: 3 }),
    },
    layer("area", span("y", y.title), { opacity: 0.15, tooltip: null }),
    layer("line", { y }, { strokeWidth: 1.6 }),
    layer("circle", { y }, { size: 20, opacity: 1 }),
  );
  return {
    name: `sobol convergence ${output}`,
    rows: shown.map(({ factor, ...row }) => ({ group: factor, ...row })),
    panels: [chart],
  };
}

view({
  id: "sensitivity",
  title: "Sensitivity",
  shown: sobol,
  printed: forEachOutput,
  build(controls) {
    if (sobol.refusal) return { figures: [], caption: [`There are ${sobol.refusal}.`] };
    const output = controls.output();
    if (sobol.refusals[output]) return { figures: [], caption: [`No indices, since ${sobol.refusals[output]}.`] };
    const rows = rowsOf(sobol.indices)
      .filter((row) => row.output === output)
      .map((row) => ({
        samples: row.samples,
        order: ORDERS[row.order],
        factor: [row.factor, row.with]
          .filter(Boolean)
          .map((column) => sobol.titles[column])
          .join(" and "),
        value: row.index,
        low: row.ci95_low,
        high: row.ci95_high,
      }));
    const whole = rows.filter((row) => row.samples === sobol.samples);
    const ranked = (order) =>
      whole
        .filter((row) => row.order === order)
        .sort((a, b) => b.value - a.value)
        .map((row) => row.factor);
    const [factors, pairs] = [ranked(ORDERS.total), ranked(ORDERS.second)];
    return {
      figures: [
        bars(`sobol ${output}`, output, whole, factors),
        convergence(output, rows, factors.slice(0, MOST_LINES)),
        ...(pairs.length ? [bars(`sobol pairs ${output}`, output, whole, pairs.slice(0, MOST_PAIRS))] : []),
      ],
      caption: [
        sobol.doubts[output].replaceAll("`", ""),
        "A first-order index is the share of the variance of the config means that a factor explains alone.",
        "A total index adds its interactions.",
        study.replicates > 1 && "An interval is for the index without noise, and allows for the choice of seeds.",
        cutWords(
          total(study.cut[output] ?? [], (runs) => runs),
          total(points, (at) => at.runs),
        ),
        "If the lines have not settled by the last sample count, raise the samples.",
        factors.length > MOST_LINES && `The lines are those of the ${MOST_LINES} largest indices.`,
        pairs.length > MOST_PAIRS && `Of ${pairs.length} pairs, the ${MOST_PAIRS} largest are drawn.`,
        `${sobol.noise[output].replace(/./, (initial) => initial.toUpperCase())}.`,
      ],
    };
  },
});
