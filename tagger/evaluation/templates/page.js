// Without JavaScript the page still shows every column, but its tables cannot be sorted.
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];

function showColumn(column) {
  for (const article of queryAll("article")) article.hidden = article.id !== column;
  for (const tab of queryAll("nav button")) tab.ariaPressed = tab.dataset.column === column;
}

// The hash stores what is shown, so that Back and a reload keep it. It must not be an element's
// id: on Back, the browser would scroll to that element instead of restoring the scroll position.
const HASH_PREFIX = "#show=";

function storeInHash(elementId) {
  history.replaceState(null, "", HASH_PREFIX + elementId);
}

function selectColumn(column) {
  showColumn(column);
  storeInHash(column);
}

function revealTarget(hash) {
  const target = document.getElementById(hash.replace(HASH_PREFIX, "#").slice(1));
  showColumn((target?.closest("article") ?? queryAll("article")[0]).id);
  for (let node = target; node?.matches("details"); node = node.parentElement.closest("details")) {
    node.open = true;
  }
  return target;
}

const originalRows = new Map();
for (const table of queryAll(".tag-table")) originalRows.set(table, queryAll("tbody tr", table));

// Each table's most recent sort order, which applies again when its query is cleared.
const sortOrders = new Map();
for (const heading of queryAll(".tag-table [aria-sort]")) {
  sortOrders.set(heading.closest("table"), { heading, direction: heading.ariaSort });
}

function sortRows(rows, heading, direction) {
  const isText = heading.matches(".text-cell");
  const entries = rows.map((row) => {
    const text = row.cells[heading.cellIndex].textContent;
    const key = isText ? text : parseFloat(text.replaceAll(",", ""));
    return { row, key, isBlank: key === "" || Number.isNaN(key) };
  });
  const sign = direction === "ascending" ? 1 : -1;
  const compareKeys = (a, b) => sign * (isText ? a.localeCompare(b) : a - b);
  entries.sort((a, b) =>
    a.isBlank || b.isBlank ? a.isBlank - b.isBlank : compareKeys(a.key, b.key),
  );
  return entries.map(({ row }) => row);
}

// Return a row's relevance rank for `query`: 0 for an exact tag match, or -1 for no match.
function rankMatch(row, query) {
  const tag = row.cells[0].textContent;
  const description = row.querySelector(".description")?.textContent.toLowerCase() ?? "";
  const [lowerTag, lowerQuery] = [tag.toLowerCase(), query.toLowerCase()];
  const matches = [
    tag === query,
    lowerTag === lowerQuery,
    lowerTag.startsWith(lowerQuery),
    description.startsWith(lowerQuery),
    lowerTag.includes(lowerQuery),
    description.includes(lowerQuery),
  ];
  return matches.indexOf(true);
}

// Show the rows that match the section's query, in the table's sort order. With `rankByRelevance`,
// the best matches of a non-empty query come first, and no heading has a sort arrow.
function renderRows(section, { rankByRelevance }) {
  const table = section.querySelector(".tag-table");
  const query = section.querySelector("input").value.trim();
  const { heading, direction } = sortOrders.get(table);
  const rows = sortRows(originalRows.get(table), heading, direction);
  const ranks = new Map(rows.map((row) => [row, query ? rankMatch(row, query) : 0]));
  const matchingRows = rows.filter((row) => ranks.get(row) >= 0);
  for (const cell of queryAll("thead th", table)) cell.ariaSort = null;
  if (rankByRelevance && query) {
    matchingRows.sort((a, b) => ranks.get(a) - ranks.get(b));
  } else {
    heading.ariaSort = direction;
  }
  table.tBodies[0].replaceChildren(...matchingRows);
  section.querySelector(".no-matches").hidden = matchingRows.length > 0;
  table.parentElement.scrollTop = 0;
}

function sortByHeading(heading) {
  const isText = heading.matches(".text-cell");
  const isAscending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  const direction = isAscending ? "ascending" : "descending";
  sortOrders.set(heading.closest("table"), { heading, direction });
  renderRows(heading.closest("section"), { rankByRelevance: false });
}

const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const container = target.closest(".scroll-container");
    // A hidden column keeps its hints, so that its layout is unchanged when it is shown again.
    if (container.clientWidth === 0) continue;
    container.previousElementSibling.hidden = container.scrollWidth <= container.clientWidth + 1;
  }
});

for (const element of queryAll(".scroll-container, .scroll-container > table")) {
  overflowObserver.observe(element);
}
for (const tab of queryAll("nav button")) tab.onclick = () => selectColumn(tab.dataset.column);
for (const heading of queryAll(".tag-table thead th")) {
  heading.onclick = () => sortByHeading(heading);
}
// The examples must be open before the browser scrolls to them, which precedes hashchange.
for (const link of queryAll(".heat-map a")) {
  link.onclick = () => {
    history.replaceState({ scrollY }, "");
    revealTarget(link.hash);
  };
}
for (const input of queryAll("input")) {
  input.hidden = false;
  input.oninput = () => renderRows(input.closest("section"), { rankByRelevance: true });
}
queryAll("nav")[0].hidden = queryAll("article").length < 2;
addEventListener("hashchange", () => {
  const savedScrollY = history.state?.scrollY;
  const target = revealTarget(location.hash);
  if (target) storeInHash(target.id);
  else history.replaceState(null, "");
  // On Back, the browser may restore the position while a shorter column is still shown.
  if (savedScrollY !== undefined) scrollTo({ top: savedScrollY, behavior: "instant" });
});
revealTarget(location.hash)?.closest("details")?.scrollIntoView();
