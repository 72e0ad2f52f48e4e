// The robot and its sectors, which the map draws too, and the figures of the chosen sector.

/** How far out from the robot's middle its sectors are drawn. */
const fanRadius = (stage) => stage.robot.radius + Math.min(stage.reach ?? Infinity, 10 * stage.robot.radius);

const sectorAt = (frame, bearing) =>
  clamp(Math.floor((bearing / TAU + 0.5) * frame.sectors.length), 0, frame.sectors.length - 1);

/** The row of the sector `pointed` at, or else the one that turns the robot most. */
function chosenRow(frame, pointed) {
  const rows = frame.thoughts?.rows ?? [];
  const weight = (row) => Math.abs(row.turn);
  return (
    rows.find((row) => row.bearing != null && sectorAt(frame, row.bearing) === pointed) ??
    rows.reduce((best, row) => (weight(row) > weight(best) ? row : best), rows[0])
  );
}

/** Draws in the robot's frame, where a pixel is `pixel` metres. */
function drawSectors(pen, stage, frame, row, pixel, alpha) {
  const [radius, span] = [fanRadius(stage), TAU / frame.sectors.length];
  const chosen = row?.bearing == null ? null : sectorAt(frame, row.bearing);
  frame.sectors.forEach((sector, index) => {
    if (!sector) return;
    const [bearing, distance = Infinity] = sector;
    const from = index * span - Math.PI;
    const wedge = () => {
      pen.moveTo(0, 0);
      pen.arc(0, 0, Math.min(distance, radius), from + 0.012, from + span - 0.012);
      pen.closePath();
    };
    const nearness = clamp((radius - distance) / (radius - stage.robot.radius), 0, 1);
    const fill = `color-mix(in oklab, ${COLOUR.alarm} ${100 * Math.sqrt(nearness)}%, ${COLOUR.robot})`;
    paint(pen, { fill, alpha: alpha * (0.3 + 0.7 * nearness) }, wedge);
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
}

/** The panel that shows the sectors with the robot facing up. */
class Senses {
  /** The sector under the pointer, and the one that was clicked. */
  hovered = null;
  pinned = null;

  constructor(stage, redraw) {
    this.stage = stage;
    const fan = byId("fan");
    const bearing = ({ offsetX, offsetY }) => Math.atan2(fan.clientWidth / 2 - offsetX, fan.clientHeight / 2 - offsetY);
    const hover = (sector) => {
      this.hovered = sector;
      redraw();
    };
    fan.onpointermove = (event) => hover(this.frame ? sectorAt(this.frame, bearing(event)) : null);
    fan.onpointerleave = () => hover(null);
    fan.onclick = () => (this.pinned = this.pinned === this.hovered ? null : this.hovered);
  }

  /** Draws `frame`, and returns the row that the other panels should explain. */
  show(frame) {
    this.frame = frame;
    const row = chosenRow(frame, this.hovered ?? this.pinned);
    const { pen, width, height } = blank(byId("fan"));
    const scale = (width / 2 - 2) / fanRadius(this.stage);
    pen.transform(0, -scale, -scale, 0, width / 2, height / 2);
    paint(pen, { stroke: COLOUR.line, width: 1 / scale }, () => traceDisc(pen, 0, 0, fanRadius(this.stage)));
    drawSectors(pen, this.stage, frame, row, 1 / scale, 0.9);
    drawRobot(pen, this.stage, frame, 1 / scale);
    byId("facts").replaceChildren(...this.facts(frame, row).flat());
    return row;
  }

  facts({ thoughts }, row) {
    const heading = (text) => make("dt", { className: "heading" }, text);
    const fact = (name, value) => [make("dt", {}, name), make("dd", {}, value)];
    if (!thoughts) return [heading("The robot steers by rules of its own.")];
    if (!row) return [heading("The rules had nothing to go on.")];
    const side = (angle) => `${figure((Math.abs(angle) * 360) / TAU, 0)}° ${angle < 0 ? "right" : "left"}`;
    const [turn, speed, pull] = thoughts.fused;
    const together = [
      heading(row.bearing == null ? "What they advise" : "All sectors together"),
      fact("turn away", side(turn)),
      fact("share of top speed", figure(100 * speed, 0, "%")),
      fact("pull of the goal", figure(100 * pull, 0, "%")),
    ];
    return [
      heading(row.bearing == null ? "What the rules were told" : `The sector at ${side(row.bearing)}`),
      ...row.inputs.map((value, input) => fact(this.stage.inputs[input].name, figure(value))),
      ...(this.stage.advises ? together : []),
    ];
  }
}
