// Holds one stage's frames, and shows one of them in every panel.

/** A pause in the frames plays for no longer than this many seconds. */
const LONGEST_PAUSE_S = 10;
const STEERING = {
  host: ["steered by the host", "faint"],
  onboard: ["steered on board", "faint"],
  bridged: ["no fresh command: steered on board", "guard"],
};

class Player {
  frames = [];
  index = 0;
  /** The time that is being played, on a clock that never goes back. It is null in a pause. */
  playing = null;
  /** Whether it keeps to the newest frame. */
  isFollowing = false;
  /** The latest time of any frame. A log's times may step back. */
  latest = -Infinity;

  /** A live player has a `pick`, which takes a click on the ground. Each frame stands for `stride` ticks. */
  constructor(stage, { pick, stride = 1 }) {
    Object.assign(this, { stage, stride, isLive: Boolean(pick), isFollowing: Boolean(pick) });
    const redraw = () => this.redraw();
    this.chart = new Chart(stage, redraw, (place) => this.isFollowing && pick(place));
    this.senses = new Senses(stage, redraw);
    this.rules = new Rules(stage);
    this.outputs = new Outputs(stage, (output) => {
      this.rules.layOut(output);
      redraw();
    });
    this.strips = new Strips(stage);
    byId("title").textContent = `${stage.title} · ${stage.robot.name}`;
    document.title = `${stage.title} · Sidestep`;
    this.listen();
  }

  listen() {
    const track = byId("track");
    byId("play").onclick = () => this.toggle();
    byId("scrub").oninput = ({ target }) => this.seek(target.valueAsNumber);
    track.onpointerdown = track.onpointermove = ({ buttons, clientX, pointerId }) => {
      if (buttons !== 1) return;
      const { left, width } = track.getBoundingClientRect();
      track.setPointerCapture(pointerId);
      this.seek(Math.round(((clientX - left) / width) * (this.frames.length - 1)));
    };
    document.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (event.target.tagName === "SELECT" || (event.key !== " " && !step)) return;
      // Space must never press the Arm button just because that was clicked last.
      event.preventDefault();
      event.target.blur?.();
      if (step) this.seek(this.index + step * (event.shiftKey ? 10 : 1));
      else this.toggle();
    };
    window.onresize = () => {
      this.isPlotted = false;
      this.redraw();
    };
  }

  add(frames) {
    for (const frame of frames) {
      const passed = frame.t - this.latest;
      if (passed > 0 || passed < -LONGEST_PAUSE_S) this.latest = frame.t;
      frame.clock = this.frames.length && this.frames.at(-1).clock + clamp(passed, 0, LONGEST_PAUSE_S * this.stride);
      this.chart.add(frame);
      this.strips.add(frame, this.stride);
      this.frames.push(frame);
      this.hasPaths ||= frame.paths.length > 0;
    }
    this.isPlotted = false;
    this.redraw();
  }

  /** Lets go of all but the newest `count` frames. */
  keep(count) {
    const dropped = this.frames.splice(0, this.frames.length - count).length;
    this.index = Math.max(0, this.index - dropped);
    if (dropped) this.chart.dots.forgetBefore(this.frames[0]);
  }

  seek(index) {
    Object.assign(this, { index: clamp(index, 0, this.frames.length - 1), playing: null, isFollowing: false });
    this.redraw();
  }

  toggle() {
    if (this.isFollowing || this.playing != null) return this.seek(this.index);
    if (this.isLive) this.isFollowing = true;
    else if (this.frames.length) {
      if (this.index === this.frames.length - 1) this.index = 0;
      [this.playing, this.playedAt] = [this.frames[this.index].clock, performance.now()];
    }
    this.redraw();
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.playing != null) this.advance();
      if (this.isFollowing) this.index = this.frames.length - 1;
      if (this.frames.length) this.show();
    });
  }

  /** Leaves the page to another player. */
  close() {
    cancelAnimationFrame(this.request);
  }

  advance() {
    const now = performance.now();
    this.playing += (byId("pace").value * (now - this.playedAt)) / 1000;
    this.playedAt = now;
    while (this.frames[this.index + 1]?.clock <= this.playing) this.index++;
    if (this.index === this.frames.length - 1) this.playing = null;
    else this.redraw();
  }

  show() {
    const { frames, index } = this;
    const [frame, last] = [frames[index], frames.length - 1];
    const row = this.senses.show(frame);
    this.chart.show(frames, index, row);
    this.rules.show(frame, row);
    this.outputs.show(row);
    this.strips.show(frame);
    if (!this.isPlotted) this.strips.plot(frames);
    this.isPlotted = true;
    Object.assign(byId("scrub"), { max: last, value: index });
    byId("playhead").style.left = `${(100 * index) / Math.max(1, last)}%`;
    byId("clock").textContent = `${figure(frame.t)} s`;
    // A live page cannot pause the robot, so it does not use that word.
    const [halt, resume] = this.isLive ? ["Look back", "Go live"] : ["Pause", "Play"];
    const label = this.isFollowing || this.playing != null ? halt : resume;
    // Replacing a button's text between a press and its release would lose the click.
    if (byId("play").textContent !== label) byId("play").textContent = label;
    byId("map").className = this.isFollowing ? "aiming" : "";
    const badge = ([text, colour]) => make("span", { style: { color: COLOUR[colour] } }, text);
    byId("badges").replaceChildren(...this.badges(frame).filter(Boolean).map(badge));
    const entry = ([text, colour]) => make("li", {}, make("i", { className: "dot", style: { background: COLOUR[colour] } }), text);
    byId("legend").replaceChildren(...this.legend(frame).filter(Boolean).map(entry));
  }

  badges(frame) {
    const state = [frame.state, frame.armed ? "goal" : "alarm"];
    if (this.stage.origin === "log") {
      const hasStopped = frame.velocities[1] && !frame.armed;
      return [frame.guarded && ["the guard would cut this command", "guard"], hasStopped && state];
    }
    return [
      this.isLive && !this.isFollowing && ["this is the past: the robot has gone on", "other"],
      state,
      STEERING[frame.steering],
      frame.rollouts && [`${frame.rollouts} rollouts`, "rollout"],
      frame.guarded && ["the guard stepped in", "guard"],
    ];
  }

  legend(frame) {
    return [
      ["trail", "robot"],
      ["guard stepped in", "guard"],
      [this.stage.robot.has_lidar ? "scan" : "echoes", "scan"],
      this.hasPaths && ["rollouts; the bold one won", "rollout"],
      frame.movers.length && ["mover", "other"],
      frame.goal && ["goal", "goal"],
    ];
  }
}
