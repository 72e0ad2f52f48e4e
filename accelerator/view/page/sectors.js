// The robot and its sectors, which the map draws too, and the figures of the chosen sector.

/** How far out from the robot's middle its sectors are drawn. */
const fanRadius = (stage) => stage.robot.radius + Math.min(stage.reach ?? Infinity, 10 * stage.robot.radius);

const sectorAt = (frame, bearing) =>
  clamp(Math.floor((bearing / TAU + 0.5) * frame.sectors.length), 0, frame.sectors.length - 1);

/**
 * The sector that is `pointed` at, or else the one that turns the robot most, and the rules' row for
 * it. Rules that take all sectors at once have one row, whichever is chosen.
 * @param {Frame} frame
 * @param {number | null} pointed
 * @returns {{sector: number | null, row: Row | undefined}}
 */
function choice(frame, pointed) {
  const rows = frame.rule_trace?.rows ?? [];
  const sectorOf = (row) => (row?.bearing == null ? null : sectorAt(frame, row.bearing));
  if (pointed != null) return { sector: pointed, row: rows.find((row) => (sectorOf(row) ?? pointed) === pointed) };
  const row = rows.reduce((best, row) => (Math.abs(row.turn) > Math.abs(best.turn) ? row : best), rows[0]);
  return { sector: sectorOf(row), row };
}

/** Draws in the robot's frame, where a pixel is `pixel` metres. */
function drawSectors(pen, stage, frame, chosen, pixel, alpha) {
  const [radius, span] = [fanRadius(stage), TAU / frame.sectors.length];
  frame.sectors.forEach((sector, index) => {
    const [bearing, distance = Infinity] = sector ?? [];
    const from = index * span - Math.PI;
    const wedge = () => {
      pen.moveTo(0, 0);
      pen.arc(0, 0, Math.min(distance, radius), from + 0.012, from + span - 0.012);
      pen.closePath();
    };
    const nearness = clamp((radius - distance) / (radius - stage.robot.radius), 0, 1);
    const fill = `color-mix(in oklab, ${COLOUR.alarm} ${100 * Math.sqrt(nearness)}%, ${COLOUR.robot})`;
    if (sector) paint(pen, { fill, alpha: alpha * (0.3 + 0.7 * nearness) }, wedge);
    if (index === chosen) paint(pen, { stroke: COLOUR.ink, width: pixel, alpha: 0.8 }, wedge);
    if (distance > radius) return;
    paint(pen, { fill: COLOUR.ink }, () => traceDisc(pen, ...toOuter([0, 0, bearing], [distance, 0]), 1.8 * pixel));
  });
}

function drawRobot(pen, { robot }, frame, pixel) {
  const stroke = frame.guarded ? COLOUR.guard : COLOUR.robot;
  paint(pen, { fill: "#16335a", stroke, width: 2 * pixel }, () => {
    if (robot.corners) traceLine(pen, robot.corners.map(({ x, y }) => [x, y]));
    else traceDisc(pen, 0, 0, robot.radius);
    pen.closePath();
  });
  const ends = robot.corners?.map(({ x }) => x) ?? [-robot.radius, robot.radius];
  const [rear, front] = [Math.min(...ends), Math.max(...ends)];
  const size = 0.35 * (front - rear);
  const arrow = [[0.8, 0], [-0.6, 0.6], [-0.3, 0], [-0.6, -0.6]].map(([x, y]) => [(rear + front) / 2 + x * size, y * size]);
  paint(pen, { fill: stroke }, () => traceLine(pen, arrow));
  robot.sensors.forEach((sensor, index) => drawSensor(pen, sensor, robot.radius, frame.cut?.sensor === index, pixel));
}

/** The colour of a sensor, in the drawing and in the legend. */
const sensorColour = ({ kind }) => ({ lidar: "scan", bumpers: "ink", cliffs: "drop" })[kind] ?? kind;

/** Draws each of a sensor's mounts, and the start of its view. One that `hasCut` a command stands out. */
function drawSensor(pen, sensor, radius, hasCut, pixel) {
  const [{ kind, mounts, span, ignored }, colour] = [sensor, COLOUR[hasCut ? "guard" : sensorColour(sensor)]];
  for (const [x, y, yaw] of mounts) {
    const wedge = (reach, from, to) => () => {
      pen.moveTo(x, y);
      pen.arc(x, y, reach, from, to);
    };
    if (kind === "lidar") {
      paint(pen, { stroke: colour, width: pixel }, () => pen.arc(x, y, 0.25 * radius, yaw - span / 2, yaw + span / 2));
      ignored.forEach(([from, to]) => paint(pen, { fill: COLOUR.faint, alpha: 0.45 }, wedge(1.6 * radius, from, to)));
    } else if (kind === "sonars" || kind === "tof") {
      paint(pen, { fill: colour, alpha: 0.4 }, wedge(0.7 * radius, yaw - span / 2, yaw + span / 2));
    }
    const isSwitch = kind === "bumpers" || kind === "cliffs";
    const size = Math.max((isSwitch ? 0.09 : 0.05) * radius, pixel);
    paint(pen, { fill: colour }, () => (isSwitch ? pen.rect(x - size, y - size, 2 * size, 2 * size) : traceDisc(pen, x, y, size)));
  }
}

/** Rings the place that made the guard cut this frame's command. */
function drawCut(pen, { cut }, pixel) {
  if (cut?.place) paint(pen, { stroke: COLOUR.guard, width: 2.5 * pixel }, () => traceDisc(pen, ...cut.place, 8 * pixel));
}

/** The panel that shows the sectors with the robot facing up. */
class Senses {
  /** The sector under the pointer, and the one that was clicked. */
  hovered = null;
  pinned = null;

  constructor(stage, redraw) {
    this.stage = stage;
    const fan = byId("fan");
    const sectorOf = ({ offsetX, offsetY }) =>
      this.frame ? sectorAt(this.frame, Math.atan2(fan.clientWidth / 2 - offsetX, fan.clientHeight / 2 - offsetY)) : null;
    const hover = (sector) => {
      this.hovered = sector;
      redraw();
    };
    fan.onpointermove = (event) => hover(event.pointerType === "touch" ? null : sectorOf(event));
    fan.onpointerleave = () => hover(null);
    fan.onclick = (event) => {
      this.pinned = this.pinned === sectorOf(event) ? null : sectorOf(event);
      redraw();
    };
  }

  /** Draws `frame`, and returns the sector and the row that the other panels should explain. */
  show(frame) {
    this.frame = frame;
    const chosen = choice(frame, this.hovered ?? this.pinned);
    const { pen, width, height } = blank(byId("fan"));
    const scale = (width / 2 - 2) / fanRadius(this.stage);
    pen.transform(0, -scale, -scale, 0, width / 2, height / 2);
    paint(pen, { stroke: COLOUR.line, width: 1 / scale }, () => traceDisc(pen, 0, 0, fanRadius(this.stage)));
    drawSectors(pen, this.stage, frame, chosen.sector, 1 / scale, 0.9);
    drawRobot(pen, this.stage, frame, 1 / scale);
    byId("facts").replaceChildren(...this.facts(frame, chosen).flat());
    return chosen;
  }

  facts({ sectors, rule_trace }, { sector, row }) {
    const heading = (text) => make("dt", { className: "heading" }, text);
    const fact = (name, value) => [make("dt", {}, ...wrappable(name)), make("dd", {}, value)];
    const side = (angle) => `${figure((Math.abs(angle) * 360) / TAU, 0)}° ${angle < 0 ? "right" : "left"}`;
    const facts = [];
    if (sector != null) {
      const [bearing = ((sector + 0.5) / sectors.length - 0.5) * TAU, distance] = sectors[sector] ?? [];
      const holds = !sectors[sector] ? "not sensed" : distance == null ? "clear" : figure(distance, 2, " m");
      facts.push(heading(`The sector at ${side(bearing)}`));
      if (row?.bearing == null) facts.push(fact(distance == null ? "it is" : "from the robot's origin", holds));
    }
    if (!rule_trace) return facts;
    if (!rule_trace.rows.length) return [...facts, heading("The rules had nothing to go on.")];
    if (!row) facts.push(fact("the rules", "were not asked"));
    else if (row.bearing == null) facts.push(heading("What the rules were told"));
    for (const [input, value] of row?.inputs.entries() ?? []) {
      const { name, unit } = this.stage.inputs[input];
      facts.push(fact(name, figure(value, 2, unit && ` ${unit}`)));
    }
    if (!this.stage.advises) return facts;
    const [turn, speed, pull] = rule_trace.fused;
    return [
      ...facts,
      heading(rule_trace.rows[0].bearing == null ? "What they advise" : "All sectors together"),
      fact("turn away", side(turn)),
      fact("share of top speed", figure(100 * speed, 0, "%")),
      fact("pull of the goal", figure(100 * pull, 0, "%")),
    ];
  }
}
