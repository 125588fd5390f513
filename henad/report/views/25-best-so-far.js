import { dotSize } from "assets/blocks.js";
import { byGroup, has, lacks, layer, LEGEND_ABOVE, panel, view } from "assets/charts.js";
import { EVALUATIONS, scoreChannel, search } from "assets/scores.js";
import { counted, rowsOf, short } from "assets/tables.js";

const [BEST, ONE] = ["Best so far", "One evaluation"];

view({
  id: "search",
  title: "Best so far",
  shown: search?.objective,
  build() {
    const dots = rowsOf(search.dots);
    const rows = [
      ...rowsOf(search.batches).map((batch) => ({
        evaluations: batch.evaluations,
        value: batch.best_objective,
        group: BEST,
      })),
      ...dots.map(({ candidate_id, objective }) => ({
        evaluations: candidate_id + 1,
        value: objective,
        group: ONE,
        candidate_id,
      })),
    ];
    const chart = panel(
      620,
      280,
      { x: EVALUATIONS, y: scoreChannel(rows), color: byGroup([BEST, ONE], LEGEND_ABOVE) },
      layer("circle", {}, { where: has("candidate_id"), size: dotSize(dots.length), opacity: 0.45 }),
      layer("line", {}, { where: lacks("candidate_id"), interpolate: "step-after", strokeWidth: 2 }),
    );
    return {
      figures: [{ name: "best so far", rows, panels: [chart] }],
      caption: [
        "The line is the best candidate's score after each batch.",
        search.repeats && "It can get worse when that candidate is evaluated again on new seeds.",
        dots.length < search.evaluations &&
          `The dots are ${short(dots.length)} of ${short(search.evaluations)} evaluations.`,
        search.unscored && `${counted(search.unscored, "evaluation")} had no score, since runs failed or had no value.`,
      ],
    };
  },
});
