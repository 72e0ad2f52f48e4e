// Tells a tap from a drag and a pinch, by a mouse or by fingers.

/** A press that moves further than this many pixels is a drag. */
const MAX_TAP_PX = { mouse: 4, touch: 10 };
/** The pixels of scrolling that zoom by a factor of e. */
const WHEEL_PX = 600;

/**
 * Places here are in pixels from the element's top left corner.
 * @param {HTMLElement} element
 * @param {object} handlers
 * @param {(at: Place) => void} handlers.tap A press by one pointer alone, which did not move.
 * @param {(by: Place) => void} handlers.pan
 * @param {(about: Place, factor: number) => void} handlers.zoom
 */
function onGestures(element, { tap, pan, zoom }) {
  /**
   * Where each pointer that is down was last used.
   * @type {Map<number, Place>}
   */
  const pointers = new Map();
  let isTap = false;
  /** @type {(event: MouseEvent) => Place} */
  const placeOf = ({ offsetX, offsetY }) => [offsetX, offsetY];
  /** @type {(one: Place, other: Place) => number} */
  const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, placeOf(event));
    isTap = event.isPrimary && pointers.size === 1;
    element.setPointerCapture(event.pointerId);
  };
  // A second finger anywhere cancels a tap.
  document.onpointerdown = ({ isPrimary }) => void (isTap &&= isPrimary);
  element.onpointermove = (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    const maxPx = event.pointerType === "mouse" ? MAX_TAP_PX.mouse : MAX_TAP_PX.touch;
    if (!from || (isTap && apart(from, to) <= maxPx)) return;
    isTap = false;
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((place) => place !== to);
    if (other) zoom(other, Math.max(1, apart(other, to)) / Math.max(1, apart(other, from)));
    else pan([to[0] - from[0], to[1] - from[1]]);
  };
  element.onpointerup = element.onpointercancel = ({ type, pointerId }) => {
    const at = pointers.get(pointerId);
    pointers.delete(pointerId);
    if (at && isTap && type === "pointerup") tap(at);
    isTap = false;
  };
  element.onwheel = (event) => {
    event.preventDefault();
    zoom(placeOf(event), Math.exp(-event.deltaY / WHEEL_PX));
  };
}
