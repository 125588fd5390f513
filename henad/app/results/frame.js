// Shows a report in a frame. Its next page is drawn in a second frame behind it, and takes its place unnoticed.
// The other side of these messages is the report's framed.js.

const { document, IntersectionObserver } = window;
const [QUIET_MS, IN_MENU_MS] = [600, 15_000];
const FILLING = "position: absolute; inset: 0; width: 100%; height: 100%; border: 0; background: white;";

export function render({ model }) {
  const holder = document.createElement("div");
  holder.style.cssText = "position: relative; width: 100%; height: 100%;";
  let [shown, next, reader, timer, isInView] = [null, null, {}, 0, false];
  const isSeen = () => isInView && !document.hidden;
  const choices = () => JSON.stringify(reader.reading ?? {});

  function dropNext() {
    next?.frame.remove();
    next = null;
  }

  /** One page is drawn at a time, and only in sight, where its figures know their room. */
  function catchUp() {
    const { directory, html } = model.page;
    if (!html || directory !== (shown ?? next)?.directory) {
      dropNext();
      shown?.frame.remove();
      [shown, reader] = [null, {}];
    }
    if (!html || html === shown?.html || next || !isSeen()) return;
    const frame = document.createElement("iframe");
    Object.assign(frame, { sandbox: "allow-scripts allow-downloads", name: `reading:${choices()}`, srcdoc: html });
    frame.style.cssText = FILLING;
    Object.assign(frame, shown ? { inert: true } : { title: "Report" });
    holder.prepend(frame);
    next = { frame, directory, html, choices: choices(), started: performance.now(), isDrawn: false };
  }

  /** Never under the reader's hand. `isPlaced` once it has been scrolled to the reader's place. */
  function offerNext(isPlaced = false) {
    clearTimeout(timer);
    if (!next?.isDrawn) return;
    const wait = (reader.at ?? -Infinity) + (reader.isInMenu ? IN_MENU_MS : QUIET_MS) - performance.now();
    if (wait > 0) timer = setTimeout(offerNext, wait);
    else if (shown && next.choices !== choices()) {
      dropNext();
      catchUp();
    } else if (isPlaced) swap();
    else next.frame.contentWindow.postMessage({ place: shown && reader.place }, "*");
  }

  function swap() {
    const hadFocus = shown && holder.getRootNode().activeElement === shown.frame;
    shown?.frame.remove();
    [shown, next] = [next, null];
    Object.assign(shown.frame, { inert: false, title: "Report" });
    if (hadFocus) shown.frame.focus();
    catchUp();
  }

  function listen({ source, data }) {
    if (source === next?.frame.contentWindow && data.type === "drawn") {
      next.isDrawn = true;
      model.send_msg({ drawing_s: (performance.now() - next.started) / 1000 });
      offerNext();
    }
    if (source === next?.frame.contentWindow && data.type === "placed") offerNext(true);
    if (source !== (shown ?? next)?.frame.contentWindow) return;
    if (data.type === "picked") model.send_msg({ pick: data.runs });
    if (data.type === "reading") {
      const { configs = [] } = data.reading.shared;
      if (`${configs}` !== `${reader.reading?.shared.configs ?? []}`) model.send_msg({ configs });
      reader = { ...data, at: performance.now() };
      offerNext();
    }
  }

  function tellSeen() {
    model.is_seen = isSeen();
    if (!isSeen()) dropNext();
    catchUp();
  }

  new IntersectionObserver((entries) => {
    isInView = entries.at(-1).isIntersecting;
    tellSeen();
  }).observe(holder);
  document.addEventListener("visibilitychange", tellSeen);
  window.addEventListener("message", listen);
  model.on("remove", () => window.removeEventListener("message", listen));
  model.on("page", catchUp);
  return holder;
}
