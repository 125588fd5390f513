import { inTitle, layer, LOG, number, PADDED, panel, view, WHOLE } from "assets/charts.js";
import { study } from "assets/study.js";
import { counted, extent, rowsOf, short, total } from "assets/tables.js";

const generations = rowsOf(study.posterior?.generations);

view({
  id: "tolerances",
  title: "Tolerances",
  shown: generations.length > 1,
  build() {
    const { distance, particles, wanted, has_likelihood } = study.posterior;
    const rows = generations.map((row) => ({ ...row, accepted: (100 * Math.max(row.accepted, 1)) / row.evaluations }));
    const [least, most] = extent(rows.map((row) => row.tolerance));
    const isSkewed = least > 0 && most > 5 * least;
    const x = { ...number("generation", "Generation", PADDED), ...WHOLE };
    const course = (height, y) =>
      panel(620, height, { x, y }, layer("line", {}, { strokeWidth: 1.8 }), layer("circle", {}, { size: 26, opacity: 1 }));
    const panels = [
      course(170, number("tolerance", ["Tolerance of", inTitle(distance)], isSkewed ? LOG : { zero: !has_likelihood })),
      course(110, number("accepted", "Runs accepted, %", LOG)),
      course(110, number("effective_size", "Effective sample size", { domain: [0, particles] })),
    ];
    panels.slice(0, -1).forEach(({ encoding }) => (encoding.x = { ...x, title: null }));
    const [last, failed] = [rows.at(-1), total(rows, (row) => row.failed)];
    return {
      figures: [{ name: "tolerances", rows, panels }],
      caption: [
        `Generation 0 is the prior. The last has a tolerance of ${short(last.tolerance, 4)}` +
          `${wanted === null ? "" : `, where ${short(wanted, 4)} was asked for`}, and its ${short(particles)} ` +
          `particles are worth ${short(last.effective_size)} independent draws.`,
        has_likelihood
          ? "A run is accepted if it is within the tolerance, and otherwise with a chance that follows its likelihood."
          : "Where the tolerance levels off and ever fewer runs are accepted, a larger budget gains little.",
        failed && `${counted(failed, "run")} failed or had no distance, and were rejected.`,
      ],
    };
  },
});
