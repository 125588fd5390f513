import { chooseBlocks, figureName, LETTER_PIXELS, points } from "assets/blocks.js";
import {
  byGroup, forEachOutput, GREY, has, INK, inTitle, lacks, layer, LEGEND_ABOVE, number, panel, rowAxis, span, view,
} from "assets/charts.js";
import { cutWords } from "assets/configs.js";
import { study } from "assets/study.js";
import { distinct, extent, isNumber, rowsOf, total } from "assets/tables.js";

const effects = rowsOf(study.morris);
const screened = study.blocks.filter((block) => block.design === "morris");
const [WIDTH, HEIGHT, LINE_PIXELS] = [400, 300, 13];
const [MEAN_EFFECT, NOISE] = ["μ* (95% CI)", "Noise alone"];

function ranking(name, output, rows) {
  const title = `Mean absolute effect on ${inTitle(output)}, μ*`;
  const noises = rows
    .filter((row) => row.noise > 0)
    .map(({ factor, noise }) => ({ factor, group: NOISE, value: noise }));
  const chart = panel(
    WIDTH - 60,
    { step: 24 },
    {
      y: rowAxis("factor", distinct(rows.map((row) => row.factor))),
      color: byGroup([MEAN_EFFECT, ...(noises.length ? [NOISE] : [])], LEGEND_ABOVE),
    },
    layer("bar", { x: number("value", title, { zero: true }) }, { where: has("mu"), opacity: 0.85, height: 15 }),
    layer("rule", { ...span("x", title, { zero: true }), color: { value: INK } }, { where: has("low") }),
    layer("tick", { x: number("value", title, { zero: true }) }, { where: lacks("mu"), thickness: 2.5, opacity: 1 }),
  );
  return { name, rows: [...rows.map((row) => ({ group: MEAN_EFFECT, ...row })), ...noises], panels: [chart] };
}

/** The largest effects get their names first, and a name that would cover another is left out. */
function labelled(rows, right, top) {
  const placed = [];
  return rows.map((row) => {
    const [x, y, width] = [(WIDTH * row.value) / right, (HEIGHT * row.sigma) / top, LETTER_PIXELS * row.factor.length];
    const covers = (other) => Math.abs(other.y - y) < LINE_PIXELS && x < other.x + other.width && other.x < x + width;
    const label = placed.some(covers) ? null : row.factor;
    placed.push({ x, y, width: label ? width : LINE_PIXELS });
    return { ...row, label };
  });
}

function plane(name, output, rows) {
  const [right, top] = ["value", "sigma"].map((key) => 1.08 * extent(rows.map((row) => row[key]))[1] || 1);
  const diagonal = [0, Math.min(right, top)].map((end) => ({ value: end, sigma: end }));
  const chart = panel(
    WIDTH,
    HEIGHT,
    {
      x: number("value", `Mean absolute effect on ${inTitle(output)}, μ*`, { domain: [0, right], nice: false }),
      y: number("sigma", "SD of the effects, σ", { domain: [0, top], nice: false }),
    },
    layer("line", {}, { where: lacks("factor"), color: GREY, strokeDash: [4, 4], strokeWidth: 1, tooltip: null }),
    layer("circle", {}, { where: has("factor"), size: 55, opacity: 1 }),
    layer("text", { text: { field: "label" } }, { where: has("label"), align: "left", dx: 6, dy: -7, color: INK }),
  );
  return { name, rows: [...labelled(rows, right, top), ...diagonal], panels: [chart] };
}

view({
  id: "screening",
  title: "Screening",
  shown: effects.length && screened.length,
  printed: () => forEachOutput(screened.map((Block) => ({ Block }))),
  build({ choose, output: chooseOutput }) {
    const output = chooseOutput();
    const [block] = chooseBlocks(choose, screened);
    const own = effects.filter((row) => row.output === output && row.block === block.id);
    const caveat = own[0].caveat.replaceAll("`", "");
    const rows = own
      .filter((row) => row.n)
      .map(({ factor, mu_star, ci95_low, ci95_high, mu, sigma, noise, n }) => {
        return { factor, value: mu_star, low: ci95_low, high: ci95_high, mu, sigma, noise, n };
      })
      .sort((a, b) => b.value - a.value);
    if (!rows.length) return { figures: [], caption: [caveat] };
    const spread = rows.filter((row) => isNumber(row.sigma));
    const figures = [
      ranking(figureName("morris", output, [block]), output, rows),
      spread.length && plane(figureName("morris sigma", output, [block]), output, spread),
    ].filter(Boolean);
    return {
      figures,
      caption: [
        caveat,
        "An elementary effect is the change in the output when one factor moves, scaled to the factor's whole range.",
        "A factor with a small μ* can be fixed.",
        rows.some((row) => row.noise > 0) && "One near its mark for noise has no effect that these replicates can show.",
        "A factor near or above the dashed line, where σ = μ*, acts nonlinearly or with others.",
        figures[1]?.rows.some((row) => row.label === null) && "Dots that crowd together are not all named.",
        cutWords(
          total(study.cut[output] ?? [], (runs) => runs),
          total(points, (at) => at.runs),
        ),
      ],
    };
  },
});
