// Comments: reusing one, and putting one on a line of code.

import { element, find, findAll, page } from "./page.js";

const MAX_OFFERED = 6;

export function unfold(line) {
  const fold = line.closest(".code details");
  if (fold) fold.open = true;
  return line;
}

// While `box` has the focus, the comments that hold its last line's words are offered beneath it.
export function offerComments(box, comments) {
  const list = element("ul", { className: "offers", role: "listbox", ariaLabel: "Comments to reuse", hidden: true });
  let chosen = -1;
  const lastLine = () => box.value.slice(box.value.lastIndexOf("\n") + 1);

  function take(text) {
    box.value = box.value.slice(0, box.value.length - lastLine().length) + text;
    box.dispatchEvent(new Event("input"));
  }

  function offer() {
    const words = lastLine().toLowerCase().split(/\s+/);
    const fits = (text) => !box.value.includes(text) && words.every((word) => text.toLowerCase().includes(word));
    const option = (text) =>
      element("li", { role: "option", dir: "auto", onmousedown: (event) => (event.preventDefault(), take(text)) }, text);
    list.replaceChildren(...comments.filter(fits).slice(0, MAX_OFFERED).map(option));
    list.hidden = !list.children.length;
    chosen = -1;
  }

  box.addEventListener("focus", offer);
  box.addEventListener("input", offer);
  box.addEventListener("blur", () => (list.hidden = true));
  box.addEventListener("keydown", (event) => {
    const isAtEnd = box.selectionStart === box.value.length;
    const step = { ArrowDown: isAtEnd ? 1 : 0, ArrowUp: chosen < 0 ? 0 : -1 }[event.key];
    if (list.hidden || !(step || (event.key === "Enter" && chosen >= 0))) return;
    event.preventDefault();
    if (!step) return take(list.children[chosen].textContent);
    chosen = Math.min(chosen + step, list.children.length - 1);
    [...list.children].forEach((option, index) => (option.ariaSelected = String(index === chosen)));
  });
  box.after(list);
}

// `watch` makes a box save what is typed into it. Gives a function that reads the comments.
export function startLineComments(state, comments, watch, changed) {
  const lines = findAll("#answer [data-index]"), boxes = new Map();
  let earlier = comments.filter((comment) => comment.line === null);

  function boxAt(index, text = "") {
    if (!boxes.has(index)) {
      const label = `Comment on line ${lines[index].dataset.line}`;
      const box = element("textarea", { rows: 1, dir: "auto", value: text, maxLength: 20000, ariaLabel: label, placeholder: label });
      const holder = element("div", { className: "on-line" }, box);
      lines[index].after(holder);
      unfold(holder);
      boxes.set(index, box);
      watch(box);
      box.addEventListener("blur", () => {
        if (document.hasFocus() && !box.value.trim() && boxes.delete(index)) setTimeout(() => holder.remove());
      });
    }
    return boxes.get(index);
  }

  findAll("#answer .on-line").forEach((holder) => holder.remove());
  comments.filter((comment) => comment.line !== null).forEach((comment) => boxAt(comment.line, comment.text));
  lines.forEach((line, index) => {
    line.onclick = () => getSelection().isCollapsed && !page.isLeaving && boxAt(index).focus();
    line.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) lines[index + step] && unfold(lines[index + step]).focus();
      else if (event.key === "Enter") boxAt(index).focus();
      else if (event.key === "Escape") find("#answer").focus({ preventScroll: true });
      else return;
      event.preventDefault();
    };
  });
  find("#earlier-lines").replaceChildren(...earlier.map((comment) => {
    const row = element("li", {}, element("small", {}, "On a line that has changed: "), element("code", {}, comment.code), ` ${comment.text} `);
    const onclick = () => ((earlier = earlier.filter((other) => other !== comment)), row.remove(), changed());
    row.append(element("button", { className: "link", onclick }, "Delete"));
    return row;
  }));

  const written = () => [...boxes].filter(([, box]) => box.value.trim());
  return () => [...earlier, ...written().map(([line, box]) => ({ line, code: state.code[line], text: box.value }))];
}
