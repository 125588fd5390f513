// Rows, numbers and text.

/** A table travels as columns. */
export function rowsOf(columns) {
  const entries = Object.entries(columns ?? {});
  const row = (_, place) => Object.fromEntries(entries.map(([name, cells]) => [name, cells[place]]));
  return (entries[0]?.[1] ?? []).map(row);
}

export function groupsOf(rows, key) {
  const groups = new Map(rows.map((row) => [key(row), []]));
  rows.forEach((row) => groups.get(key(row)).push(row));
  return groups;
}

export const distinct = (values) => [...new Set(values)];
export const total = (rows, term) => rows.reduce((sum, row) => sum + term(row), 0);
export const isNumber = (value) => typeof value === "number";
export const pairsOf = (values) => values.flatMap((first, place) => values.slice(place + 1).map((second) => [first, second]));

/** The least and the greatest number, or null if there is none. */
export function extent(values) {
  const numbers = values.filter(isNumber);
  return numbers.length ? [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b))) : null;
}

/** With so many significant digits, or all its whole ones. */
export function short(value, digits = 3) {
  const rounded = Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits);
  return `${rounded}`.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export const counted = (count, noun) => `${short(count)} ${noun}${count === 1 ? "" : "s"}`;

/** As `csv_bytes` of analysis/spreadsheet.py: text is no formula, and the mark tells Excel that this is UTF-8. */
export function csv(rows) {
  const names = distinct(rows.flatMap(Object.keys));
  const text = (value) => `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? text(value) : (value ?? ""));
  const lines = [names, ...rows.map((row) => names.map((name) => row[name]))].map((row) => `${row.map(cell)}\r\n`);
  return `\ufeff${lines.join("")}`;
}
