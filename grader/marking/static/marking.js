// The page of one answer. Each change sends all of its marking, with the versions that the page has seen.

import { offerComments, startLineComments, unfold } from "./comments.js";
import { element, find, findAll, page, post, reload, signed, tell } from "./page.js";

const TYPING_PAUSE = 1500, RETRY_AFTER = 2000, CALL_EVERY = 5000;
const rounded = (points) => Math.round(points * 1e6) / 1e6;

export function startMarking() {
  const state = page.state;
  const [score, reason, comment, status] = ["#score", "#reason", "#comment", "#status"].map((id) => find(id));
  let mark, readLines, conflicts = {}, timer;
  let isUnsaved = false, saving = null, hasLeft = false;

  const allItems = () => [...state.rubric.items, ...state.rubric.lost.filter((item) => mark.items?.includes(item.key))];
  const deducts = () => mark.deducts ?? state.rubric.deducts; // a mark keeps the start that it was given with
  const itemsTotal = () =>
    allItems().reduce((sum, item) => sum + (mark.items.includes(item.key) ? item.points : 0), deducts() ? state.points : 0);
  const total = () => (mark.items ? Math.min(Math.max(itemsTotal() + mark.adjustment, 0), state.points) : mark.score);

  function show(marking) {
    mark = { items: marking.items, adjustment: marking.adjustment, deducts: marking.deducts, score: marking.score };
    reason.value = marking.reason;
    comment.value = marking.comment;
    readLines = startLineComments(state, marking.lines, watch, changed);
    draw();
  }

  function draw() {
    if (document.activeElement !== score && !score.ariaInvalid) score.value = total() === null ? "" : rounded(total());
    const row = (key, isOn, points, text, onclick) => {
      const button = element("button", { ariaPressed: String(isOn), onclick },
        element("kbd", { hidden: !key }, key.replace("Shift ", "⇧")), element("b", {}, points), element("span", { dir: "auto" }, text));
      button.dataset.key = key;
      return element("li", {}, button);
    };
    const rows = allItems().map((item, index) => {
      const key = index < 9 ? `${index + 1}` : index < 18 ? `Shift ${index - 8}` : "";
      const text = item.text + (state.rubric.lost.includes(item) ? " (no longer in the rubric)" : "");
      return row(key, !!mark.items?.includes(item.key), signed(item.points), text, () => toggle(item.key));
    });
    const isNone = mark.items?.length === 0 && !mark.adjustment;
    const none = deducts() ? "Nothing to deduct" : "No item applies";
    rows.push(row("0", isNone, "", none, () => set(isNone ? {} : { items: [] })));
    if (mark.adjustment) rows.push(row("", true, signed(rounded(mark.adjustment)), "Adjusted by hand", () => set({ items: mark.items })));
    const focused = findAll("#items button").indexOf(document.activeElement);
    find("#items")?.replaceChildren(...rows);
    findAll("#items button")[focused]?.focus();
  }

  function showNews(news) {
    const isEdited = news.rubric.version !== state.rubric.version;
    state.rubric = news.rubric;
    if (isEdited) {
      tell(find("#message"), "The rubric has just been edited. The keys follow the list as it is now.");
      draw();
    }
    const [done, all] = news.progress;
    find(".panel .meter i").style.width = `${(100 * done) / (all || 1)}%`;
    find("#progress").textContent = `${done} of ${all} marked` + (news.share ? ` · yours ${news.share.join(" of ")}` : "");
    tell(find("#others"), news.others.length ? `${news.others.join(", ")} also ${news.others[1] ? "have" : "has"} this answer open.` : "");
  }

  function set(values) {
    if (page.isLeaving) return;
    tell(find("#message"), "");
    mark = { items: null, adjustment: 0, score: null, ...values, deducts: values.items ? deducts() : null };
    score.ariaInvalid = null;
    draw();
    changed();
  }

  function toggle(key) {
    const items = mark.items?.includes(key) ? mark.items.filter((other) => other !== key) : [...(mark.items ?? []), key];
    set(items.length || mark.adjustment ? { items, adjustment: mark.adjustment } : {});
  }

  // Beside rubric items, a typed score is an adjustment, so that the items' points can still change.
  function readScore() {
    const text = score.value.trim().replace(",", "."), typed = Number(text);
    score.ariaInvalid = typed >= 0 && typed <= state.points ? null : "true";
    if (score.ariaInvalid) return report(`A score lies between 0 and ${state.points}.`, true);
    if (!text) mark = { ...mark, adjustment: 0, score: null };
    else if (mark.items?.length) mark.adjustment = typed === total() ? mark.adjustment : rounded(typed - itemsTotal());
    else mark = { items: null, adjustment: 0, score: typed };
    draw();
    changed();
  }

  function watch(box) {
    box.addEventListener("input", () => changed(TYPING_PAUSE));
    box.addEventListener("blur", () => isUnsaved && save());
    if (box.matches("textarea")) offerComments(box, state.comments);
  }

  function report(text, isBad = false) {
    status.textContent = text;
    status.className = isBad ? "concern" : "";
  }

  function changed(pause = 0) {
    isUnsaved = true;
    report("Saving…");
    clearTimeout(timer);
    if (pause) timer = setTimeout(save, pause);
    else save();
  }

  // One request at a time, so that they cannot overtake each other. Gives whether all is saved.
  function save() {
    clearTimeout(timer);
    saving ??= (async () => {
      while (isUnsaved && !hasLeft && (await send()));
      return !isUnsaved;
    })().finally(() => (saving = null));
    return saving;
  }

  async function send() {
    if (!state.manual && mark.score !== null && !reason.value.trim()) {
      report("Not saved: give a reason.", true);
      reason.focus();
      return false;
    }
    isUnsaved = false;
    const isTogether = find("#together")?.checked;
    const seen = isTogether ? state.seen : { [state.alias]: state.seen[state.alias] };
    const reply = await post(state.save, { seen, marking: { ...mark, reason: reason.value, comment: comment.value, lines: readLines() } });
    if (hasLeft) return false;
    tell(find("#failure"), reply.error ? `Not saved. ${reply.error}` : "");
    showConflicts(reply.conflicts ?? {});
    if (!reply.seen) {
      isUnsaved = true;
      report("Not saved", true);
      if (reply.unreachable) timer = setTimeout(save, RETRY_AFTER);
      return false;
    }
    Object.assign(state.seen, reply.seen);
    showNews(reply);
    const students = Object.keys(seen).length;
    if (!isUnsaved && !score.ariaInvalid) report(students > 1 ? `Saved for ${students} students` : "Saved");
    findAll("#answer > .notice:has([data-do])").forEach((notice) => notice.remove());
    return true;
  }

  function showConflicts(found) {
    conflicts = found;
    const all = Object.values(found), own = found[state.alias];
    const text = own ? own.text : all.length ? `Of the identical answers, ${all.length} cannot be saved. ${all[0].text}` : "";
    tell(find("#conflict"), text);
    const canReplace = own ? own.version : all.some((conflict) => conflict.version);
    find("[data-do=mine]").hidden = !canReplace;
    find("[data-do=theirs]").textContent = !own ? "Leave those as they are" : canReplace ? "Keep theirs" : "Show it as it is now";
  }

  function resolve(isMine) {
    if (conflicts[state.alias] && !isMine) return discard();
    for (const [alias, { version }] of Object.entries(conflicts)) {
      if (isMine && version) state.seen[alias] = version;
      else delete state.seen[alias];
    }
    save();
  }

  function discard() {
    const written = [comment.value, ...readLines().map((line) => line.text)].filter(Boolean).join("\n");
    isUnsaved = false;
    score.ariaInvalid = null;
    reload(`Your change was not saved.${written && ` You had written:\n${written}`}`);
  }

  const warn = (event) => (isUnsaved || saving) && (save(), event.preventDefault());
  const calls = setInterval(async () => {
    const news = await post(state.here);
    if (news.rubric && !hasLeft) showNews(news);
  }, CALL_EVERY);
  addEventListener("beforeunload", warn);
  page.leave = () => {
    hasLeft = true;
    clearInterval(calls);
    removeEventListener("beforeunload", warn);
  };
  page.settle = async () => {
    if (document.activeElement === score) score.blur();
    const isSaved = (await save()) && !score.ariaInvalid;
    if (!isSaved) history.replaceState(null, "", state.address);
    return isSaved;
  };
  Object.assign(page.actions, {
    confirm: () => changed(),
    renew: () => ((mark.deducts = mark.items && state.rubric.deducts), draw(), changed()),
    copy: () => (show(state.precedent), changed()),
    clear: () => set({}),
    mine: () => resolve(true),
    theirs: () => resolve(false),
    line: () => unfold(find("#answer [data-index]:not(.given)") ?? find("#answer [data-index]")).focus(),
    retry: save,
    discard,
  });

  score.addEventListener("change", readScore);
  score.addEventListener("blur", () => score.ariaInvalid || (score.value = total() === null ? "" : rounded(total())));
  for (const field of [score, reason]) {
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      find("#answer").focus({ preventScroll: true });
    });
  }
  find("#together")?.addEventListener("change", ({ target }) => target.checked && total() !== null && changed());
  // After a click on an item, Enter must go on to the next answer, and not take the item back.
  find("#items")?.addEventListener("mousedown", (event) => (event.preventDefault(), find("#answer").focus({ preventScroll: true })));
  watch(reason);
  watch(comment);
  show(state.marking);
  showNews(state);
  find("#answer").focus({ preventScroll: true });
}
