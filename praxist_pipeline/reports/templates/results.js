// The table of every result, a page at a time.
const PAGE_ROWS = 15;
const inLane = (lane) => [`In the ${lane} lane`, (result) => result.lanes?.includes(lane)];
const KINDS = [
  ["All of the search", (result) => result.kind !== "confirmation"],
  ...["mature", "immature", "unknown"].map((maturity) => [`Maturity: ${maturity}`, (result) => result.maturity === maturity]),
  ["Late", (result) => result.late],
  ["Without a score", (result) => !result.metrics],
  ["Negative", (result) => findingsByResult.get(result.id)?.some((finding) => finding.valence === "negative")],
  ...["confirmed", "incubator", "candidate", "diagnostic"].map(inLane),
  ["Confirmations", (result) => result.kind === "confirmation"],
];
const COLUMNS = [
  { title: "Result", value: (result) => result.id, cell: (result) => resultLink(result.id, result.id.slice(0, 8)) },
  { title: "Gen.", value: (result) => result.generation, className: "number" },
  { title: "By", value: author },
  { title: "Stage", value: (result) => result.stage },
  ...[data.primary, ...Object.keys(data.signs).filter((name) => name !== data.primary)].slice(0, 4).map((name) => ({
    title: name,
    value: (result) => result.metrics?.[name],
    cell: (result) => result.metrics && figure(result.metrics[name]),
    className: "number",
    first: -data.signs[name],
  })),
  { title: "Decision", value: (result) => result.maturity ?? result.status, cell: labels },
  { title: "Hypothesis", value: (result) => result.hypothesis, className: "clipped" },
];
const listing = { page: 0, column: COLUMNS[4], direction: -sign, evidenceFirst: true };

function matchingResults() {
  const [words, generation] = [$("search").value.trim().toLowerCase(), $("only-generation").value];
  const mentions = (result) => [result.id, result.variant, result.hypothesis, result.error].some((text) => text?.toLowerCase().includes(words));
  const { column, direction, evidenceFirst } = listing;
  return data.results
    .filter(KINDS[$("only-kind").value][1])
    .filter((result) => (generation === "" || result.generation === +generation) && (!words || mentions(result)))
    .sort((one, other) => {
      const [a, b] = [column.value(one), column.value(other)];
      // Until the reader sorts, a lucky scout or a retracted cheat does not stand above the winner.
      const rank = evidenceFirst ? countsAsEvidence(other) - countsAsEvidence(one) : 0;
      return rank || (a === undefined) - (b === undefined) || direction * ((a > b) - (a < b));
    });
}

function listResults(page = 0) {
  const found = matchingResults();
  const shown = found.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
  listing.page = page;
  const row = (result) =>
    element("tr", { className: countsAsEvidence(result) ? "" : "barred", onclick: () => (location.hash = `result-${result.id}`) },
      COLUMNS.map(({ className = "", value, cell = value }) => element("td", { className }, cell(result))));
  $("result-table").tBodies[0].replaceChildren(...shown.map(row));
  const first = page * PAGE_ROWS;
  $("result-count").textContent = shown.length ? `${count(first + 1)} to ${count(first + shown.length)} of ${count(found.length)}${listing.evidenceFirst ? ", mature evidence first" : ""}` : "None.";
  $("previous-page").disabled = page === 0;
  $("next-page").disabled = first + PAGE_ROWS >= found.length;
  const order = listing.direction > 0 ? "ascending" : "descending";
  for (const column of COLUMNS) column.heading.ariaSort = column === listing.column ? order : null;
}

function sortBy(column) {
  Object.assign(listing, { direction: column === listing.column ? -listing.direction : (column.first ?? 1), column, evidenceFirst: false });
  listResults();
}

function listGeneration(number) {
  [$("only-generation").value, $("only-kind").value, $("search").value] = [number, 0, ""];
  listResults();
}

function startResults() {
  fillOptions($("only-kind"), KINDS.map(([title], index) => [index, title]));
  fillOptions($("only-generation"), [["", "All generations"], ...data.generations.map(({ number }) => [number, `Generation ${number}`])]);
  for (const column of COLUMNS) {
    column.heading = element("th", { className: column.className ?? "" }, element("button", { onclick: () => sortBy(column) }, column.title));
  }
  $("result-table").tHead.append(element("tr", {}, COLUMNS.map((column) => column.heading)));
  for (const id of ["search", "only-generation", "only-kind"]) $(id).oninput = () => listResults();
  $("previous-page").onclick = () => listResults(listing.page - 1);
  $("next-page").onclick = () => listResults(listing.page + 1);
  listResults();
}
