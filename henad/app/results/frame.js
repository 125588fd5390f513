// Shows a report in a frame. Its next page is drawn in a second frame behind it, and takes its place unnoticed.
// The other side of these messages is the report's framed.js.

const { document, IntersectionObserver } = window;
const QUIET_MS = 600;
const FILLING = "position: absolute; inset: 0; width: 100%; height: 100%; border: 0; background: white;";

export function render({ model }) {
  const holder = document.createElement("div");
  holder.style.cssText = "position: relative; width: 100%; height: 100%;";
  let [shown, next, reader, timer, isInView] = [null, null, {}, 0, false];
  const choices = () => JSON.stringify(reader.reading ?? {});

  function load() {
    const { directory, html } = model.page;
    next?.frame.remove();
    next = null;
    if (!html || directory !== shown?.directory) {
      shown?.frame.remove();
      [shown, reader] = [null, {}];
    }
    if (!html) return;
    const frame = document.createElement("iframe");
    Object.assign(frame, { sandbox: "allow-scripts allow-downloads", name: `reading:${choices()}`, srcdoc: html });
    frame.style.cssText = FILLING;
    Object.assign(frame, shown ? { inert: true } : { title: "Report" });
    holder.prepend(frame);
    next = { frame, directory, choices: choices(), started: performance.now(), isDrawn: false };
  }

  /** Never under the reader's hand. */
  function offerNext() {
    clearTimeout(timer);
    if (!next?.isDrawn || reader.isInMenu) return;
    const wait = (reader.at ?? -Infinity) + QUIET_MS - performance.now();
    if (wait > 0) timer = setTimeout(offerNext, wait);
    else if (shown && next.choices !== choices()) load();
    else next.frame.contentWindow.postMessage({ place: shown && reader.place }, "*");
  }

  function swap() {
    shown?.frame.remove();
    [shown, next] = [next, null];
    Object.assign(shown.frame, { inert: false, title: "Report" });
  }

  function listen({ source, data }) {
    if (source === next?.frame.contentWindow && data.type === "drawn") {
      next.isDrawn = true;
      model.send_msg({ drawing_s: (performance.now() - next.started) / 1000 });
      offerNext();
    }
    if (source === next?.frame.contentWindow && data.type === "placed") swap();
    if (source !== (shown ?? next)?.frame.contentWindow) return;
    if (data.type === "picked") model.send_msg({ pick: data.runs });
    if (data.type === "reading") {
      const { configs = [] } = data.reading.shared;
      if (`${configs}` !== `${reader.reading?.shared.configs ?? []}`) model.send_msg({ configs });
      reader = { ...data, at: performance.now() };
      offerNext();
    }
  }

  const tellSeen = () => (model.is_seen = isInView && !document.hidden);
  new IntersectionObserver((entries) => {
    isInView = entries.at(-1).isIntersecting;
    tellSeen();
  }).observe(holder);
  document.addEventListener("visibilitychange", tellSeen);
  window.addEventListener("message", listen);
  model.on("remove", () => window.removeEventListener("message", listen));
  model.on("page", load);
  load();
  return holder;
}
