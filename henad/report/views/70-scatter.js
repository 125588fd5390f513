import {
  axes, axisChannel, axisOptions, chooseBlocks, configsWith, dotNoun, dotSize, EACH, figureName, isPartial,
  missingWords, NONE, PARTIAL, partialWords, particleWords, samples, scaleForAll, WHISKERS, widthOf,
} from "assets/blocks.js";
import { around, CROSS, forEachOutput, GREY, has, layer, meanChannel, panel, span, view } from "assets/charts.js";
import { pool } from "assets/pooling.js";
import { study } from "assets/study.js";

const MOST_WHISKERS = 200;
const HEIGHT = 240;

view({
  id: "scatter",
  title: "Scatter",
  shown: study.outputs.length && samples.length,
  printed: () => forEachOutput(samples.map((Block) => ({ Block }))),
  build({ choose, output: chooseOutput }) {
    const output = chooseOutput();
    const [block] = chooseBlocks(choose, samples);
    const x = block.axes.length > 1 ? choose("Axis", [[EACH, "each"], ...axisOptions(block.axes)]) : block.axes[0];
    const others = axisOptions(block.axes.filter((name) => name !== x));
    const by = choose("Colour", [[NONE, "none"], ...others], study.scenarios?.axis);
    const configs = configsWith(output, [block]);
    const whiskers = choose("Whiskers", Object.keys(WHISKERS), configs.length > MOST_WHISKERS ? "none" : "95% CI");
    const drawn = x === EACH ? block.axes.filter((name) => name !== by) : [x];
    const dots = configs.map((config) => {
      const pooled = pool([config]);
      return {
        group: by === NONE ? "all" : config.at[by],
        ...around(pooled.mean, WHISKERS[whiskers](pooled)),
        ...pooled.counts,
      };
    });

    const y = meanChannel(output, whiskers, dots, scaleForAll(dots));
    const { title, options } = axes.get(by) ?? { options: ["all"] };
    const color = {
      field: "group",
      type: options ? "nominal" : "quantitative",
      legend: title ? { title, orient: "top" } : null,
    };
    const fillOpacity = { condition: { test: PARTIAL, value: 0.1 }, value: 0.85 };
    const layers = [
      layer("rule", span("y", y.title, y.scale), { color: GREY, opacity: 0.5 }),
      layer(
        "point",
        { y, color, stroke: color, fillOpacity },
        { where: has("value"), filled: true, size: dotSize(dots.length), opacity: 1, strokeWidth: 0.8 },
      ),
      layer("point", { y: { value: HEIGHT - 5 } }, CROSS),
    ];
    return {
      figures: drawn.map((name) => ({
        name: figureName("scatter", output, [block], name),
        rows: configs.map(({ at }, place) => ({ config_id: at.config_id, x: at[name], ...dots[place] })),
        panels: [panel(widthOf(drawn.length), HEIGHT, { x: axisChannel("x", name, widthOf(drawn.length)) }, ...layers)],
      })),
      caption: [
        `A dot is one ${dotNoun}.`,
        particleWords,
        dots.some((dot) => dot.n && isPartial(dot)) && partialWords("A hollow dot", dots),
        dots.some((dot) => !dot.n) && "A cross at the bottom has no value.",
        ...missingWords(configs, output),
      ],
    };
  },
});
