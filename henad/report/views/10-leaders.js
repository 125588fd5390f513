import { byGroup, layer, LEGEND_ABOVE, number, panel, rowAxis, span, view } from "assets/charts.js";
import { aggregated, search } from "assets/scores.js";
import { distinct, rowsOf } from "assets/tables.js";

const leaders = rowsOf(search?.leaders);
const [SEARCHED, CONFIRMED] = ["In the search", "On new seeds (95% CI)"];

view({
  id: "leaders",
  title: "Leaders",
  shown: leaders.length,
  build() {
    const candidate = (leader) => `Candidate ${leader.candidate_id}`;
    const confirmed = leaders.filter((leader) => leader.confirmed_replicates);
    const rows = [
      ...leaders.map((leader) => ({
        candidate: candidate(leader),
        group: SEARCHED,
        value: leader.score,
        replicates: leader.replicates,
      })),
      ...confirmed.map((leader) => ({
        candidate: candidate(leader),
        group: CONFIRMED,
        value: leader.confirmed_score,
        replicates: leader.confirmed_replicates,
        low: leader.ci95_low,
        high: leader.ci95_high,
      })),
    ];
    const title = aggregated(search.objective);
    const color = byGroup(distinct(rows.map((row) => row.group)), LEGEND_ABOVE);
    const chart = panel(
      520,
      { step: 24 },
      { y: rowAxis("candidate", leaders.map(candidate)), color },
      layer("rule", span("x", title), { strokeWidth: 1.6 }),
      layer("circle", { x: number("value", title, { padding: 8 }) }, { size: 55, opacity: 0.9 }),
    );
    const configsOf = (row) => [leaders.find((leader) => candidate(leader) === row.candidate).candidate_id];
    return {
      figures: [{ name: "leaders", rows, configsOf, panels: [chart] }],
      caption: [
        "A noisy search picks its winner partly by chance, so its score in the search is too optimistic.",
        confirmed.length
          ? "Report the score on new seeds."
          : "These candidates are not confirmed: henad confirm runs them on new seeds.",
      ],
    };
  },
});
