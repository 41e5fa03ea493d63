// The table, the chosen ship, and the keys. All text goes in through textContent, so none of it can be markup.

const PAGE_ROWS = 500;
const LABELS = {
  id: "#", decision: "Decision", ais_status: "AIS", reason: "Reason", length_m: "Length m", score: "Score", contrast_db: "Contrast dB",
  shore_km: "Shore km", mmsi: "MMSI", ais_name: "Name", ais_length_m: "Declared m", speed_kn: "Knots", report_age_s: "Report age s",
  class: "Class", scene: "Scene",
};
const RANKS = Object.keys(COLOURS);
const byRank = (a, b) => RANKS.indexOf(kindOf(a)) - RANKS.indexOf(kindOf(b)) || b.score - a.score;
const common = [...(content.classes.length > 1 ? ["class"] : []), ...(scenes.size > 1 ? ["scene"] : [])];
const tabs = [
  { name: "Ships", rows: found.filter((row) => !row.reason).sort(byRank), columns: ["id", "ais_status", "decision", "length_m", "score", "contrast_db", "shore_km", "mmsi", "ais_name", ...common] },
  { name: "Set aside", rows: found.filter((row) => row.reason), columns: ["id", "reason", "decision", "length_m", "score", "contrast_db", ...common] },
  { name: "AIS not seen", rows: unseen, columns: ["mmsi", "ais_name", "ais_length_m", "speed_kn", "report_age_s", "shore_km", ...common.filter((name) => name === "scene")] },
  { name: "Run", rows: [], columns: [] },
];
for (const each of tabs) each.columns = each.columns.filter((name) => name === "decision" || each.rows.some((row) => row[name] !== null));
const state = { tab: tabs[0], sort: null, sign: 1, listed: [], chosen: null, page: 0, lines: new Map(), history: [] };
const overview = new Overview(byId("overview"), pick);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const shown = (name, value) => (name === "score" ? value.toFixed(2) : name === "length_m" ? value?.toFixed(0) : name === "contrast_db" || name === "shore_km" ? value?.toFixed(1) : value) ?? "";
const facts = (pairs) => pairs.filter(([, value]) => value || value === 0).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);

// Each word must be in some cell; `length>100` holds a column to a number.
function passes(row, words) {
  return words.every((word) => {
    const [, start, sign, number] = word.match(/^([a-z_]+)([<>])=?(-?[\d.]+)$/) ?? [];
    const column = start && Object.keys(row).find((name) => name.startsWith(start));
    if (column) return row[column] !== null && (sign === "<" ? row[column] <= +number : row[column] >= +number);
    return state.tab.columns.some((name) => String(shown(name, row[name])).toLowerCase().includes(word));
  });
}

function list(wanted = state.chosen) {
  const words = byId("filter").value.toLowerCase().replace(/\s*([<>]=?)\s*/g, "$1").split(/\s+/).filter(Boolean);
  const only = byId("show").value;
  const { sort, sign } = state;
  state.listed = state.tab.rows.filter((row) => (!only || [kindOf(row), row.decision ?? "undecided"].includes(only)) && passes(row, words));
  if (sort) state.listed.sort((a, b) => (a[sort] == null) - (b[sort] == null) || sign * ((a[sort] > b[sort]) - (a[sort] < b[sort])));
  byId("tabs").replaceChildren(...tabs.map((tab) => element("button", { role: "tab", ariaSelected: tab === state.tab, onclick: () => open(tab) }, tab.name === "Run" ? tab.name : `${tab.name} ${tab.rows.length}`)));
  byId("run").hidden = !(byId("table").hidden = state.tab.name === "Run");
  state.page = null;
  choose(state.listed.includes(wanted) ? wanted : state.listed[0]);
}

function open(tab, wanted) {
  Object.assign(state, { tab, sort: null });
  list(wanted);
}

function pick(row) {
  if (state.listed.includes(row)) return choose(row);
  byId("filter").value = byId("show").value = "";
  open(tabs.find((tab) => tab.rows.includes(row)), row);
}

const classOf = (name) => (name === "decision" ? name : state.tab.rows.some((row) => typeof row[name] === "number") ? "number" : "");

function drawTable() {
  const { columns } = state.tab;
  const classes = columns.map(classOf);
  const sortBy = (name) => () => {
    Object.assign(state, { sort: name, sign: state.sort === name ? -state.sign : 1 });
    list(null);
  };
  const headings = columns.map((name, nth) => element("th", { className: classes[nth], onclick: sortBy(name), ariaSort: name !== state.sort ? null : state.sign > 0 ? "ascending" : "descending" }, LABELS[name]));
  byId("table").tHead.replaceChildren(element("tr", {}, element("th", {}), ...headings));
  const first = state.page * PAGE_ROWS;
  state.lines = new Map(state.listed.slice(first, first + PAGE_ROWS).map((row) => {
    const cells = columns.map((name, nth) => element("td", { className: classes[nth] }, shown(name, row[name])));
    if (row.ais_status && !row.reason) cells[columns.indexOf("ais_status")].style.color = COLOURS[row.ais_status];
    return [row, element("tr", { className: row.decision ?? "", onclick: () => choose(row) }, element("td", {}, thumbnail(row)), ...cells)];
  }));
  byId("table").tBodies[0].replaceChildren(...state.lines.values());
  byId("count").textContent = state.listed.length ? `${first + 1}-${first + state.lines.size} of ${state.listed.length}` : state.tab.name === "Run" ? "" : "None";
  byId("earlier").disabled = !first;
  byId("later").disabled = first + PAGE_ROWS >= state.listed.length;
}

const toneOf = (row) => (scenes.get(row.scene).units === "display" ? "" : "amplitude");

function thumbnail(row) {
  if (!row.chip) return "";
  const image = element("img", { src: `data:image/png;base64,${row.chip.png}`, className: toneOf(row), alt: "", loading: "lazy" });
  const long = Math.max(row.xmax - row.xmin, row.ymax - row.ymin) > 48;
  Object.assign(image.style, long ? { objectFit: "contain" } : { objectPosition: `${24 + row.chip.left - row.col}px ${24 + row.chip.top - row.row}px` });
  return image;
}

function choose(row) {
  state.lines.get(state.chosen)?.removeAttribute("aria-selected");
  state.chosen = row;
  const page = Math.floor(Math.max(state.listed.indexOf(row), 0) / PAGE_ROWS);
  if (page !== state.page) {
    state.page = page;
    drawTable();
  }
  state.lines.get(row)?.setAttribute("aria-selected", "true");
  if (innerWidth > 950) state.lines.get(row)?.scrollIntoView({ block: "nearest" });
  const others = tabs.filter((tab) => tab !== state.tab).flatMap((tab) => tab.rows);
  overview.show(scenes.get(row?.scene) ?? overview.scene ?? content.scenes[0], [...others, ...state.listed.toReversed()], row);
  describe(row);
  byId("progress").textContent = `${tabs[0].rows.filter((each) => each.decision).length} of ${tabs[0].rows.length} reviewed`;
}

function describe(row) {
  for (const id of ["accept", "reject", "undecide"]) byId(id).disabled = !row?.chip;
  byId("chip-frame").style.display = row?.chip ? "" : "none";
  byId("heading").textContent = row ? [row.id && `#${row.id}`, kindOf(row).replace("no_coverage", "no AIS coverage"), row.decision].filter(Boolean).join(" \u00b7 ") : "";
  byId("heading").style.color = row ? COLOURS[kindOf(row)] : "";
  const known = (value, text) => value !== null && value !== undefined && text;
  byId("facts").replaceChildren(...facts(!row ? [] : [
    ["Why", row.reason],
    ["Size", known(row.length_m, `${Math.round(row.length_m)} x ${Math.round(row.width_m)} m${known(row.axis_deg, `, axis ${Math.round(row.axis_deg)}\u00b0`) || ""}`)],
    ["Position", row.lon === null ? `col ${row.col}, row ${row.row}` : `${Math.abs(row.lat).toFixed(5)} ${row.lat < 0 ? "S" : "N"}, ${Math.abs(row.lon).toFixed(5)} ${row.lon < 0 ? "W" : "E"}`],
    ["Time", row.time?.replace("T", " ").replace(/\.\d+Z/, " UTC")],
    ["Shore", known(row.shore_km, `${row.shore_km} km`)],
    ["Score", known(row.score, [row.score?.toFixed(2), known(row.contrast_db, `${row.contrast_db} dB`), row.polarisation].filter(Boolean).join(", "))],
    ["Vessel", row.mmsi && [row.mmsi, row.ais_name, row.ais_length_m && `${row.ais_length_m} m`].filter(Boolean).join(", ")],
    ["From AIS", known(row.ais_distance_m, `${row.ais_distance_m} m`)],
  ]));
  if (!row?.chip) return;
  const { left, top, width, height, png } = row.chip;
  const reach = Math.max(36, 0.9 * Math.max(row.xmax - row.xmin, row.ymax - row.ymin));
  const set = (id, attributes) => Object.entries(attributes).forEach(([name, value]) => byId(id).setAttribute(name, value));
  set("chip-frame", { transform: new DOMMatrix().scale(1 / reach).multiply(upright(scenes.get(row.scene)).turn).translate(left - row.col, top - row.row) });
  set("chip-image", { width, height, href: `data:image/png;base64,${png}`, class: toneOf(row) });
  set("chip-box", { x: row.xmin - left - 2, y: row.ymin - top - 2, width: row.xmax - row.xmin + 4, height: row.ymax - row.ymin + 4, stroke: COLOURS[kindOf(row)] });
}

const move = (rows) => choose(state.listed[Math.min(Math.max(state.listed.indexOf(state.chosen) + rows, 0), state.listed.length - 1)]);

function record(row, decision) {
  row.decision = decision;
  keepDecisions([row]);
  const line = state.lines.get(row);
  if (line) line.className = line.querySelector(".decision").textContent = decision ?? "";
}

function decide(decision) {
  if (!state.chosen?.chip) return;
  state.history.push([state.chosen, state.chosen.decision]);
  record(state.chosen, decision);
  move(decision ? 1 : 0);
}

function undo() {
  const [row, decision] = state.history.pop() ?? [];
  if (row) {
    record(row, decision);
    pick(row);
  }
}

const KEYS = {
  a: () => decide("accepted"), r: () => decide("rejected"), u: () => decide(null), z: undo,
  arrowdown: () => move(1), j: () => move(1), arrowup: () => move(-1), k: () => move(-1),
  "+": () => overview.zoom(1.6), "-": () => overview.zoom(1 / 1.6), "/": () => byId("filter").focus(),
};
document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  } else if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
});

const CLICKS = {
  accept: KEYS.a, reject: KEYS.r, undecide: KEYS.u, "zoom-in": KEYS["+"], "zoom-out": KEYS["-"], "zoom-fit": () => overview.fit(),
  earlier: () => choose(state.listed[(state.page - 1) * PAGE_ROWS]),
  later: () => choose(state.listed[(state.page + 1) * PAGE_ROWS]),
  "export-ships": () => download("reviewed-ships.csv", [shipList()]),
  "export-decisions": () => download("decisions.json", [decisionsText()]),
  "import-decisions": () => byId("decisions-file").click(),
  "export-labels": () => {
    const any = found.some((row) => row.decision);
    byId("alert").textContent = any ? "" : "Labels are made from your decisions. Accept or reject some ships first.";
    if (any) download("labels.zip", zipParts(labelFiles()));
  },
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = action;
byId("filter").oninput = () => list();
byId("show").onchange = ({ target }) => { target.blur(); list(); };
byId("decisions-file").onchange = async ({ target }) => {
  const [file] = target.files;
  try {
    byId("alert").textContent = "";
    takeDecisions(await file.text());
    list();
  } catch (error) {
    byId("alert").textContent = `Cannot load ${file.name}: ${error.message}.`;
  }
  target.value = "";
};
addEventListener("storage", () => { recallDecisions(); list(); });

function start() {
  const kinds = RANKS.map((kind) => [kind, [...found, ...unseen].filter((row) => kindOf(row) === kind).length]).filter(([, count]) => count);
  byId("legend").append(...kinds.map(([kind, count]) => element("div", { style: `color: ${COLOURS[kind]}` }, `${count} ${kind === "ship" && count > 1 ? "ships" : kind.replace("_", " ")}`)));
  const choices = [...kinds.map(([kind]) => kind).filter((kind) => tabs[0].rows.some((row) => row.ais_status === kind)), "undecided", "accepted", "rejected"];
  byId("show").append(element("option", { value: "" }, "All"), ...choices.map((value) => element("option", { value }, value.replace("_", " "))));
  document.title = byId("title").textContent = scenes.size > 1 ? `${scenes.size} scenes` : content.scenes[0].name;
  for (const scene of content.scenes) {
    const notes = [...(scene.ships ? [] : [scene.status]), ...scene.notes];
    byId("notes").append(...notes.map((note) => element("li", {}, scenes.size > 1 ? `${scene.name}: ${note}` : note[0].toUpperCase() + note.slice(1))));
    byId("run").append(element("h2", {}, scene.name), element("dl", {}, ...facts([
      ["result", scene.ships ? `${scene.ships} ships` : scene.status],
      ["image", `${scene.width} x ${scene.height}, read as ${scene.units}`],
      ["searched", scene.georeferenced && `${scene.searched_km2.toFixed(1)} km\u00b2`],
      ["seconds", scene.seconds.toFixed(1)],
      ["sarship", content.version],
      ...Object.entries(scene.settings).map(([name, value]) => [name, String(value ?? "")]),
      ["coastline", scene.georeferenced && scene.settings.land === "auto" && "\u00a9 OpenStreetMap contributors (ODbL)"],
    ])));
  }
  recallDecisions();
  list();
}
start();
