// Builds the views without a browser, for figures.py.

import { captionText, menu, vegaLiteOf, views } from "assets/charts.js";
import { study } from "assets/study.js";
import { csv } from "assets/tables.js";

export const sheets = views.flatMap(({ id, printed, build }) =>
  printed().map((settings) => ({ id, build, settings })),
);

/** `wishes` sets menus by their labels in lower case, to an option's value or text, or to a block's number. */
export function printSheet(place, wishes) {
  const { build, settings } = sheets[place];
  const [menus, refused] = [{}, []];
  function choose(label, given, first) {
    const { options, value } = menu(given, settings[label], first);
    const key = label.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
    menus[key] = options.map(([, text]) => text);
    if (!Object.hasOwn(wishes, key)) return value;
    const wished = options.find(([option, text]) => [String(option?.id ?? option), text].includes(wishes[key]));
    if (!wished) refused.push(key);
    return wished ? wished[0] : value;
  }
  const { figures, caption } = build({ choose, output: () => settings.Output, configs: () => study.opening.configs });
  const drawn = figures
    .filter((figure) => figure.rows.length)
    .map((figure) => ({
      name: figure.name,
      vega_lite: vegaLiteOf(figure),
      csv: csv(figure.rows),
      caption: captionText([...caption, !study.complete && "The study is unfinished."]),
    }));
  return { figures: drawn, menus, refused };
}
