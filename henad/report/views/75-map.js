import {
  axisChannel, axisOptions, chooseBlocks, configsWith, dotNoun, dotSize, figureName, forEachPair, isPartial,
  missingWords, PARTIAL, partialWords, particleWords, samples, SHADES,
} from "assets/blocks.js";
import { CROSS, has, layer, outputShade, panel, view } from "assets/charts.js";
import { groupedByLevels, pool } from "assets/pooling.js";
import { study } from "assets/study.js";

const WIDTH = 560;
const planes = samples.filter((block) => block.axes.length > 1);

view({
  id: "map",
  title: "Map",
  shown: study.outputs.length && planes.length,
  printed: () => forEachPair(planes),
  build({ choose, output: chooseOutput }) {
    const output = chooseOutput();
    const [block] = chooseBlocks(choose, planes);
    const x = choose("Across", axisOptions(block.axes));
    const y = choose("Up", axisOptions(block.axes.filter((name) => name !== x)));
    const statistic = choose("Colour", Object.keys(SHADES));
    const configs = configsWith(output, [block]);
    // Where configs lie on one spot, as they do on axes of choices, the last one drawn would hide the others.
    const spots = groupedByLevels(configs, [x, y]);
    const rows = spots.map((members) => {
      const [{ at }, pooled] = [members[0], pool(members)];
      const config_id = members.length > 1 ? null : at.config_id;
      return {
        config_id,
        x: at[x],
        y: at[y],
        value: SHADES[statistic](pooled),
        configs: members.length,
        ...pooled.counts,
      };
    });
    const color = outputShade(rows, output, statistic);
    const size = 2.5 * dotSize(rows.length);
    const chart = panel(
      WIDTH,
      340,
      { x: axisChannel("x", x, WIDTH), y: axisChannel("y", y) },
      layer("point", {}, CROSS),
      layer("circle", { color }, { where: has("value"), size, opacity: 0.9 }),
      layer(
        "circle",
        {},
        {
          where: `${has("value")} && ${PARTIAL}`,
          size: size / 4,
          color: "white",
          opacity: 1,
        },
      ),
    );
    const configsOf = (dot) =>
      configs.filter(({ at }) => at[x] === dot.x && at[y] === dot.y).map(({ at }) => at.config_id);
    return {
      figures: [{ name: figureName("map", output, [block], x, y), rows, configsOf, panels: [chart] }],
      caption: [
        spots.length < configs.length ? `A dot pools the ${dotNoun}s that lie on its spot.` : `A dot is one ${dotNoun}.`,
        particleWords,
        rows.some((row) => row.value !== null && isPartial(row)) && partialWords("A ring", rows),
        rows.some((row) => row.value === null) && "A cross has no value.",
        ...missingWords(configs, output),
      ],
    };
  },
});
