// Starts a live view. It polls the server, and shows a robot's state only while that is fresh.

const POLL_MS = 40;
const POLL_RETRY_MS = 300;
const POLL_TIMEOUT_MS = 2000;
/** The maximum age of a state that is shown, and how often that is checked. */
const MAX_AGE_MS = 1500;
const CHECK_MS = 100;
const NO_ANSWER = "Sidestep does not answer: it has ended or hung, or the connection has stalled.";

/**
 * One robot, from its start until it restarts or disconnects.
 * @typedef {object} Feed
 * @property {number} key
 * @property {number} robot Its number, which orders name.
 * @property {string} name
 * @property {string | null} gone Why it has gone, if it has.
 * @property {number} age_ms The age of its newest frame.
 *
 * @typedef {object} News
 * @property {number} now_ms The server's time.
 * @property {string | null} ending How the run ended, if it has.
 * @property {Feed[]} feeds
 * @property {Stage | null} [stage] The requested feed's stage, on the first poll.
 * @property {Frame[]} [frames] Its new frames.
 * @property {number} [next] The number of its next frame.
 *
 * Why the robot's present state is not known.
 * @typedef {object} Doubt
 * @property {string} badge
 * @property {string} text
 */

/** The last poll's reply, when it was requested, and why the next poll failed, if it did. */
const heard = { news: /** @type {News | null} */ (null), askedAt: 0, failure: "" };
/**
 * The feed that is shown, and the number of its next frame.
 * @type {{feed: Feed, next?: number} | null}
 */
let shown = null;
/** @type {Player | null} */
let player = null;
const orders = new Orders(showStatus);
const route = new Route(sendAlong, () => {
  if (player) player.chart.draft = route.waypoints ?? [];
  player?.redraw();
});
const steering = new Steering(async ([ahead, left]) => {
  if (!(shown && player && heard.news && mayMove())) return;
  const [v, w] = player.stage.robot.top;
  await orders.steer({ v: ahead * v, w: left * w }, shown.feed, heard.news.now_ms);
});

/** @param {Feed} feed */
const robotName = ({ robot, name }) => `robot ${robot} (${name})`;

/** @returns {Doubt | null} */
function doubt() {
  const { news, askedAt, failure } = heard;
  const sinceMs = performance.now() - askedAt;
  if (news?.ending) return { badge: "ended", text: `Sidestep has ended. ${news.ending}` };
  if (!news && !failure && sinceMs < MAX_AGE_MS) return { badge: "connecting", text: "Connecting…" };
  if (!news || failure || sinceMs > MAX_AGE_MS) {
    const cause = failure || NO_ANSWER;
    return { badge: "no contact", text: `${cause} The robot's state is unknown, and it may be moving.` };
  }
  if (!shown) return { badge: "no robot", text: "No robot is connected yet." };
  const [{ gone, age_ms }, name] = [shown.feed, robotName(shown.feed)];
  if (gone) return { badge: "gone", text: `The shown ${name} has gone: ${gone}. Its state is unknown.` };
  if (age_ms + sinceMs > MAX_AGE_MS) {
    return { badge: "silent", text: `The shown ${name} is silent. Its state is unknown, and it may be moving.` };
  }
  return player ? null : { badge: "loading", text: `Loading ${name}…` };
}

const mayMove = () => !doubt() && !orders.waiting && heard.askedAt > orders.settledAt;

function showStatus() {
  const now = doubt();
  player?.withdraw(now?.badge ?? null);
  document.body.classList.toggle("not-live", Boolean(now));
  document.body.classList.toggle("stale", Boolean(now) && (player?.isFollowing ?? true));
  setText(byId("summary"), now ? `Not live: ${now.badge}.` : `Live. ${route.hint() ?? "Click the ground to set a goal."} Space or Esc stops.`);
  /** @type {[string, Notice | null][]} */
  const notices = [["link-notice", now && { text: now.text, colour: "alarm" }], ["order-notice", orders.notice]];
  for (const [id, notice] of notices) {
    setText(byId(id), notice?.text ?? "");
    byId(id).style.borderColor = notice ? COLOUR[notice.colour] : "";
  }
  for (const id of ["arm", "wander"]) byId(id).disabled = !mayMove();
}

/** @returns {Promise<void>} */
function stopAll() {
  steering.release();
  return orders.stop(() => shown?.feed);
}

/** @param {Parameters<Orders["move"]>[0]} order */
function move(order) {
  if (shown && heard.news && mayMove()) orders.move(order, shown.feed, heard.news.now_ms);
  else if (!orders.notice) orders.flash({ text: "Nothing was sent: the robot's state is not known.", colour: "guard" });
}

/**
 * Sends the robot to a place on the ground, which its odometry may put elsewhere.
 * @param {Place} place
 */
function sendTo(place) {
  const frame = player?.recent.at(-1);
  if (frame && !route.take(place)) move({ goal: byOdometry(frame, { place }).point });
}

/**
 * @param {Waypoint[]} waypoints
 * @param {boolean} isLoop
 */
function sendAlong(waypoints, isLoop) {
  const frame = player?.recent.at(-1);
  if (frame) move({ mission: { waypoints: waypoints.map((it) => byOdometry(frame, it)), is_loop: isLoop } });
}

/**
 * @param {Frame} frame
 * @param {Waypoint} waypoint
 */
function byOdometry({ odometry, pose }, { place, yaw }) {
  const [x, y] = toOuter(odometry, toInner(pose, place));
  return { point: { x, y }, yaw: yaw == null ? null : yaw + odometry[2] - pose[2] };
}

/** @param {Feed} feed */
function choose(feed) {
  player?.close();
  [shown, player] = [{ feed }, null];
  steering.release();
  route.waypoints = null;
  route.show();
  byId("badges").replaceChildren();
  setText(byId("title"), robotName(feed));
  showStatus();
}

/**
 * Stays on the same robot, across a restart too. Once one is shown, only the user chooses another.
 * @param {Feed[]} feeds
 */
function list(feeds) {
  const same = feeds.find(({ robot, gone }) => (shown ? robot === shown.feed.robot : !gone));
  if (same && same.key !== shown?.feed.key) choose(same);
  if (!shown) return;
  const feed = (shown.feed = same ?? { ...shown.feed, gone: shown.feed.gone ?? "it is no longer listed" });
  const listed = same ? feeds : [feed, ...feeds];
  /** @param {Feed} it */
  const label = (it) => `Robot ${it.robot}${it.gone ? ", gone" : it.age_ms > MAX_AGE_MS ? ", silent" : ""}: ${it.name}`;
  const [robots, labels] = [byId("robots"), listed.map(label)];
  // Replacing the options would close an open list.
  if (robots.textContent !== labels.join("")) robots.replaceChildren(...labels.map((text) => make("option", {}, text)));
  if (robots.selectedIndex !== listed.indexOf(feed)) robots.selectedIndex = listed.indexOf(feed);
  robots.hidden = false;
  robots.onchange = () => choose(listed[robots.selectedIndex]);
}

/** @param {News} news */
function take({ stage, next, frames }) {
  if (!shown || !frames) return;
  if (stage) player = new Player(stage, { pick: sendTo, robot: robotName(shown.feed) });
  shown.next = next;
  if (frames.length) player?.add(frames);
}

async function poll() {
  const [asked, askedAt] = [shown, performance.now()];
  const answer = await request("frames", { feed: asked?.feed.key, from: asked?.next }, POLL_TIMEOUT_MS);
  if (answer?.ok) {
    /** @type {News} */
    const news = JSON.parse(answer.text);
    Object.assign(heard, { news, askedAt, failure: "" });
    if (asked === shown) take(news);
    list(news.feeds);
  } else {
    heard.failure = answer?.text ?? NO_ANSWER;
  }
  if (!heard.news?.ending) setTimeout(poll, answer?.ok ? POLL_MS : POLL_RETRY_MS);
  showStatus();
}

function listen() {
  byId("arm").onclick = () => move("arm");
  byId("wander").onclick = () => move("wander");
  // A sliding or second finger fires no click. Only a key fires one with no `detail`.
  byId("stop").onpointerdown = () => stopAll();
  byId("stop").onclick = (/** @type {MouseEvent} */ { detail }) => detail || stopAll();
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    if (event.key !== " " && event.key !== "Escape") return;
    // Wherever the focus is, Space stops the robot and never presses a button such as Arm.
    if (event.key === " ") event.preventDefault();
    if (event.type === "keydown" && !event.repeat) stopAll();
  };
  addEventListener("keydown", onKey, { capture: true });
  addEventListener("keyup", onKey, { capture: true });
}

byId("orders").hidden = byId("driving").hidden = false;
byId("pace").hidden = true;
byId("play").title = "";
heard.askedAt = performance.now();
listen();
setInterval(showStatus, CHECK_MS);
poll();
