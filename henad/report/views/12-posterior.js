import { optionLabels, widthOf } from "assets/blocks.js";
import { byGroup, INK, layer, LEGEND_ABOVE, LOG, number, PADDED, PALETTE, panel, view } from "assets/charts.js";
import { study } from "assets/study.js";
import { pairsOf, rowsOf, short, total } from "assets/tables.js";

const { marginals, dots } = study.posterior ?? {};
const [POSTERIOR, PRIOR] = ["Posterior", "Prior"];
const MOST_PAIRS = 15;
const color = { ...byGroup([], LEGEND_ABOVE), scale: { domain: [POSTERIOR, PRIOR], range: [PALETTE[0], INK] } };
const only = (group) => `datum.group == '${group}'`;

function probabilities({ axis, levels }, width) {
  const own = rowsOf(levels);
  const rows = [
    ...own.map(({ level, posterior }) => ({ group: POSTERIOR, level, value: posterior })),
    ...own.map(({ level, prior }) => ({ group: PRIOR, level, value: prior })),
  ];
  const domain = levels.level;
  const labels = axis.options ? optionLabels(domain, width) : {};
  const x = { field: "level", type: "nominal", title: axis.title, scale: { domain }, axis: labels };
  const layers = [
    layer("bar", {}, { where: only(POSTERIOR), opacity: 0.8 }),
    layer("tick", {}, { where: only(PRIOR), thickness: 2, opacity: 1, size: (0.8 * width) / domain.length }),
  ];
  const y = number("value", "Probability", { zero: true });
  return { rows, panels: [panel(width, 190, { x, y, color }, ...layers)] };
}

function densities({ axis, posterior, prior }, width) {
  const bins = rowsOf(posterior);
  const steps = [...bins, { ...bins.at(-1), from: bins.at(-1).to }];
  const rows = [
    ...steps.map(({ from, value }) => ({ group: POSTERIOR, x: from, value })),
    ...rowsOf(prior).map(({ from, to, value }) => ({ group: PRIOR, x: (from + to) / 2, value })),
  ];
  const x = channel("x", axis);
  x.scale = { ...x.scale, padding: 0 };
  const y = { ...number("value", axis.is_log ? "Density per decade" : "Density", { zero: true }), stack: null };
  const layers = [
    layer("area", {}, { where: only(POSTERIOR), interpolate: "step-after", opacity: 0.8 }),
    layer("line", {}, { where: only(PRIOR), strokeWidth: 1.5 }),
  ];
  return { rows, panels: [panel(width, 190, { x, y, color }, ...layers)] };
}

/** Those of a bar, or all those under a density. */
const particlesAt = ({ axis, levels }, values, level) =>
  dots.candidates.filter((_, row) => !levels || values[row] === (axis.options ? level : +level));

function estimate({ axis, levels, low, median, high }) {
  if (!axis.options) {
    const digits = Math.min(8, 2 + Math.max(1, Math.ceil(Math.log10(Math.abs(median) / (high - low || Infinity)))));
    return `${axis.title} ${short(median, digits)} (${short(low, digits)} to ${short(high, digits)})`;
  }
  const likeliest = rowsOf(levels).reduce((best, row) => (row.posterior > best.posterior ? row : best));
  return `${axis.title} ${likeliest.level} (probability ${short(likeliest.posterior, 2)})`;
}

view({
  id: "posterior",
  title: "Posterior",
  shown: marginals,
  build() {
    const width = widthOf(Math.max(2, marginals.length));
    const zoomed = marginals.filter((marginal) => marginal.is_zoomed).map(({ axis }) => axis.title);
    return {
      figures: marginals.map((marginal, place) => ({
        name: `posterior ${marginal.axis.name}`,
        configsOf: (row) => (row.group === POSTERIOR ? particlesAt(marginal, dots.values[place], row.level) : []),
        ...(marginal.levels ? probabilities : densities)(marginal, width),
      })),
      caption: [
        `Medians and 90% credible intervals: ${marginals.map(estimate).join("; ")}.`,
        zoomed.length && `The prior reaches beyond the axis for ${zoomed.join(", ")}.`,
        "Where the posterior follows the prior, the data say little.",
      ],
    };
  },
});

function channel(field, { title, options, is_log }, width) {
  if (options) return { field, type: "nominal", title, scale: { domain: options }, axis: optionLabels(options, width) };
  return is_log ? number(field, `${title}, log scale`, LOG) : number(field, title, PADDED);
}

view({
  id: "pairs",
  title: "Pairs",
  shown: marginals?.length > 1,
  build({ choose }) {
    const all = pairsOf(marginals.map((_, place) => place));
    const titles = marginals.map(({ axis }, place) => [place, axis.title]);
    const chosen = all.length > MOST_PAIRS ? choose("Pairs with", titles) : null;
    const pairs = all.filter((pair) => chosen === null || pair.includes(chosen));
    const width = widthOf(Math.max(2, pairs.length));
    const mean = total(dots.weights, (weight) => weight) / dots.weights.length;
    const size = { field: "weight", type: "quantitative", legend: null, scale: { domain: [0, mean], range: [0, 16] } };
    const figures = pairs.map((pair) => {
      const [across, up] = pair.map((place) => marginals[place].axis);
      const rows = rowsOf({ x: dots.values[pair[0]], y: dots.values[pair[1]], weight: dots.weights });
      const encoding = { x: channel("x", across, width), y: channel("y", up, Infinity), size };
      const chart = panel(width, 0.8 * width, encoding, layer("circle", {}, { opacity: 0.35 }));
      const configsOf = ({ x, y }) => dots.candidates.filter((_, row) => rows[row].x === x && rows[row].y === y);
      return { name: `pairs ${across.name} ${up.name}`, rows, configsOf, panels: [chart] };
    });
    return {
      figures,
      caption: [
        "A dot is one particle, and its area is its weight.",
        dots.weights.length < study.posterior.particles && `The first ${short(dots.weights.length)} are drawn.`,
        "Along a ridge, the data fix only a combination of the two factors.",
      ],
    };
  },
});
