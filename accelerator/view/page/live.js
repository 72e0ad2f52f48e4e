// Starts a live view, which polls the server for frames and sends it orders.

const POLL_MS = 40;
const RETRY_MS = 1000;
const SILENT_MS = 1000;
const REFUSAL_MS = 5000;
const MOST_FRAMES = 2400;

const token = new URLSearchParams(location.search).get("token");
/** The feed that is shown, the number of its next frame, and when its last came. */
let shown = null;
let player = null;
/** What is wrong with the link to the robot, and why the last order failed. */
const notices = { link: "", order: "" };
let isOrdering = false;

/** Throws the server's reason if it refuses. Fields with no value are left out. */
async function ask(path, fields, options) {
  const query = Object.entries({ token, ...fields }).filter(([, value]) => value != null);
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function notify(kind, text) {
  notices[kind] = text;
  const all = `${notices.order} ${notices.link}`.trim();
  if (byId("notice").textContent !== all) Object.assign(byId("notice"), { textContent: all, hidden: !all });
  for (const id of ["arm", "wander"]) byId(id).disabled = !mayMove();
}

/** Only one order waits at a time, so the browser always has a connection free for a stop. */
const mayMove = () => Boolean(player && !notices.link && !isOrdering);

async function send(wish, robot, failure) {
  try {
    await ask("order", { robot }, { method: "POST", body: JSON.stringify(wish) });
    notify("order", "");
  } catch (error) {
    const text = `${failure}: ${error.message}.`;
    notify("order", text);
    setTimeout(() => notices.order === text && notify("order", ""), REFUSAL_MS);
  }
}

async function move(wish) {
  if (!mayMove()) return;
  isOrdering = true;
  await send(wish, shown.robot, "Not done");
  isOrdering = false;
}

const stop = () => send("stop", null, "The stop was not confirmed");

/** Sends the robot to a place on the ground, which its odometry may put elsewhere. */
function sendTo(place) {
  const { pose, odometry } = player.frames.at(-1);
  const [x, y] = toOuter(odometry, toInner(pose, place));
  move({ goal: { x, y } });
}

function choose(feed) {
  player?.close();
  [shown, player] = [{ ...feed, next: null, heard: performance.now() }, null];
}

/** Keeps to the same robot through a restart. Another is shown unasked only if it is alone. */
function list(feeds) {
  const robots = Object.assign(byId("robots"), { hidden: feeds.length < 2 });
  if (!feeds.some(({ key }) => key === shown?.key)) {
    const next = feeds.find(({ robot }) => robot === shown?.robot) ?? (!shown || feeds.length === 1 ? feeds[0] : null);
    if (next) choose(next);
  }
  const keys = feeds.map(({ key }) => key).join();
  if (robots.dataset.keys !== keys) {
    robots.replaceChildren(...feeds.map(({ key, robot, name }) => make("option", { value: key }, `Robot ${robot}: ${name}`)));
    Object.assign(robots, { value: shown?.key }).dataset.keys = keys;
  }
  robots.onchange = () => choose(feeds[robots.selectedIndex]);
}

function take({ stage, next, frames }) {
  if (!frames) return notify("link", shown ? "The robot has disconnected." : "No robot is connected yet.");
  if (stage) player = new Player(stage, { pick: sendTo });
  shown.next = next;
  if (frames.length) {
    shown.heard = performance.now();
    player.add(frames);
    player.keep(MOST_FRAMES);
  }
  notify("link", performance.now() - shown.heard > SILENT_MS ? "The robot is silent." : "");
}

async function poll() {
  const asked = shown;
  const request = ask("frames", { feed: asked?.key, from: asked?.next });
  const news = await request.then((response) => response.json()).catch(() => null);
  setTimeout(poll, news ? POLL_MS : RETRY_MS);
  if (!news) return notify("link", "Sidestep has ended, or cannot be reached.");
  if (asked === shown) take(news);
  list(news.feeds);
}

byId("orders").hidden = false;
byId("pace").hidden = true;
byId("summary").textContent = "Live. Click the ground to set a goal. Esc stops the robot.";
byId("arm").onclick = () => move("arm");
byId("wander").onclick = () => move("wander");
byId("stop").onclick = stop;
addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && stop());
poll();
