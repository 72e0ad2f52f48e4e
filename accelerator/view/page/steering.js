// Drives the robot by hand, from the keys W, A, S and D or from a pad under a finger.
//
// Each velocity lasts only a moment on the host, so the robot stops if this page stalls or loses its link.

const STEER_MS = 100;
/** The shares of its top speed and turn rate at a key, or at the pad's rim. */
const STEER_SHARES = [0.4, 0.5];
/** @type {Record<string, Place>} */
const STEER_KEYS = { KeyW: [1, 0], KeyS: [-1, 0], KeyA: [0, 1], KeyD: [0, -1] };

class Steering {
  /** @type {Set<string>} */
  keys = new Set();
  /**
   * How far ahead and to the left of the pad's middle a finger is, in its radii.
   * @type {Place | null}
   */
  finger = null;
  wasHeld = false;
  isSending = false;

  /** @param {(shares: Place) => Promise<void>} send Takes the shares of top speed and turn rate. */
  constructor(send) {
    this.send = send;
    addEventListener("keydown", ({ code, repeat, ctrlKey, metaKey, altKey, target }) => {
      const isTyping = ctrlKey || metaKey || altKey || target instanceof HTMLSelectElement;
      if (code in STEER_KEYS && !repeat && !isTyping) this.keys.add(code);
    });
    addEventListener("keyup", ({ code }) => this.keys.delete(code));
    addEventListener("blur", () => this.release());
    document.addEventListener("visibilitychange", () => this.release());
    const pad = byId("pad");
    pad.onpointerdown = pad.onpointermove = (/** @type {PointerEvent} */ event) => {
      if (event.type === "pointermove" && !this.finger) return;
      pad.setPointerCapture(event.pointerId);
      const radius = pad.clientWidth / 2;
      this.finger = [clamp(1 - event.offsetY / radius, -1, 1), clamp(1 - event.offsetX / radius, -1, 1)];
    };
    pad.onpointerup = pad.onpointercancel = () => void (this.finger = null);
    setInterval(() => this.tick(), STEER_MS);
  }

  /** Lets go of everything, until it is pressed again. */
  release() {
    this.keys.clear();
    this.finger = null;
  }

  async tick() {
    const pushes = [...[...this.keys].map((code) => STEER_KEYS[code]), ...(this.finger ? [this.finger] : [])];
    const [ahead, left] = [0, 1].map((axis) => clamp(pushes.reduce((sum, push) => sum + push[axis], 0), -1, 1));
    byId("knob").style.translate = `${-60 * left}% ${-60 * ahead}%`;
    if (this.isSending || !(pushes.length || this.wasHeld)) return;
    [this.wasHeld, this.isSending] = [pushes.length > 0, true];
    await this.send([ahead * STEER_SHARES[0], left * STEER_SHARES[1]]);
    this.isSending = false;
  }
}
