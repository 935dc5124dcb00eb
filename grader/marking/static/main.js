// Links, forms and keys. An element's `data-key` is the key that presses it, and `data-do` its action.

import { startMarking } from "./marking.js";
import { element, find, findAll, go, page, post, reload, tell, UNREACHABLE } from "./page.js";
import { editRubric } from "./rubric.js";

page.start = () => {
  page.state = JSON.parse(find("#state")?.textContent ?? "{}");
  page.actions = { rubric: editRubric, back: () => history.back(), keys: () => find("#keys").showModal() };
  page.settle = async () => true;
  page.leave = () => {};
  if (page.state.marking) startMarking();
  showPdfs(document);
};

async function showPdfs(root) {
  for (const box of findAll(".pdf:empty", root)) {
    box.textContent = "Reading the PDF…";
    const count = await fetch(`${box.dataset.file}?page=0`).then((reply) => reply.json()).catch(() => ({}));
    const pages = Array.from({ length: count.shown ?? 0 }, (_, index) =>
      element("img", { loading: "lazy", alt: `Page ${index + 1} of ${count.pages}`, src: `${box.dataset.file}?page=${index + 1}` }));
    box.replaceChildren(...pages);
    if (!pages.length) box.append("This PDF cannot be shown: it is damaged, or has a password.");
    if (count.pages > count.shown) box.append(`Download the file for all its ${count.pages} pages.`);
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [target])");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.href);
  } else if (event.target.matches("img.picture")) {
    event.target.classList.toggle("large");
  } else if (!page.isLeaving) {
    page.actions[event.target.closest("[data-do]")?.dataset.do]?.();
  }
});

document.addEventListener("mousedown", (event) => page.isLeaving && event.preventDefault());
document.addEventListener("click", ({ target }) => target.id === "message" && tell(target, ""));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const reply = await post(form.action, new FormData(form, event.submitter));
  form.ariaBusy = "false";
  if (!reply.error) return reload(reply.message);
  tell(find(".problem", form) ?? form.appendChild(element("p", { className: "problem row", role: "alert" })), reply.error);
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || find("dialog[open]")) return;
  if (isTyping) {
    if (event.key === "Escape") (find("#answer") ?? document.body).focus({ preventScroll: true }), event.target.blur();
    return;
  }
  const isNext = event.key === "Enter" && event.target.matches("#answer");
  const key = isNext ? "n" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // Digits go by their place, since some keyboards give them only with Shift.
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  const byPlace = digit && !/\d/.test(event.key) ? `${event.shiftKey ? "Shift " : ""}${digit}` : null;
  const targets = findAll("[data-key]");
  const target = targets.find((each) => each.dataset.key === key) ?? targets.find((each) => each.dataset.key === byPlace);
  if (!target) return;
  event.preventDefault();
  if (page.isLeaving || event.repeat) return;
  if (!target.matches("textarea, input")) return target.click();
  target.focus();
  if (target.matches("input")) target.select();
});

document.addEventListener("input", ({ target }) => {
  const words = target.value?.toLowerCase().split(/\s+/);
  for (const row of target.dataset.filter ? findAll(`#${target.dataset.filter} tbody tr`) : [])
    row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
});

document.addEventListener("toggle", async ({ target }) => {
  const box = target.open && target.dataset.load && find(":scope > div:empty", target);
  if (!box) return;
  try {
    box.innerHTML = await (await fetch(target.dataset.load)).text();
    showPdfs(box);
    target.scrollIntoView({ block: "nearest" });
  } catch {
    box.textContent = UNREACHABLE;
  }
}, true);

addEventListener("popstate", () => go(location.href, { replace: true }));
page.start();
history.replaceState(null, "", page.state.address); // or a reload would go on to another answer
