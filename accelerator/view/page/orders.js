// Sends a live page's orders, and shows whether the robot confirmed each.

/** An order with no answer is shown as unconfirmed after this long. */
const CONFIRM_WITHIN_MS = 1000;
/** Longer than the server waits for a robot. */
const ORDER_TIMEOUT_MS = 8000;
/** A stop with no answer is sent again this often, on a new connection. */
const STOP_REPEAT_MS = 500;
/** A confirmation is shown for this long. A failure stays until the next order. */
const FLASH_MS = 4000;

/**
 * @typedef {object} Notice
 * @property {string} text
 * @property {"goal" | "guard" | "alarm"} colour
 */

class Orders {
  /**
   * The status of the last order.
   * @type {Notice | null}
   */
  notice = null;
  /**
   * Aborts the pending order, if there is one.
   * @type {AbortController | null}
   */
  waiting = null;
  /** When the last order was settled. An earlier poll may not reflect it. */
  settledAt = -Infinity;

  /** @param {() => void} changed Called when any of those changes. */
  constructor(changed) {
    this.changed = changed;
  }

  /**
   * Gives one robot an order that may move it. It is sent once.
   * @param {"arm" | "wander" | {goal: object} | {mission: object}} order
   * @param {Feed} feed
   * @param {number} newsMs The server's time in the poll that the order is based on.
   */
  async move(order, feed, newsMs) {
    const name = `${{ arm: "Arm", wander: "Wander" }[String(order)] ?? "The goal"} for ${robotName(feed)}`;
    const [fields, body] = [{ robot: feed.robot, news_ms: newsMs }, JSON.stringify(order)];
    await this.track(name, "", (signal) => request("order", fields, ORDER_TIMEOUT_MS, { method: "POST", body, signal }));
  }

  /**
   * Gives one robot a velocity for a moment. Only a failure is shown.
   * @param {{v: number, w: number}} steer
   * @param {Feed} feed
   * @param {number} newsMs
   */
  async steer(steer, feed, newsMs) {
    const options = { method: "POST", body: JSON.stringify({ steer }) };
    const answer = await request("order", { robot: feed.robot, news_ms: newsMs }, CONFIRM_WITHIN_MS, options);
    if (answer?.ok || this.waiting || this.notice?.colour === "alarm") return;
    this.flash({ text: `It is not steered: ${answer?.text ?? "no answer came"}.`, colour: "guard" });
  }

  /**
   * Stops every robot that is connected. It is repeated until the server answers.
   * @param {() => Feed | undefined} shown The robot that is shown, which cannot confirm it if it has gone.
   */
  async stop(shown) {
    await this.track("Stop", " The robot may still be moving.", async (signal) => {
      // A browser keeps a separate pool of connections for requests without credentials. Only stops
      // use it, so no other request, in any tab, can delay one.
      /** @type {RequestInit} */
      const options = { method: "POST", body: '"stop"', credentials: "omit", priority: "high", signal };
      /** @param {number} timeoutMs */
      const repeat = async (timeoutMs) => {
        while (!signal.aborted) {
          const pause = sleep(STOP_REPEAT_MS);
          const answer = await request("order", {}, timeoutMs, options);
          if (answer) return answer;
          await pause;
        }
        return null;
      };
      // Hedged requests: one waits for a slow robot, and the others get round a stalled connection.
      const answer = await Promise.race([repeat(ORDER_TIMEOUT_MS), sleep(STOP_REPEAT_MS).then(() => repeat(STOP_REPEAT_MS))]);
      const feed = shown();
      return answer?.ok && feed?.gone ? { ok: false, text: `the others have stopped, but ${robotName(feed)} has gone` } : answer;
    });
  }

  /**
   * Follows one order to its answer. It replaces any pending one.
   * @param {string} name
   * @param {string} risk What it means if the order is not confirmed.
   * @param {(signal: AbortSignal) => Promise<Answer | null>} send
   */
  async track(name, risk, send) {
    this.waiting?.abort();
    const waiting = (this.waiting = new AbortController());
    this.tell({ text: `${name}: sending…`, colour: "guard" });
    /** @type {(cause: string) => Notice} */
    const unconfirmed = (cause) => ({ text: `${name} is not confirmed: ${cause}.${risk}`, colour: "alarm" });
    sleep(CONFIRM_WITHIN_MS).then(() => waiting.signal.aborted || this.tell(unconfirmed("no answer yet")));
    const answer = await send(waiting.signal);
    if (waiting.signal.aborted) return;
    waiting.abort();
    [this.waiting, this.settledAt] = [null, performance.now()];
    if (!answer?.ok) return this.tell(unconfirmed(answer?.text ?? "no answer came"));
    this.flash({ text: `${name} is confirmed.`, colour: "goal" });
  }

  /** @param {Notice} notice One that goes away by itself. */
  async flash(notice) {
    this.tell(notice);
    await sleep(FLASH_MS);
    if (this.notice === notice) this.tell(null);
  }

  /** @param {Notice | null} notice */
  tell(notice) {
    this.notice = notice;
    this.changed();
  }
}
