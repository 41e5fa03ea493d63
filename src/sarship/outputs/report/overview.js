// The overview: one scene with north up, to zoom and drag.

const COLOURS = {
  dark: "#ff5d52",
  ambiguous: "#ffb938",
  no_coverage: "#c9a2ff",
  ship: "#ffe14d",
  matched: "#4fd1a5",
  "set aside": "#9aa7b5",
  "AIS not seen": "#5cb3ff",
};
const CELL_PX = 16;
const MOST_RINGS = 4000; // more would hide the sea and be slow to draw, so they are dots
const kindOf = (row) => (!row.chip ? "AIS not seen" : row.reason ? "set aside" : (row.ais_status ?? "ship"));

// From a scene's pixels to the screen's directions, at about one unit a pixel.
function upright(scene) {
  if (!scene.steps_m) return { turn: new DOMMatrix(), metres: null };
  const [[a, b], [c, d]] = scene.steps_m;
  const metres = Math.sqrt(Math.abs(a * d - b * c));
  return { turn: new DOMMatrix([a / metres, -b / metres, c / metres, -d / metres, 0, 0]), metres };
}

class Overview {
  constructor(canvas, onPick) {
    Object.assign(this, { canvas, rows: [], chosen: null, view: new DOMMatrix(), moved: false });
    new ResizeObserver(() => (this.moved ? this.draw() : this.fit())).observe(canvas);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
    }, { passive: false });
    let dragged = 0;
    canvas.onpointerdown = (event) => { dragged = 0; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      this.change(new DOMMatrix().translate(event.movementX, event.movementY));
    };
    canvas.onclick = ({ offsetX, offsetY }) => {
      let [nearest, least] = [null, dragged < 5 ? 14 : 0];
      for (const row of this.rows) {
        const [x, y] = this.place(row);
        const away = Math.hypot(x - offsetX, y - offsetY);
        if (row.scene === this.scene.name && away < least) [nearest, least] = [row, away];
      }
      if (nearest) onPick(nearest);
    };
  }

  show(scene, rows, chosen) {
    Object.assign(this, { rows, chosen });
    if (scene !== this.scene) {
      const picture = (type, data) => Object.assign(new Image(), { src: `data:image/${type};base64,${data}`, onload: () => this.draw() });
      Object.assign(this, { scene, image: picture("jpeg", scene.overview), searched: picture("png", scene.searched) });
      this.fit();
    }
    const [x, y] = chosen ? this.place(chosen) : [1, 1];
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (x < 0 || y < 0 || x > width || y > height) this.view = new DOMMatrix().translate(width / 2 - x, height / 2 - y).multiply(this.view);
    this.draw();
  }

  place({ col, row }) {
    const { a, b, c, d, e, f } = this.view;
    return [a * col + c * row + e, b * col + d * row + f];
  }

  fit() {
    if (!this.scene) return;
    const { turn } = upright(this.scene);
    const { width, height } = this.scene;
    const { clientWidth, clientHeight } = this.canvas;
    const across = Math.abs(turn.a) * width + Math.abs(turn.c) * height;
    const down = Math.abs(turn.b) * width + Math.abs(turn.d) * height;
    const scale = 0.97 * Math.min(clientWidth / across, clientHeight / down);
    this.view = new DOMMatrix().translate(clientWidth / 2, clientHeight / 2).scale(scale).multiply(turn).translate(-width / 2, -height / 2);
    this.moved = false;
    this.draw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    this.change(new DOMMatrix().translate(x, y).scale(factor).translate(-x, -y));
  }

  change(matrix) {
    Object.assign(this, { view: matrix.multiply(this.view), moved: true });
    this.draw();
  }

  draw() {
    this.waiting ||= requestAnimationFrame(() => { this.waiting = 0; if (this.scene) this.paint(); });
  }

  paint() {
    const { canvas, scene, image, searched } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const screen = new DOMMatrix().scale(devicePixelRatio);
    pen.setTransform(screen.multiply(this.view));
    pen.imageSmoothingQuality = "high";
    if (image.complete) pen.drawImage(image, 0, 0, image.width * scene.factor, image.height * scene.factor);
    Object.assign(pen, { globalCompositeOperation: "multiply", globalAlpha: 0.55 });
    if (searched.complete) pen.drawImage(searched, 0, 0, scene.width / CELL_PX, scene.height / CELL_PX, 0, 0, scene.width, scene.height);
    Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 1, lineWidth: 1.6 });

    pen.setTransform(screen);
    const scale = Math.sqrt(Math.abs(this.view.a * this.view.d - this.view.b * this.view.c));
    const radius = Math.max(5, 18 * scale);
    const { a, b, c, d, e, f } = this.view;
    const [right, bottom] = [canvas.clientWidth + radius, canvas.clientHeight + radius];
    const marks = this.rows
      .map((row) => [row, a * row.col + c * row.row + e, b * row.col + d * row.row + f])
      .filter(([row, x, y]) => row.scene === scene.name && x > -radius && y > -radius && x < right && y < bottom);
    let style;
    for (const [row, x, y] of marks) {
      const colour = COLOURS[kindOf(row)] + (row.decision === "rejected" ? "59" : "");
      if (colour !== style) style = pen.strokeStyle = pen.fillStyle = colour;
      if (marks.length > MOST_RINGS) {
        pen.fillRect(Math.round(x) - 1, Math.round(y) - 1, 2, 2);
        continue;
      }
      pen.beginPath();
      if (row.chip && !row.reason) pen.arc(x, y, radius, 0, 7);
      else pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      pen.stroke();
    }
    Object.assign(pen, { strokeStyle: "#fff", fillStyle: "#fff", font: "12px system-ui, sans-serif" });
    if (this.chosen) {
      pen.beginPath();
      pen.arc(...this.place(this.chosen), radius + 7, 0, 7);
      pen.stroke();
    }
    const { metres } = upright(scene);
    if (metres) {
      const roughly = (120 * metres) / scale;
      const decade = 10 ** Math.floor(Math.log10(roughly));
      const bar = decade * [5, 2, 1].find((step) => step * decade <= roughly);
      pen.fillRect(14, canvas.clientHeight - 14, (bar / metres) * scale, 3);
      pen.fillText(`${bar >= 1000 ? `${bar / 1000} km` : `${bar} m`}. North is up; shaded parts were not searched.`, 14, canvas.clientHeight - 20);
    }
  }
}
