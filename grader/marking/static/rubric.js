// The dialog in which a rubric is edited.

import { find, findAll, page, post, reload, tell } from "./page.js";

export async function editRubric() {
  if (!(await page.settle())) return;
  const dialog = find("#rubric-editor"), form = find("form", dialog), list = find("ol", dialog);
  const { items, deducts, version } = page.state.rubric;

  function add(item = { key: "", text: "", points: "", used: 0 }) {
    const row = find("template", dialog).content.firstElementChild.cloneNode(true);
    const field = (name) => find(`[name=${name}]`, row);
    row.read = () => ({ key: item.key, text: field("text").value, points: field("points").valueAsNumber });
    field("text").value = item.text;
    field("points").value = item.points;
    find("small", row).textContent = item.used ? `${item.used} marked` : "";
    field("up").onclick = () => (row.previousElementSibling?.before(row), field("up").focus());
    field("delete").onclick = () => {
      if (!item.used || confirm(`Take “${item.text}” off the marks of ${item.used} students?`)) row.remove();
    };
    list.append(row);
    return field("points");
  }

  list.replaceChildren();
  items.forEach((item) => add(item));
  if (!items.length) add();
  form.elements.deducts.checked = deducts;
  form.elements.add.onclick = () => add().focus();
  form.elements.cancel.onclick = () => (dialog.close(), find(".problem", dialog).hidden || reload());
  // A first rubric that only takes points away starts from full points.
  list.oninput = () => {
    const points = findAll("li", list).map((row) => row.read().points);
    if (!items.length) form.elements.deducts.checked = points.some((p) => p < 0) && !points.some((p) => p > 0);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const edited = { items: findAll("li", list).map((row) => row.read()), deducts: form.elements.deducts.checked, version };
    const reply = await post(dialog.dataset.action, edited);
    if (reply.error) return tell(find(".problem", dialog), reply.error);
    await reload(reply.message);
  };
  tell(find(".problem", dialog), "");
  dialog.showModal();
}
