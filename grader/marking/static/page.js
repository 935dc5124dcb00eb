// What every page uses: requests, and going to another page without loading everything again.

export const find = (selector, root = document) => root.querySelector(selector);
export const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
export const signed = (points) => (points < 0 ? `−${-points}` : `+${points}`);
export const UNREACHABLE = "The server does not answer. Is `grader serve` still running?";

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function tell(box, text) {
  (find("p", box) ?? box).textContent = text;
  box.hidden = !text;
}

// Gives the reply, which has `error` if it was refused, and also `unreachable` if there was none.
export async function post(address, body = {}) {
  try {
    const response = await fetch(address, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
    const text = await response.text();
    return response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : { error: text };
  } catch {
    return { error: UNREACHABLE, unreachable: true };
  }
}

export const page = {
  isLeaving: false, // no key counts meanwhile: it would mark an answer that is not yet on the screen
  state: {},
  actions: {},
  settle: async () => true, // saves what is unsaved, and says whether that worked
  leave: () => {},
  start: () => {},
};

export async function go(address, { replace = false, message = "" } = {}) {
  if (page.isLeaving) return;
  page.isLeaving = true;
  document.body.ariaBusy = "true";
  try {
    if (!(await page.settle())) return;
    document.activeElement.blur(); // whatever was typed from now on would be lost
    const response = await fetch(address);
    // The styles in the head are those that this page has already, and take longest to read.
    const text = (await response.text()).replace(/<\/title>[^]*?<body>/, "</title><body>");
    const next = new DOMParser().parseFromString(text, "text/html");
    if (!find("main", next)) return tell(find("#message"), next.body.textContent);
    for (const panel of findAll("details[id]")) {
      const same = next.getElementById(panel.id);
      if (same) same.open = panel.open;
    }
    page.leave();
    document.title = next.title;
    if (!replace) scrollTo(0, 0);
    if (!find(".top").isEqualNode(find(".top", next))) find(".top").replaceWith(find(".top", next));
    find("main").replaceWith(find("main", next));
    page.start();
    history[replace ? "replaceState" : "pushState"](null, "", page.state.address ?? response.url);
    if (message) tell(find("#message"), message);
  } catch (error) {
    tell(find("#message"), error instanceof TypeError ? UNREACHABLE : String(error));
  } finally {
    page.isLeaving = false;
    document.body.ariaBusy = "false";
  }
}

export const reload = (message) => go(page.state.address ?? location.href, { replace: true, message });
