// The view from above: the ground or what has been sensed of it, the robot, its trail and its plans.

/** The maximum returns drawn. Older ones are misplaced, since odometry drifts. */
const MAX_DOTS = 20000;
/** The seconds of the trail that are bold. */
const RECENT_S = 120;
/** A drive that spans more than this many metres is followed, and not shown whole. */
const WIDEST_M = 32;
/** The minimum and maximum pixels for each metre, and the factor of one press of a zoom button. */
const MIN_SCALE = 0.1;
const MAX_SCALE = 2000;
const ZOOM_STEP = 1.6;

/** The returns so far, with one in each small cell. Each frame keeps the list as of its time. */
class Dots {
  dots = [];
  dropped = 0;
  /** The number of each cell's latest dot. */
  cells = new Map();

  add(frame) {
    if (this.dots.length > 2 * MAX_DOTS) {
      this.dropped += this.dots.length - MAX_DOTS;
      this.dots = this.dots.slice(-MAX_DOTS);
    }
    for (const dot of [...frame.scan, ...frame.others]) {
      const count = this.dropped + this.dots.length;
      const cell = Math.round(dot[0] * 25) * 1e6 + Math.round(dot[1] * 25);
      if (count - (this.cells.get(cell) ?? -Infinity) < MAX_DOTS / 2) continue;
      this.cells.set(cell, count);
      this.dots.push(dot);
    }
    [frame.dots, frame.dotCount] = [this.dots, this.dots.length];
    if (this.cells.size > 10 * MAX_DOTS) this.cells.clear();
  }
}

/**
 * A map's cells as a picture, with a pixel for each.
 * @param {{width: number, height: number, solid: string}} cells `solid` is base64 of a bit for each.
 * @returns {HTMLCanvasElement}
 */
function cellPicture({ width, height, solid }) {
  const [bits, image, canvas] = [atob(solid), new ImageData(width, height), make("canvas", { width, height })];
  for (let cell = 0; cell < width * height; cell++) {
    if ((bits.charCodeAt(cell >> 3) >> (cell & 7)) & 1) image.data[4 * cell + 3] = 255;
  }
  const pen = canvas.getContext("2d");
  pen.putImageData(image, 0, 0);
  Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: COLOUR.solid }).fillRect(0, 0, width, height);
  return canvas;
}

class Chart {
  dots = new Dots();
  /** The bounding box of the whole drive. */
  bounds = [Infinity, Infinity, -Infinity, -Infinity];
  /** "fit", "follow" or "free". With none, the size of the drive decides. */
  mode = null;
  centre = [0, 0];
  /** Pixels for each metre. */
  scale = null;

  /** The waypoints of a route that is being laid out. */
  draft = [];

  /** A click on the ground goes to `pick`. */
  constructor(stage, redraw, pick) {
    Object.assign(this, { stage, redraw, pick, canvas: byId("map") });
    const { discs, polygons, cells } = stage.ground;
    this.hasGround = Boolean(discs.length || polygons.length || cells) && !stage.ground.is_partial;
    this.surfaces = new Set([...discs, ...polygons].map((it) => it.surface));
    this.picture = cells && cellPicture(cells);
    discs.forEach(({ centre, radius_m }) => this.include([centre.x, centre.y], radius_m));
    polygons.flatMap((it) => it.corners).forEach(({ x, y }) => this.include([x, y], 0));
    this.listen();
  }

  include([x, y], room) {
    const [left, bottom, right, top] = this.bounds;
    this.bounds = [Math.min(left, x - room), Math.min(bottom, y - room), Math.max(right, x + room), Math.max(top, y + room)];
  }

  add(frame) {
    // Only the main lidar sends its scans, so the sectors stand in for every other sensor.
    const echoes = () =>
      frame.sectors.filter((it) => it?.length).map(([bearing, distance]) => toOuter(frame.pose, toOuter([0, 0, bearing], [distance, 0])));
    const { has_lidar, sensors } = this.stage.robot;
    frame.scan = has_lidar ? places(frame, frame.returns) : echoes();
    frame.others = has_lidar && sensors.length > 1 ? echoes() : [];
    if (!this.hasGround) this.dots.add(frame);
    const room = this.stage.robot.radius * (this.hasGround && !this.picture ? 2 : 14);
    [frame.pose, frame.goal].forEach((place) => place && this.include(place, room));
    frame.bounds = this.bounds;
  }

  listen() {
    const middle = () => [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    byId("fit").onclick = () => this.choose("fit");
    byId("follow").onclick = () => {
      this.scale = null;
      this.choose("follow");
    };
    byId("zoom-in").onclick = () => this.zoom(middle(), ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoom(middle(), 1 / ZOOM_STEP);
    onGestures(this.canvas, {
      tap: (at) => this.pick(this.placeAt(at)),
      pan: ([right, down]) => {
        this.centre = [this.centre[0] - right / this.scale, this.centre[1] + down / this.scale];
        this.choose("free");
      },
      zoom: (about, factor) => this.zoom(about, factor),
    });
  }

  /** @param {"fit" | "follow" | "free"} mode */
  choose(mode) {
    this.mode = mode;
    this.redraw();
  }

  /**
   * @param {Place} about The pixel that keeps its place on the ground.
   * @param {number} factor
   */
  zoom(about, factor) {
    const [place, before] = [this.placeAt(about), this.scale];
    this.scale = clamp(before * factor, MIN_SCALE, MAX_SCALE);
    this.centre = place.map((at, axis) => at + ((this.centre[axis] - at) * before) / this.scale);
    this.choose(this.currentMode(this.bounds) === "follow" ? "follow" : "free");
  }

  placeAt([x, y]) {
    const { clientWidth, clientHeight } = this.canvas;
    return [this.centre[0] + (x - clientWidth / 2) / this.scale, this.centre[1] - (y - clientHeight / 2) / this.scale];
  }

  currentMode([left, bottom, right, top]) {
    return this.mode ?? (Math.max(right - left, top - bottom) > WIDEST_M ? "follow" : "fit");
  }

  aim(frame, bounds, width, height) {
    const [mode, [left, bottom, right, top]] = [this.currentMode(bounds), bounds];
    if (mode === "fit") {
      this.centre = [(left + right) / 2, (bottom + top) / 2];
      this.scale = Math.max(MIN_SCALE, Math.min((width - 40) / (right - left), (height - 84) / (top - bottom)));
    } else if (mode === "follow") {
      this.centre = frame.pose.slice(0, 2);
    }
    this.scale ??= height / (36 * this.stage.robot.radius);
    for (const id of ["fit", "follow"]) byId(id).ariaPressed = mode === id;
  }

  show(frames, index, sector) {
    const [frame, { pen, width, height }] = [frames[index], blank(this.canvas)];
    this.aim(frame, frames.at(-1).bounds, width, height);
    const pixel = 1 / this.scale;
    const step = 10 ** Math.ceil(Math.log10(25 * pixel));
    pen.save();
    pen.transform(this.scale, 0, 0, -this.scale, width / 2, height / 2);
    pen.translate(-this.centre[0], -this.centre[1]);
    this.drawGrid(pen, step, Math.max(width, height) * pixel, pixel);
    this.drawGround(pen, frame, pixel);
    this.drawTrail(pen, frames, index, pixel);
    const scanned = frames.slice(Math.max(0, index - 10), index + 1).findLast((it) => it.scan.length);
    drawDots(pen, scanned?.scan ?? [], COLOUR.scan, 2.4 * pixel);
    this.drawPlans(pen, frame, pixel);
    pen.translate(frame.pose[0], frame.pose[1]);
    pen.rotate(frame.pose[2]);
    drawSectors(pen, this.stage, frame, sector, pixel, 0.3);
    drawRobot(pen, this.stage, frame, pixel);
    drawCut(pen, frame, pixel);
    pen.restore();
    const bar = [[width - 14 - step * this.scale, height - 14], [width - 14, height - 14]];
    paint(pen, { stroke: COLOUR.faint, width: 2 }, () => traceLine(pen, bar));
    Object.assign(pen, { fillStyle: COLOUR.faint, textAlign: "right" }).fillText(`${step} m`, width - 14, height - 20);
  }

  drawGrid(pen, step, span, pixel) {
    const [x, y] = this.centre.map((at) => Math.round(at / step) * step);
    paint(pen, { stroke: COLOUR.line, width: pixel, alpha: 0.45 }, () => {
      for (let off = -Math.ceil(span / step) * step; off < span; off += step) {
        traceLine(pen, [[x + off, y - span], [x + off, y + span]]);
        traceLine(pen, [[x - span, y + off], [x + span, y + off]]);
      }
    });
  }

  drawGround(pen, frame, pixel) {
    const { discs, polygons, cells } = this.stage.ground;
    if (cells) {
      pen.save();
      pen.translate(cells.origin.x, cells.origin.y);
      pen.rotate(cells.origin.yaw);
      pen.scale(cells.cell_m, cells.cell_m);
      Object.assign(pen, { imageSmoothingEnabled: cells.cell_m < pixel }).drawImage(this.picture, 0, 0);
      pen.restore();
    }
    // A dark thing needs an outline on this ground, and a chair's leg would be too thin to see.
    const look = (surface) => ({ fill: COLOUR[surface], stroke: surface === "dark" && COLOUR.faint, width: pixel });
    for (const surface of this.surfaces) {
      const alike = discs.filter((it) => it.surface === surface);
      paint(pen, look(surface), () => alike.forEach((it) => traceDisc(pen, it.centre.x, it.centre.y, Math.max(it.radius_m, 1.5 * pixel))));
    }
    for (const { corners, surface } of polygons) {
      const trace = () => {
        traceLine(pen, corners.map(({ x, y }) => [x, y]));
        pen.closePath();
      };
      if (corners.length > 2) paint(pen, look(surface), trace);
      else {
        if (surface === "dark") paint(pen, { stroke: COLOUR.faint, width: 5 * pixel }, trace);
        paint(pen, { stroke: COLOUR[surface], width: 3 * pixel }, trace);
      }
    }
    paint(pen, { fill: COLOUR.other }, () => frame.movers.forEach((mover) => traceDisc(pen, ...mover)));
    if (!this.hasGround) drawDots(pen, frame.dots.slice(Math.max(0, frame.dotCount - MAX_DOTS), frame.dotCount), "#5b6b8c", 1.6 * pixel);
  }

  drawTrail(pen, frames, index, pixel) {
    const trail = (part) => () => traceLine(pen, part.map((frame) => frame.pose));
    const past = frames.slice(0, index + 1).filter(({ clock }) => frames[index].clock - clock < RECENT_S);
    paint(pen, { stroke: COLOUR.robot, width: pixel, alpha: 0.25 }, trail(frames));
    paint(pen, { stroke: COLOUR.robot, width: 2.5 * pixel, alpha: 0.9 }, trail(past));
    paint(pen, { fill: COLOUR.guard }, () => past.forEach(({ guarded, pose: [x, y] }) => guarded && traceDisc(pen, x, y, 3 * pixel)));
  }

  drawPlans(pen, frame, pixel) {
    frame.paths.forEach((path, rank) => {
      const look = rank ? { width: 1.2 * pixel, alpha: 0.45 } : { width: 3.5 * pixel };
      paint(pen, { stroke: COLOUR.rollout, ...look }, () => traceLine(pen, places(frame, path)));
    });
    paint(pen, { stroke: COLOUR.goal, width: 1.5 * pixel, alpha: 0.5 }, () => traceLine(pen, this.draft.map((it) => it.place)));
    for (const { place, yaw } of [...this.draft, { place: frame.goal, yaw: frame.goal_yaw }].filter((it) => it.place)) {
      paint(pen, { fill: COLOUR.goal, alpha: 0.25 }, () => traceDisc(pen, ...place, 13 * pixel));
      paint(pen, { fill: COLOUR.goal }, () => traceDisc(pen, ...place, 4.5 * pixel));
      const heading = () => traceLine(pen, [place, toOuter([...place, yaw], [24 * pixel, 0])]);
      if (yaw != null) paint(pen, { stroke: COLOUR.goal, width: 3 * pixel }, heading);
    }
  }
}

function drawDots(pen, dots, fillStyle, side) {
  Object.assign(pen, { fillStyle });
  for (const [x, y] of dots) pen.fillRect(x - side / 2, y - side / 2, side, side);
}
