"use strict";
// The report's rows, and the analyst's decisions on them.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const scenes = new Map(content.scenes.map((scene) => [scene.name, scene]));

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns.scene.map((_, nth) => Object.fromEntries(names.map((name) => [name, columns[name][nth]])));
}

const found = rowsOf(content.found);
found.forEach((row, nth) => {
  const [left, top, width, height, png] = content.chips[nth];
  row.chip = { left, top, width, height, png };
});
const unseen = rowsOf(content.unseen);

// Decisions are kept by scene and place, not by id, so that they hold in a later report of the same scene.
const DECISIONS_VERSION = 1;
const placeOf = (row) => `${row.col},${row.row}`;
const storeOf = (scene) => `sarship-decisions:${scene}`;

function checked(saved) {
  if (saved.kind !== "sarship decisions") throw new Error("it holds no sarship decisions");
  if (saved.format_version > DECISIONS_VERSION) throw new Error("a later sarship wrote it");
  return saved.scenes;
}

const packed = (byScene) => JSON.stringify({ kind: "sarship decisions", format_version: DECISIONS_VERSION, scenes: byScene });

function stored(scene) {
  const text = localStorage.getItem(storeOf(scene));
  return text ? checked(JSON.parse(text))[scene] : {};
}

function withStorage(action) {
  try {
    action();
  } catch (error) {
    byId("alert").textContent = `This browser does not keep your decisions (${error.message}). Use "Save decisions" before you leave.`;
  }
}

function recallDecisions() {
  withStorage(() => {
    const all = new Map([...scenes.keys()].map((scene) => [scene, stored(scene)]));
    for (const row of found) row.decision = all.get(row.scene)[placeOf(row)] ?? null;
  });
}

// Only these rows are written, so that another tab's decisions stay.
function keepDecisions(rows) {
  withStorage(() => {
    for (const scene of new Set(rows.map((row) => row.scene))) {
      const places = stored(scene);
      for (const row of rows) if (row.scene === scene) places[placeOf(row)] = row.decision ?? undefined;
      localStorage.setItem(storeOf(scene), packed({ [scene]: places }));
    }
  });
}

function decisionsText() {
  const byScene = Object.create(null);
  for (const row of found) if (row.decision) (byScene[row.scene] ??= {})[placeOf(row)] = row.decision;
  return packed(byScene);
}

function takeDecisions(text) {
  const byScene = checked(JSON.parse(text));
  const rows = found.filter((row) => ["accepted", "rejected"].includes(byScene[row.scene]?.[placeOf(row)]));
  if (!rows.length) throw new Error("none of its decisions is on a ship of this report");
  for (const row of rows) row.decision = byScene[row.scene][placeOf(row)];
  keepDecisions(rows);
}

const isShip = (row) => (row.decision ? row.decision === "accepted" : !row.reason);
