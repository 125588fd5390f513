// Marks the spec's changes in the views that have ticks along x.

import { GREY, layer, panel, rowAxis } from "assets/charts.js";
import { rowsFor } from "assets/configs.js";
import { study } from "assets/study.js";
import { counted, distinct, groupsOf, isNumber, short, total } from "assets/tables.js";

const MOST_NAMED_CHANGES = 8;

/**
 * For the configs `ids`, in a figure with these `rows`: the `rules` to add to its panel, a `strip` to stack above it
 * that shows when each change is in force, and the sentences of the `caption`. `color` encodes `groupOf(id)`.
 */
export function changeMarks(ids, rows, width, x, color, groupOf) {
  const ticks = rows.map((row) => row.tick).filter(isNumber);
  const [first, last] = [Math.min, Math.max].map((pick) => ticks.reduce((a, b) => pick(a, b), ticks[0]));
  const within = (tick) => Math.min(Math.max(tick, first), last);
  const isNamed = study.changes.length <= MOST_NAMED_CHANGES;
  const spans = study.changes.flatMap((change) => {
    const own = rowsFor(ids, change.spans);
    const alike = (row) => ["tick", "until", "low", "high"].every((key) => row[key] === own[0][key]);
    const isShared = own.every(alike) && own.length === ids.length;
    return own
      .slice(0, isShared ? 1 : undefined)
      .map((row) => ({ ...row, until: row.until ?? Infinity }))
      .filter((row) => isNumber(row.tick) && row.tick < row.until && row.tick <= last && row.until > first)
      .map((row) => ({
        change: isNamed ? change.name : change.param,
        group: isShared ? null : groupOf(row.config_id),
        text: change.text,
        tick: within(row.tick),
        until: within(row.until),
        ...(row.low < row.high ? { earliest: within(row.low), latest: within(row.high) } : {}),
        edges: [row.tick, row.until].filter((tick) => first <= tick && tick <= last),
      }));
  });
  // Each config has a lane of a row, and so has each change whose name the row shares with another.
  const laneOf = (row) => (isNamed ? `${row.group} ${row.text}` : row.group);
  for (const own of groupsOf(spans, (row) => row.change).values()) {
    const lanes = distinct(own.map(laneOf));
    own.forEach((row) => (row.offset = lanes.indexOf(laneOf(row)) - (lanes.length - 1) / 2));
  }
  const fired = study.changes.map(({ name, spans }) => {
    const [n, runs] = ["n", "runs"].map((key) => total(rowsFor(ids, spans), (row) => row[key] ?? 0));
    return isNamed && n < runs && `The condition of ${name} held in ${short(n)} of ${counted(runs, "run")}.`;
  });
  if (!spans.length) return { rules: [], strip: [], caption: fired };

  // A change that is the same in every config is grey.
  const marks = (type, values, encoding, style) =>
    [values.filter((row) => row.group === null), values.filter((row) => row.group !== null)]
      .map((own, isColoured) => ({
        ...layer(type, { ...encoding, color: isColoured ? color : { value: GREY } }, style),
        data: { values: own.map(({ edges: _edges, text: _text, ...row }) => row) },
      }))
      .filter((part) => part.data.values.length);
  const edges = spans.flatMap(({ change, group, edges }) => edges.map((tick) => ({ change, group, tick })));
  const names = [...new Set(spans.map((row) => row.change))];
  const lanes = 1 + 2 * spans.reduce((most, row) => Math.max(most, Math.abs(row.offset)), 0);
  const lane = { yOffset: { expr: "6 * datum.offset" }, y2Offset: { expr: "6 * datum.offset" } };
  const ranges = spans.filter((row) => "earliest" in row).map((row) => ({ ...row, tick: row.earliest }));
  const strip = panel(
    width,
    { step: 10 + 6 * lanes },
    { x: { ...x, axis: null }, y: { ...rowAxis("change", names), axis: { ticks: false, domain: false } } },
    ...marks("rule", ranges, { x2: { field: "latest" } }, { strokeWidth: 1, ...lane }),
    ...marks("rule", spans, { x2: { field: "until" } }, { strokeWidth: 4, opacity: 0.6, ...lane }),
  );
  const texts = distinct(spans.map((row) => row.text)).join("; ");
  return {
    rules: isNamed ? marks("rule", edges, {}, { strokeDash: [4, 3], opacity: 0.7 }) : [],
    strip: [strip],
    caption: [
      `The bars show when changes are in force${isNamed ? `: ${texts}` : ", by parameter"}.`,
      ranges.length && "Where runs differ in the start, the bar has their median, and a thin line their range.",
      ...fired,
    ],
  };
}
