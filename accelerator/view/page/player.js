// Holds one stage's frames, and shows one of them in every panel.

/** A pause in the frames plays for no longer than this many seconds. */
const MAX_PAUSE_S = 10;
/** A live player keeps this many frames. */
const MAX_LIVE_FRAMES = 2400;

class Player {
  /** The newest frames. */
  recent = [];
  /** Those that can be shown. While a live player looks back, they are a frozen copy. */
  frames = this.recent;
  index = 0;
  /** The time that is being played, on a monotonic clock. It is null while paused. */
  playing = null;
  /** Whether it follows the newest frame. */
  isFollowing = false;
  /** The latest time of any frame. A log's times may step back. */
  latest = -Infinity;
  /**
   * Why the newest frame of a live player does not show the present, if it does not.
   * @type {string | null}
   */
  doubt = null;

  /**
   * A live player has a `pick`, which takes a click on the ground. Each frame stands for `stride`
   * ticks. A report's `ending` takes the place of the state on its last frame.
   */
  constructor(stage, { pick, stride = 1, ending = "", robot = stage.robot.name }) {
    Object.assign(this, { stage, stride, ending, isLive: Boolean(pick), isFollowing: Boolean(pick) });
    const redraw = () => this.redraw();
    this.chart = new Chart(stage, redraw, (place) => this.isFollowing && pick(place));
    this.senses = new Senses(stage, redraw);
    this.rules = new Rules(stage);
    this.outputs = new Outputs(stage, (output) => {
      this.rules.layOut(output);
      redraw();
    });
    this.strips = new Strips(stage);
    byId("title").textContent = `${stage.title} · ${robot}`;
    document.title = `${stage.title} · Sidestep`;
    this.listen();
  }

  listen() {
    const track = byId("track");
    byId("play").onclick = () => this.toggle();
    byId("scrub").oninput = ({ target }) => this.seek(target.valueAsNumber);
    track.onclick = ({ clientX }) => {
      const { left, width } = track.getBoundingClientRect();
      this.seek(Math.round(((clientX - left) / width) * (this.frames.length - 1)));
    };
    // A finger that moves here may be scrolling the page.
    track.onpointerdown = track.onpointermove = (event) => {
      if (event.buttons !== 1 || event.pointerType === "touch") return;
      track.setPointerCapture(event.pointerId);
      track.onclick(event);
    };
    document.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const toggles = event.key === " " && !this.isLive;
      if (event.target.tagName === "SELECT" || !(step || toggles)) return;
      event.preventDefault();
      event.target.blur?.();
      if (step) this.seek(this.index + step * (event.shiftKey ? 10 : 1));
      else this.toggle();
    };
    this.resizes = new ResizeObserver(() => {
      this.isPlotted = false;
      this.redraw();
    });
    for (const id of ["track", "map"]) this.resizes.observe(byId(id));
  }

  add(frames) {
    for (const frame of frames) {
      const passed = frame.t - this.latest;
      if (passed > 0 || passed < -MAX_PAUSE_S) this.latest = frame.t;
      frame.clock = this.recent.length && this.recent.at(-1).clock + clamp(passed, 0, MAX_PAUSE_S * this.stride);
      this.chart.add(frame);
      this.strips.add(frame);
      this.recent.push(frame);
      this.hasPaths ||= frame.paths.length > 0;
    }
    if (this.isLive) this.recent.splice(0, this.recent.length - MAX_LIVE_FRAMES);
    if (this.frames === this.recent) this.isPlotted = false;
    this.redraw();
  }

  /**
   * Hides the robot's state, or with null shows it again, without waiting for an animation frame.
   * @param {string | null} doubt
   */
  withdraw(doubt) {
    if (doubt === this.doubt) return;
    this.doubt = doubt;
    this.showBadges();
  }

  seek(index) {
    if (this.isFollowing) this.frames = [...this.recent];
    Object.assign(this, { index: clamp(index, 0, this.frames.length - 1), playing: null, isFollowing: false });
    this.redraw();
  }

  toggle() {
    if (this.isFollowing || this.playing != null) return this.seek(this.index);
    if (this.isLive) Object.assign(this, { isFollowing: true, frames: this.recent, isPlotted: false });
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
    this.resizes.disconnect();
    // A pending request keeps the remaining handlers from drawing again.
    this.request = 0;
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
    const { sector, row } = this.senses.show(frame);
    this.chart.show(frames, index, sector);
    this.rules.show(frame, row);
    this.outputs.show(frame, row);
    this.strips.show(frame);
    if (!this.isPlotted) this.strips.plot(frames);
    this.isPlotted = true;
    Object.assign(byId("scrub"), { max: last, value: index });
    byId("playhead").style.left = `${(100 * index) / Math.max(1, last)}%`;
    byId("clock").textContent = `${figure(frame.t)} s`;
    // A live page cannot pause the robot, so it does not use that word.
    const [halt, resume] = this.isLive ? ["Look back", "Go live"] : ["Pause", "Play"];
    setText(byId("play"), this.isFollowing || this.playing != null ? halt : resume);
    byId("map").className = this.isFollowing && !this.doubt ? "aiming" : "";
    this.showBadges();
    const entry = ([text, colour]) => make("li", {}, make("i", { className: "dot", style: { background: COLOUR[colour] } }), text);
    byId("legend").replaceChildren(...this.legend(frame).filter(Boolean).map(entry));
  }

  showBadges() {
    const frame = this.isFollowing ? this.recent.at(-1) : this.frames[this.index];
    const badge = ([text, colour]) => make("span", { style: { color: COLOUR[colour] } }, text);
    const badges = frame ? (this.isLive ? this.liveBadges(frame) : this.badges(frame)) : [];
    byId("badges").replaceChildren(...badges.map(badge));
  }

  /**
   * Only what is true now has its colour.
   * @param {Frame} frame
   * @returns {[string, string][]} The text and the colour of each.
   */
  liveBadges(frame) {
    const present = this.doubt ? [[this.doubt, "alarm"]] : this.badges(this.recent.at(-1));
    if (this.isFollowing) return present;
    const [text, colour] = present[0];
    return [[`now: ${text}`, colour], ["this is the past:", "other"], ...this.badges(frame).map(([past]) => [past, "faint"])];
  }

  badges(frame) {
    const state = [frame.state, frame.armed ? "goal" : "alarm"];
    const why = frame.cut ? `, for ${frame.cut.text}` : "";
    if (this.stage.origin === "log") {
      const hasStopped = frame.velocities[1] && !frame.armed;
      return [frame.guarded && [`the guard would cut this command${why}`, "guard"], hasStopped && state].filter(Boolean);
    }
    const hasOwnRules = frame.no_rule_trace === "own_rules" && frame.steering === "onboard";
    return [
      this.ending && frame === this.frames.at(-1) ? [this.ending, "ink"] : state,
      [hasOwnRules ? "pilot: onboard, by its own rules" : `pilot: ${frame.pilot}`, "faint"],
      frame.mission && [frame.mission[0], frame.mission[1] ? "alarm" : "goal"],
      frame.rollouts && [`${frame.rollouts} rollouts`, "rollout"],
      frame.steering === "bridged" && ["no fresh command: steered on board", "guard"],
      frame.guarded && [`the guard stepped in${why}`, "guard"],
    ].filter(Boolean);
  }

  legend(frame) {
    return [
      ["trail", "robot"],
      ["guard stepped in", "guard"],
      [this.stage.robot.has_lidar ? "scan" : "echoes", "scan"],
      ...new Map(this.stage.robot.sensors.filter(({ kind }) => kind !== "lidar").map((it) => [it.name, sensorColour(it)])),
      ...[...this.chart.surfaces].filter((surface) => surface !== "solid").map((surface) => [surface, surface]),
      this.hasPaths && ["rollouts; the bold one won", "rollout"],
      frame.movers.length && ["mover", "other"],
      frame.goal && ["goal", "goal"],
      this.stage.ground.is_partial && ["obstacles: only those near the drive are drawn", "solid"],
    ];
  }
}
