// Sorts and searches the students, who are in `roll`. The choice travels from page to page in the address.
const address = new URLSearchParams(location.search);
const choice = { sort: address.get("sort") ?? "", down: address.has("down"), find: address.get("find") ?? "" };
const alphabet = new Intl.Collator(undefined, { numeric: true });
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const isBlank = value => value === null || value === "";
const sortedColumn = () => roll.columns.findIndex(column => column.key === choice.sort);
const keys = new Map();

function query(more = {}) {
  const fields = Object.entries({ sort: choice.sort, down: choice.down ? "1" : "", find: choice.find, ...more });
  return new URLSearchParams(fields.filter(([, value]) => value)).toString();
}

function sorted() {
  const column = sortedColumn(), sign = choice.down ? -1 : 1;
  if (column < 0) return roll.rows;
  // No score is not a low score: blanks come last either way.
  return [...roll.rows].sort(({ values: { [column]: a } }, { values: { [column]: b } }) =>
    isBlank(a) || isBlank(b) ? isBlank(a) - isBlank(b) : sign * (typeof a === "number" ? a - b : alphabet.compare(a, b)));
}

function isFound(row) {
  if (!choice.find) return true;
  row.text ??= plain([...row.ids, ...row.values.filter(value => typeof value === "string")].join(" "));
  return plain(choice.find).split(/\s+/).every(word => row.text.includes(word));
}

function inWords() {
  const heading = roll.columns[sortedColumn()]?.heading;
  return (choice.find ? ` with “${choice.find}”` : "") + (heading ? `, by ${heading} ${choice.down ? "↓" : "↑"}` : "");
}

function runClassPage(table) {
  const body = table.tBodies[0], headings = [...table.tHead.rows[0].cells];
  const search = document.querySelector("#search");
  const lines = new Map([...body.rows].map((line, index) => [roll.rows[index], line]));
  const linkOf = row => lines.get(row).querySelector("a");
  const shown = () => sorted().filter(isFound);

  function filter() {
    lines.forEach((line, row) => line.hidden = !isFound(row));
    document.querySelector("#shown").value = `${roll.rows.filter(isFound).length} of ${lines.size}${inWords()}`;
  }
  function sort() {
    body.replaceChildren(...sorted().map(row => lines.get(row)));
    headings.forEach((heading, column) =>
      heading.ariaSort = column === sortedColumn() ? (choice.down ? "descending" : "ascending") : null);
  }
  function remember(more) {
    history.replaceState(null, "", `?${query(more)}${more ? "" : location.hash}`);
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    choice.down = column === sortedColumn() && !choice.down;
    choice.sort = roll.columns[column].key;
    sort();
    filter();
    remember();
  }));
  search.addEventListener("input", () => {
    choice.find = search.value;
    filter();
    remember();
  });
  // A link learns the choice just before it is followed, in whichever way.
  for (const type of ["focusin", "pointerdown", "click"]) addEventListener(type, ({ target }) => {
    const link = target.closest?.('a[href^="students/"]');
    if (!link) return;
    const page = link.pathname.split("/").pop();
    link.href = `students/${page}?${query()}`;
    if (type === "click" && body.contains(link)) remember({ at: page });
  });
  document.querySelector("#students").addEventListener("keydown", event => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && event.target === search && shown().length) linkOf(shown()[0]).click();
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const rows = shown(), next = rows.findIndex(row => lines.get(row).contains(event.target)) + step;
    (next < 0 ? search : rows[next] && linkOf(rows[next]))?.focus();
  });
  keys.set("/", () => { search.focus(); search.select(); });

  search.value = choice.find;
  if (choice.sort) sort();
  filter();
  const last = roll.rows.find(row => row.link === address.get("at"));
  if (last) addEventListener("load", () => linkOf(last).focus());
}

function runStudentPage(walk) {
  const own = roll.rows.find(row => row.link === walk.dataset.link);
  if (!isFound(own)) choice.find = "";  // they were reached by a link outside the table
  const rows = sorted().filter(isFound), place = rows.indexOf(own);
  for (const [key, id, row] of [["n", "next", rows[place + 1]], ["p", "previous", rows[place - 1]]]) {
    if (!row) continue;
    const link = document.getElementById(id);
    link.href = `${row.link}?${query()}`;
    link.querySelector("bdi").textContent = row.values[0];
    link.hidden = false;
    keys.set(key, () => link.click());
  }
  const up = document.querySelector("#up");
  up.href = `../index.html?${query({ at: own.link })}`;
  keys.set("u", () => up.click());
  document.querySelector("#place").textContent = `${place + 1} of ${rows.length}${inWords()}`;
}

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input") || !keys.has(event.key)) return;
  event.preventDefault();
  keys.get(event.key)();
});
const walk = document.querySelector("#walk");
if (walk) runStudentPage(walk); else runClassPage(document.querySelector("#students table"));
