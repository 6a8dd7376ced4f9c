// The data, and building elements from it. Text only ever becomes a text node.
const data = JSON.parse(document.getElementById("data").textContent);
const resultById = new Map(data.results.map((result) => [result.id, result]));
const findingById = new Map(data.findings.map((finding) => [finding.id, finding]));
const sign = data.signs[data.primary];

const $ = (id) => document.getElementById(id);
const scoreOf = (result) => result.metrics?.[data.primary];
const variantOf = (result) => data.variants[result.variant] ?? {};
const count = (number) => number.toLocaleString("en");
const figure = (value) => String(typeof value === "number" && !Number.isInteger(value) ? +value.toPrecision(6) : value);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  return groups;
}

const searched = data.results.filter((result) => result.kind !== "confirmation");
const resultsByVariant = grouped(searched, (result) => result.variant);
const countsAsEvidence = (result) => !result.barred && !variantOf(result).retracted;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child || child === 0) made.append(child);
  return made;
}

const prose = (text, tag = "p") => element(tag, { className: "prose" }, text);
const muted = (text) => element("p", { className: "prose muted" }, text);
const tag = (name) => name && element("span", { className: `tag ${name}` }, name);
const resultLink = (id, text) => element("a", { className: "id", href: `#result-${id}` }, text ?? id);

function representative(variant) {
  const results = resultsByVariant.get(variant) ?? [];
  return results.find((result) => !result.barred) ?? results[0];
}

function variantLink(variant) {
  const result = representative(variant);
  return result ? resultLink(result.id, variant === data.baseline ? "baseline" : variant) : variant;
}

function author(item) {
  if (item.peer === undefined) return item.kind === "experiment" ? "submitted" : (item.kind ?? "no peer");
  return item.track ? `track ${item.track}, peer ${item.peer}` : `peer ${item.peer}`;
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return element("dl", { className: "facts" }, known.map(([name, value]) => [element("dt", {}, name), prose(value, "dd")]));
}

// A column is [heading, class of its cells].
function table(columns, rows, className = "") {
  const line = (kind, cells) =>
    element("tr", {}, cells.map((cell, index) => element(kind, { className: columns[index][1] ?? "" }, cell)));
  return element("table", { className }, line("th", columns.map(([heading]) => heading)), rows.map((row) => line("td", row)));
}

function fillOptions(select, options) {
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
}

// Characters that could make code read otherwise than it runs are spelt out.
const visible = (line) =>
  line.replace(/[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (found) => `<U+${found.charCodeAt(0).toString(16).padStart(4, "0")}>`);

function diffView(text) {
  const files = [];
  for (const line of text.replace(/\n$/, "").split(/\r?\n/)) {
    if (line.startsWith("diff --git ")) {
      const names = line.slice("diff --git ".length);
      files.push({ name: names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1"), lines: [] });
    } else files.at(-1).lines.push(line);
  }
  const tones = { "+": "good", "-": "bad", " ": "" };
  return files.map(({ name, lines }) =>
    element("details", { className: "diff", open: true }, element("summary", {}, visible(name)),
      element("pre", {}, lines.map((line) => element("span", { className: tones[line[0]] ?? "muted" }, visible(line))))));
}

function parameterChanges(parent, variant, headings) {
  const [before, after] = [parent, variant].map((digest) => data.variants[digest]?.parameters ?? {});
  const changed = Object.keys(after).filter((name) => before[name] !== after[name]);
  const rows = changed.map((name) => [name, figure(before[name] ?? null), figure(after[name])]);
  return rows.length > 0 && table([["Parameter"], [headings[0], "bad"], [headings[1], "good"]], rows, "parameters");
}
