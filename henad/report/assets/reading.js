// What the reader has chosen. The app hands it on to a running study's next page, as the name of that page's frame.

const HANDED_ON = "reading:";
const earlier = window.name.startsWith(HANDED_ON) ? JSON.parse(window.name.slice(HANDED_ON.length)) : {};

/**
 * - `shared` has the `output` and the `configs`, once they are chosen.
 * - `menus` has, by view, pairs of a menu's label and its option's key.
 * - `table` has the order, the filter and the page of the table of runs.
 */
export const reading = { shared: {}, menus: {}, table: {}, ...earlier };

/** An option in a form that outlasts the page, as a block or a symbol would not. */
export const optionKey = ([option, text]) => (option === Object(option) ? text : `${typeof option} ${String(option)}`);
