// Lets a person lay out a mission on the ground, a click for each waypoint.

/**
 * @typedef {object} Waypoint
 * @property {Place} place
 * @property {number} [yaw]
 */

class Route {
  /**
   * The waypoints so far, or null while a click is a plain goal.
   * @type {Waypoint[] | null}
   */
  waypoints = null;
  /** Whether the next click is what the last waypoint should face. */
  isFacing = false;
  isLoop = false;

  /**
   * @param {(waypoints: Waypoint[], isLoop: boolean) => void} send
   * @param {() => void} changed
   */
  constructor(send, changed) {
    this.changed = changed;
    /** @type {Record<string, () => void>} */
    const buttons = {
      route: () => void (this.waypoints = this.waypoints ? null : []),
      face: () => void (this.isFacing = !this.isFacing),
      loop: () => void (this.isLoop = !this.isLoop),
      go: () => {
        send(this.waypoints ?? [], this.isLoop);
        this.waypoints = null;
      },
    };
    for (const [id, press] of Object.entries(buttons)) {
      byId(id).onclick = () => {
        press();
        this.show();
      };
    }
  }

  /**
   * Takes a click on the ground, if a route is being laid out.
   * @param {Place} place
   * @returns {boolean} Whether it has.
   */
  take(place) {
    if (!this.waypoints) return false;
    const last = this.waypoints.at(-1);
    if (last && this.isFacing) last.yaw = Math.atan2(place[1] - last.place[1], place[0] - last.place[0]);
    else this.waypoints.push({ place });
    this.isFacing = false;
    this.show();
    return true;
  }

  /** @returns {string | null} What a click now does, unless that is to set a goal. */
  hint() {
    return this.waypoints && (this.isFacing ? "Click what it should face." : "Click each waypoint, then Go.");
  }

  show() {
    const count = this.waypoints?.length ?? 0;
    this.isFacing &&= count > 0;
    for (const [id, isOn] of Object.entries({ route: this.waypoints, face: this.isFacing, loop: this.isLoop })) {
      byId(id).ariaPressed = String(Boolean(isOn));
    }
    for (const id of ["face", "loop", "go"]) Object.assign(byId(id), { hidden: !this.waypoints, disabled: !count });
    this.changed();
  }
}
