// Where the study has a start date, an axis of ticks is labelled in dates. As plan/calendar.py, with UTC for no zone.

import { study } from "assets/study.js";
import { extent, isNumber } from "assets/tables.js";

const MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const [MOST_DATE_LABELS, MOST_OUTPUT_LABELS] = [9, 7];
const TIME_STEPS = [
  ...[1, 5, 15, 30].flatMap((count) => [count * 1000, count * MINUTE]).sort((a, b) => a - b),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
];
const MONTH_STEPS = [1, 2, 3, 6, ...[12, 120, 1200, 12_000].flatMap((months) => [months, 2 * months, 5 * months])];

const monthOf = (time) => 12 * time.getUTCFullYear() + time.getUTCMonth();
const dayInMonth = (month, day) => new Date(new Date(0).setUTCFullYear(0, month, day));

export function timeOf(tick) {
  const { seconds, months } = study.calendar;
  const start = new Date(study.calendar.start);
  if (!months) return new Date(+start + 1000 * seconds * tick);
  const month = monthOf(start) + Math.round(tick) * months;
  return dayInMonth(month, Math.min(start.getUTCDate(), dayInMonth(month + 1, 0).getUTCDate()));
}

export function dateCell({ tick }) {
  const time = study.calendar && isNumber(tick) && timeOf(tick);
  if (!time || isNaN(time)) return {};
  const [date, clock] = time.toISOString().split(/[T.]/);
  return { date: study.calendar.seconds % (DAY / 1000) ? `${date} ${clock}` : date };
}

/** Round times from tick `low` to `high`, each with its place on the axis, and the step between them. */
export function dateMarks(low, high, most = MOST_DATE_LABELS) {
  const { seconds, months } = study.calendar;
  const [start, first, last] = [0, low, high].map(timeOf);
  const multiples = (from, to, step) => {
    const least = Math.ceil(from / step);
    const length = Math.floor(to / step) - least + 1;
    return length <= most ? Array.from({ length }, (_, place) => (least + place) * step) : null;
  };
  for (const ms of months ? [] : [1000 * seconds, ...TIME_STEPS.filter((ms) => ms > 1000 * seconds)]) {
    const ticks = multiples(low, high, ms / (1000 * seconds));
    if (ticks) return { ms, marks: ticks.map((tick) => ({ tick, time: timeOf(tick) })) };
  }
  for (const step of MONTH_STEPS.filter((step) => step >= months)) {
    const marks = multiples(monthOf(first), monthOf(last), step)?.map((month) => {
      const time = dayInMonth(month, 1);
      return { time, tick: months ? (month - monthOf(start)) / months : (time - start) / (1000 * seconds) };
    });
    if (marks) return { months: step, marks: marks.filter(({ tick }) => tick >= low) };
  }
  return { marks: [] };
}

/** A label's second line has the larger unit, where that changes. */
function dateAxis(low, high, most) {
  const { ms, months, marks } = dateMarks(low, high, most);
  const parts = marks.map(({ time }) => {
    const [year, month] = [`${time.getUTCFullYear()}`, MONTH_NAMES[time.getUTCMonth()]];
    const [day, clock] = [`${time.getUTCDate()} ${month}`, time.toISOString().split(/[T.]/)[1]];
    if (months) return months % 12 ? [month, year] : [year];
    return ms % DAY ? [clock.slice(0, ms % MINUTE ? 8 : 5), `${day} ${year}`] : [day, year];
  });
  const labels = parts.map((lines, place) => lines.slice(0, lines[1] === parts[place - 1]?.[1] ? 1 : 2));
  const values = marks.map(({ tick }) => tick);
  const labelExpr = `${JSON.stringify(labels)}[indexof(${JSON.stringify(values)}, datum.value)]`;
  return values.length ? { values, labelExpr, labelFlush: false, tickCount: MOST_DATE_LABELS } : null;
}

/** Whether the output's values are ticks that have dates. A difference or a spread of them has none. */
export const isDated = (output) => Boolean(study.calendar) && study.tick_outputs.includes(output);

/** For an axis or a legend that spans these values of an output. */
export function outputLabels(output, values) {
  const ticks = isDated(output) && extent(values);
  return (ticks && dateAxis(Math.floor(ticks[0]), Math.ceil(ticks[1]), MOST_OUTPUT_LABELS)) || {};
}

/** For the axis of a config column, whose labels lie where its levels do. */
export function dateLabels({ calendar }) {
  if (!calendar) return {};
  const { seconds, months } = calendar;
  const start = timeOf(0);
  const time = months
    ? `utc(${start.getUTCFullYear()}, ${start.getUTCMonth()} + ${months} * datum.value, 1)`
    : `${+start} + ${1000 * seconds} * datum.value`;
  const form = months ? "%b %Y" : seconds % (DAY / 1000) ? "%-d %b %H:%M" : "%-d %b %Y";
  return { labelExpr: `utcFormat(${time}, '${form}')`, tickMinStep: 1 };
}

export function withDateAxes(panels, rows) {
  const ticks = study.calendar && extent(rows.map((row) => row.tick));
  const relabelled = (part) => {
    if (Array.isArray(part)) return part.map(relabelled);
    const axis = part?.field === "tick" && part.axis && dateAxis(...ticks, part.axis.tickCount);
    if (axis) return { ...part, title: part.title && "Date", axis: { ...part.axis, ...axis } };
    if (part?.constructor !== Object) return part;
    return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, relabelled(value)]));
  };
  return ticks ? relabelled(panels) : panels;
}
