// The charts over time, with the values of the frame that is shown beside them.

/** The names and colours of a frame's velocities, in their order. */
const DRIVE_VELOCITIES = [["moving", "ink"], ["asked", "rollout"], ["motors", "robot"]];
const LOG_VELOCITIES = [["moving", "ink"], ["log", "rollout"], ["guard", "robot"], ["rules", "goal"], ["other", "other"]];

function stripsOf({ origin, robot }) {
  const velocity = (axis) =>
    (origin === "log" ? LOG_VELOCITIES : DRIVE_VELOCITIES).map(([name, colour], index) => ({
      name,
      colour,
      of: (frame) => frame.velocities[index]?.[axis],
    }));
  const strips = [
    { title: "Speed, m/s", lines: velocity(0) },
    { title: "Turn rate, rad/s", lines: velocity(1) },
    { title: "Nearest gap, m", most: 6 * robot.radius, lines: [{ name: "", colour: "scan", of: (frame) => frame.gap }] },
  ];
  const link = {
    title: origin === "simulation" ? "Link delay, ms" : "Link delay over its least, ms",
    lines: [{ name: "", colour: "goal", decimals: 0, of: (frame) => frame.link?.[0] }],
    isLink: true,
  };
  return origin === "log" ? strips : [...strips, link];
}

class Strips {
  constructor(stage) {
    this.strips = stripsOf(stage);
    byId("labels").replaceChildren(...this.strips.map(() => make("div")));
  }

  add(frame) {
    for (const line of this.strips.flatMap((strip) => strip.lines)) line.isUsed ||= line.of(frame) != null;
  }

  /** Draws the charts of all `frames`. */
  plot(frames) {
    const { pen, width, height } = blank(byId("strips"));
    const [tall, wide] = [height / this.strips.length, width / Math.max(1, frames.length - 1)];
    const mark = (test, top, length, look) =>
      paint(pen, look, () => frames.forEach((frame, at) => test(frame, at) && pen.rect((at - 0.5) * wide, top, Math.max(wide, 1), length)));
    mark((frame) => frame.guarded, 0, height, { fill: COLOUR.guard, alpha: 0.22 });
    this.strips.forEach(({ lines, most = Infinity, isLink }, index) => {
      const top = index * tall;
      const values = lines.map((line) => frames.map(line.of));
      const known = values.flat().filter((value) => value != null);
      const low = known.reduce((least, value) => Math.min(least, value), 0);
      const high = Math.min(most, known.reduce((greatest, value) => Math.max(greatest, value), isLink ? 10 : 0.1));
      const y = (value) => top + tall - 3 - ((tall - 7) * (Math.min(value, high) - low)) / (high - low);
      paint(pen, { stroke: COLOUR.line }, () => traceLine(pen, [[0, top + 0.5], [width, top + 0.5]]));
      if (isLink) mark((frame, at) => frame.totals.lost > (frames[at - 1]?.totals.lost ?? frame.totals.lost), top + 2, tall - 2, { fill: COLOUR.alarm, alpha: 0.6 });
      // The first line goes on top, and a gap in the values is a gap in the line.
      for (const at of [...lines.keys()].reverse()) {
        const step = (value, index, all) => value != null && (all[index - 1] == null ? pen.moveTo : pen.lineTo).call(pen, index * wide, y(value));
        paint(pen, { stroke: COLOUR[lines[at].colour], width: frames.length > width ? 0.7 : 1.3 }, () => values[at].forEach(step));
      }
    });
  }

  show(frame) {
    const part = (colour, text) => make("span", { style: { color: COLOUR[colour] } }, text);
    this.strips.forEach(({ title, lines, isLink }, index) => {
      const used = lines.filter((line) => line.isUsed);
      const parts = used.map((line) => part(line.colour, `${line.name} ${figure(line.of(frame), line.decimals)}`));
      if (isLink) {
        const { readings, lost, missed } = frame.totals;
        parts.push(part(lost ? "alarm" : "faint", `${lost} readings lost (${figure((100 * lost) / (readings || 1), 1)}%)`));
        parts.push(part(missed ? "guard" : "faint", `${missed} commands missed`));
      }
      const answer = isLink && frame.link?.[2] != null ? ` · answer ${frame.link[2]} µs` : "";
      byId("labels").children[index].replaceChildren(make("b", {}, title, make("small", {}, answer)), ...parts);
    });
  }
}
