// The data that page_data.py makes: from the page, or else from `engine_with` in scripts.py.

export const study = JSON.parse(globalThis.document?.getElementById("study").textContent ?? globalThis.dukpy.study);
