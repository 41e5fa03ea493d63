// What a review gives: a list of ships, and labels to train on.

function download(name, parts) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(parts)), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function shipList() {
  const names = [...Object.keys(content.found).filter((name) => name !== "reason"), "decision"];
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const inert = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value; // or a spreadsheet would run it
    return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  const rows = found.filter(isShip).map((row) => names.map((name) => cell(row[name])));
  return [names, ...rows].map((cells) => cells.join(",") + "\r\n").join("");
}

// Each reviewed chip is an image. Its labels are all the ships in it, so a rejected one is left as plain sea.
function labelFiles() {
  const [images, annotations, files] = [[], [], []];
  const ships = found.filter(isShip);
  for (const row of found.filter((each) => each.decision)) {
    const { left, top, width, height, png } = row.chip;
    const name = `images/${row.scene.replace(/[^\w-]+/g, "_").slice(-80)}_${row.id}.png`;
    images.push({ id: images.length + 1, file_name: name, width, height });
    files.push([name, Uint8Array.from(atob(png), (letter) => letter.charCodeAt(0))]);
    for (const ship of ships) {
      const [x, y] = [Math.max(ship.xmin - left, 0), Math.max(ship.ymin - top, 0)];
      const [w, h] = [Math.min(ship.xmax - left, width) - x, Math.min(ship.ymax - top, height) - y];
      if (ship.scene !== row.scene || w <= 0 || h <= 0) continue;
      const bbox = [x, y, w, h].map((value) => +value.toFixed(2));
      const category_id = content.classes.indexOf(ship.class) + 1;
      annotations.push({ id: annotations.length + 1, image_id: images.length, category_id, bbox, area: w * h, iscrowd: 0 });
    }
  }
  const categories = content.classes.map((name, nth) => ({ id: nth + 1, name }));
  const info = { description: "Model-labelled boxes, accepted or rejected in a sarship report" };
  return [["train.json", new TextEncoder().encode(JSON.stringify({ info, images, annotations, categories }))], ...files];
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});

// An uncompressed zip of [name, bytes] pairs.
function zipParts(files) {
  const short = (value) => [value & 255, (value >>> 8) & 255];
  const long = (value) => [...short(value), ...short(value >>> 16)];
  const [parts, index] = [[], []];
  let offset = 0;
  for (const [name, bytes] of files) {
    const crc = ~bytes.reduce((sum, byte) => CRC_TABLE[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    const letters = new TextEncoder().encode(name);
    const facts = [...[20, 0, 0, 0, 33].flatMap(short), ...[crc, bytes.length, bytes.length].flatMap(long), ...[letters.length, 0].flatMap(short)];
    const header = Uint8Array.from([...long(0x04034b50), ...facts, ...letters]);
    index.push(Uint8Array.from([...long(0x02014b50), ...short(20), ...facts, ...Array(10).fill(0), ...long(offset), ...letters]));
    parts.push(header, bytes);
    offset += header.length + bytes.length;
  }
  const size = index.reduce((sum, entry) => sum + entry.length, 0);
  const end = [...long(0x06054b50), ...[0, 0, files.length, files.length].flatMap(short), ...long(size), ...long(offset), 0, 0];
  return [...parts, ...index, Uint8Array.from(end)];
}
