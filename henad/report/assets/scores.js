// For the views of a search.

import { LOG, number, PADDED, withUnit } from "assets/charts.js";
import { study } from "assets/study.js";
import { isNumber } from "assets/tables.js";

export const { search } = study;
const LOG_SPAN = 20;
export const aggregated = (column) => withUnit(column, search.aggregate.replace("_", " "));
export const EVALUATIONS = number("evaluations", "Evaluations", { zero: true });

/** Where the good scores are a small part of the bad ones, as distances are, a linear scale would hide them. */
export function scoreChannel(rows) {
  const scores = rows
    .map((row) => row.value)
    .filter(isNumber)
    .sort((a, b) => a - b);
  const [least, middle, most] = [scores[0], scores[scores.length >> 1], scores.at(-1)];
  const isSkewed = least > 0 && most > LOG_SPAN * least && middle < most / 4;
  const title = aggregated(search.objective);
  return isSkewed ? number("value", `${title}, log scale`, LOG) : number("value", title, PADDED);
}
