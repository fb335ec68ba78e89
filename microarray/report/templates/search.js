// Looks names up in the page's own table. Users' text reaches the page only as textContent.
const MAX_ROWS = 2000;
const columns = JSON.parse(document.getElementById("lookup").textContent);
const query = document.getElementById("query");
const found = document.getElementById("found");
const names = columns[0][1];
const searched = columns.filter(([heading]) => !["Cluster", "Fit", "Length", "Module"].includes(heading));
let haystack;

function matchingRows(text) {
  const rows = [...names.keys()];
  const [, kind, group] = /^(cluster|module|target of) (\S+)$/.exec(text) ?? [];
  const groups = columns.find(([heading]) => heading.toLowerCase() === kind)?.[1];
  if (groups) return rows.filter((row) => groups[row].split(", ").includes(group));
  haystack ??= rows.map((row) => searched.map(([, cells]) => cells[row] ?? "").join("\n").toLowerCase());
  const isExact = (row) => searched.some(([, cells]) => cells[row]?.toLowerCase() === text);
  const matching = rows.filter((row) => haystack[row].includes(text));
  return [...matching.filter(isExact), ...matching.filter((row) => !isExact(row))];
}

function tableRow(tag, cells) {
  const row = document.createElement("tr");
  for (const cell of cells) row.appendChild(document.createElement(tag)).textContent = cell ?? "";
  return row;
}

function search() {
  const text = query.value.trim().toLowerCase();
  found.hidden = !text;
  if (!text) return;
  const rows = matchingRows(text);
  const lines = rows.slice(0, MAX_ROWS).map((row) => tableRow("td", columns.map(([, cells]) => cells[row])));
  const headings = tableRow("th", rows.length ? columns.map(([heading]) => heading) : []);
  found.querySelector("p").textContent =
    `${rows.length.toLocaleString("en")} found` + (rows.length > MAX_ROWS ? `; the first ${MAX_ROWS} are shown` : "");
  found.querySelector("table").replaceChildren(headings, ...lines);
}

query.addEventListener("input", search);
query.addEventListener("focus", search);
document.addEventListener("click", ({ target }) => {
  if (target.matches("button")) {
    query.value = target.value;
    search();
  } else if (!target.closest("#query, #found")) {
    found.hidden = true;
  }
});
