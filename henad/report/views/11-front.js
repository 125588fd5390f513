import { dotSize } from "assets/blocks.js";
import {
  byGroup, has, layer, LEGEND_ABOVE, number, PADDED, PALETTE, panel, span, view, withUnit,
} from "assets/charts.js";
import { study } from "assets/study.js";
import { counted, extent, groupsOf, pairsOf, rowsOf, short } from "assets/tables.js";

const { front } = study;
const [TRIED, MEMBER, HELD, LOST] = ["Evaluated", "Front in the search", "Confirmed (95% CI)", "Dominated on new seeds"];
const COLOURS = { [TRIED]: "#c3cad2", [MEMBER]: PALETTE[0], [HELD]: PALETTE[1], [LOST]: PALETTE[4] };

/** Far from the front, candidates would only squeeze it into a corner. */
function domainOf(values) {
  const [low, high] = extent(values) ?? [0, 1];
  const margin = (high - low || Math.abs(high) || 1) / 8;
  return [low < 0 ? low - margin : Math.max(low - margin, 0), high + margin];
}

function tradeOff(across, up, width) {
  const dots = (table, group) =>
    rowsOf(table).map((row) => ({ group, candidate_id: row.candidate_id, x: row[across.column], y: row[up.column] }));
  const confirmed = [...groupsOf(rowsOf(front.confirmed), (row) => row.candidate_id)].map(([candidate_id, own]) => {
    const [x, y] = [across, up].map(({ column }) => own.find((row) => row.objective === column));
    const ends = { x_low: x.ci95_low, x_high: x.ci95_high, y_low: y.ci95_low, y_high: y.ci95_high };
    return { group: x.on_front ? HELD : LOST, candidate_id, x: x.confirmed_score, y: y.confirmed_score, ...ends };
  });
  const near = [...dots(front.members, MEMBER), ...confirmed];
  const [x, y] = Object.entries({ x: across, y: up }).map(([key, { column, aggregate, goal }]) => {
    const domain = domainOf(near.flatMap((row) => [row[key], row[`${key}_low`], row[`${key}_high`]]));
    return number(key, `${withUnit(column, aggregate.replace("_", " "))}, to ${goal}`, { domain, ...PADDED, padding: 5 });
  });
  const isInside = (row) => [x, y].every(({ field, scale: { domain } }) => domain[0] <= row[field] && row[field] <= domain[1]);
  const rows = [...dots(front.dots, TRIED).filter(isInside), ...near];
  const groups = Object.keys(COLOURS).filter((group) => rows.some((row) => row.group === group));
  const legend = { ...LEGEND_ABOVE, columns: width < 500 ? 2 : 4 };
  const color = { ...byGroup(groups, legend), scale: { domain: groups, range: groups.map((group) => COLOURS[group]) } };
  const among = (...names) => `indexof(${JSON.stringify(names)}, datum.group) >= 0`;
  const whisker = (key, { title, scale }) =>
    layer("rule", span(key, title, scale, [`${key}_low`, `${key}_high`]), { where: has(`${key}_low`) });
  const chart = panel(
    width,
    0.68 * width,
    { x, y, color },
    layer("circle", {}, { where: among(TRIED), size: 12, opacity: 0.7 }),
    layer("circle", {}, { where: among(MEMBER), size: dotSize(front.size), opacity: 0.9 }),
    whisker("x", x),
    whisker("y", y),
    layer("circle", {}, { where: among(HELD, LOST), size: 45, opacity: 1 }),
  );
  return { name: `front ${across.column} ${up.column}`, rows, panels: [chart] };
}

view({
  id: "front",
  title: "Trade-offs",
  shown: front,
  build() {
    if (!front.size) return { figures: [], caption: ["No candidate has a score in every objective."] };
    const pairs = pairsOf(front.objectives);
    return {
      figures: pairs.map(([across, up]) => tradeOff(across, up, pairs.length > 1 ? 400 : 560)),
      caption: [
        `No candidate beat any of the ${short(front.size)} on the front in one objective without losing in another.`,
        pairs.length > 1 && "A member can look dominated in one pair, and owe its place to another objective.",
        "The front of a noisy search is partly due to chance.",
        front.confirmed.candidate_id.length
          ? "Report the scores on new seeds."
          : "This one is not confirmed: henad confirm runs members along it on new seeds.",
        front.dots.candidate_id.length < front.evaluations - front.unscored
          ? "Only a sample of the other candidates is drawn, near the front."
          : "Candidates far from the front are not drawn.",
        front.unscored && `${counted(front.unscored, "evaluation")} had no score, since runs failed or had no value.`,
      ],
    };
  },
});
