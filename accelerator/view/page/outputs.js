// Each output for the chosen sector: its footprint of uncertainty, or a bar at each value that it
// weighs. The footprint is recomputed here from the rules' strengths, for display only. The bars
// and the interval come from the engine.

/** The margin in pixels at each end of an axis, and the minimum width of a bar. */
const AXIS_MARGIN_PX = 4;
const MIN_BAR_PX = 5;

const dual = (norm) => (a, b) => 1 - norm(1 - a, 1 - b);
const T_NORMS = {
  Minimum: Math.min,
  Product: (a, b) => a * b,
  BoundedDifference: (a, b) => Math.max(a + b - 1, 0),
  DrasticProduct: (a, b) => (Math.max(a, b) === 1 ? Math.min(a, b) : 0),
  EinsteinProduct: (a, b) => (a * b) / (2 - a - b + a * b),
  HamacherProduct: (a, b) => (a * b) / (a + b - a * b) || 0,
  NilpotentMinimum: (a, b) => (a + b > 1 ? Math.min(a, b) : 0),
};
const S_NORMS = {
  Maximum: Math.max,
  ProbabilisticSum: dual(T_NORMS.Product),
  BoundedSum: dual(T_NORMS.BoundedDifference),
  DrasticSum: dual(T_NORMS.DrasticProduct),
  EinsteinSum: dual(T_NORMS.EinsteinProduct),
  HamacherSum: dual(T_NORMS.HamacherProduct),
  NilpotentMaximum: dual(T_NORMS.NilpotentMinimum),
  Sum: (a, b) => a + b,
};
const HEDGES = {
  Not: (x) => 1 - x,
  Very: (x) => x * x,
  Somewhat: Math.sqrt,
  Extremely: (x) => (x <= 0.5 ? 2 * x * x : 1 - 2 * (1 - x) ** 2),
  Seldom: (x) => (x <= 0.5 ? Math.sqrt(x / 2) : 1 - Math.sqrt((1 - x) / 2)),
};

/** Grades are pairs: the lower, and then the upper. */
const hedged = (grades, hedge) => grades.map(HEDGES[hedge]).sort((a, b) => a - b);
const joined = (norm, one, other) => [norm(one[0], other[0]), norm(one[1], other[1])];

/** The grades at each sample of an output. */
function footprint(stage, number, row) {
  const { curves, implication, aggregation } = stage.outputs[number];
  let shape = curves[0].map(() => [0, 0]);
  for (const [rule, ...fired] of row?.fired ?? []) {
    for (const then of stage.rules[rule].then.filter(({ output }) => output === number)) {
      const strength = then.hedges.reduce(hedged, fired);
      const implied = (at) => {
        const grades = curves[then.term][at];
        return joined(T_NORMS[implication], strength, then.not ? hedged(grades, "Not") : grades);
      };
      shape = shape.map((grades, at) => joined(S_NORMS[aggregation], grades, implied(at)));
    }
  }
  return shape;
}

class Outputs {
  /** The number of an output whose name is clicked goes to `pick`. */
  constructor(stage, pick) {
    this.stage = stage;
    this.panels = stage.outputs.map((output, number) => {
      const onclick = () => {
        this.panels.forEach(({ panel }, other) => panel.classList.toggle("tabled", other === number));
        pick(number);
      };
      const [value, interval, canvas] = [make("b"), make("span"), make("canvas")];
      const label = make("div", {}, make("span", { onclick }, value, " ", ...wrappable(nameAndUnit(output))), interval);
      const className = number === 0 && stage.table ? "output tabled" : "output";
      return { value, interval, canvas, panel: make("div", { className }, label, canvas) };
    });
    byId("outputs").replaceChildren(...this.panels.map(({ panel }) => panel));
  }

  show(frame, row) {
    byId("answers").hidden = !frame.rule_trace;
    if (!frame.rule_trace) return;
    this.panels.forEach(({ value, interval, canvas }, number) => {
      const { range } = this.stage.outputs[number];
      const decimals = clamp(3 - Math.floor(Math.log10(range[1] - range[0])), 0, 6);
      const [left, right] = row?.intervals[number] ?? [];
      const ends = left == null || right == null ? null : [left, right];
      value.textContent = figure(ends && (left + right) / 2, decimals);
      interval.textContent = ends && left !== right ? `${figure(left, decimals)} to ${figure(right, decimals)}` : "";
      this.draw(blank(canvas), number, row, ends);
    });
  }

  draw({ pen, width, height }, number, row, ends) {
    const { range, curves, constants } = this.stage.outputs[number];
    const bars = curves ? [] : (row?.bars?.[number] ?? []);
    // A value may lie outside its output's range, and the axis then reaches it.
    const values = [range, ends, ...constants, ...bars.map(([, value]) => value)].flat().filter((it) => it != null);
    const [min, max] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other)));
    const x = (value) => AXIS_MARGIN_PX + ((value - min) / (max - min)) * (width - 2 * AXIS_MARGIN_PX);
    const plot = { pen, width, x, floor: height - 14 };
    if (curves) this.drawFootprint(plot, number, row);
    else this.drawBars(plot, number, bars);
    paint(pen, { stroke: COLOUR.solid }, () => traceLine(pen, [[0, plot.floor], [width, plot.floor]]));
    for (const [end, textAlign] of [[min, "left"], [max, "right"]]) {
      Object.assign(pen, { fillStyle: COLOUR.faint, textAlign }).fillText(Number(end.toPrecision(4)), x(end), height - 1);
    }
    if (!ends) return;
    const [left, right] = ends.map(x);
    paint(pen, { fill: COLOUR.goal }, () => pen.rect(left - 1, plot.floor + 1, right - left + 2, 5));
    paint(pen, { stroke: COLOUR.goal }, () => traceLine(pen, [[(left + right) / 2, curves ? 2 : plot.floor], [(left + right) / 2, plot.floor + 9]]));
  }

  /**
   * @typedef {object} Plot
   * @property {CanvasRenderingContext2D} pen
   * @property {number} width
   * @property {(value: number) => number} x Where a value of the output lies.
   * @property {number} floor Where the axis lies.
   */

  /**
   * @param {Plot} plot
   * @param {number} number
   * @param {Row | undefined} row
   */
  drawFootprint({ pen, x, floor }, number, row) {
    const [{ range: [min, max], curves }, shape] = [this.stage.outputs[number], footprint(this.stage, number, row)];
    const top = Math.max(1, ...shape.map((grades) => grades[1]));
    const bound = (grades, side) =>
      grades.map((pair, at) => [x(min + ((max - min) * at) / (grades.length - 1)), floor - ((floor - 4) * pair[side]) / top]);
    curves.forEach((curve) => paint(pen, { stroke: COLOUR.solid }, () => traceLine(pen, bound(curve, 1))));
    paint(pen, { fill: COLOUR.robot, alpha: 0.15 }, () => traceLine(pen, [[x(min), floor], ...bound(shape, 0), [x(max), floor]]));
    paint(pen, { fill: COLOUR.robot, alpha: 0.85 }, () => traceLine(pen, [...bound(shape, 1), ...bound(shape, 0).reverse()]));
  }

  /**
   * Each bar spans its value, and reaches its lower and its upper weight.
   * @param {Plot} plot
   * @param {number} number
   * @param {[number, Place, Place][]} bars A term's number, its value and its weights, the heaviest first.
   */
  drawBars({ pen, width, x, floor }, number, bars) {
    const { terms, constants } = this.stage.outputs[number];
    const top = Math.max(1, ...bars.map(([, , weights]) => weights[1]));
    const bar = (value, weight, look) => {
      const [one, other] = value.map(x);
      const side = Math.max(MIN_BAR_PX, Math.abs(other - one));
      paint(pen, look, () => pen.rect((one + other - side) / 2, floor, side, (-(floor - 13) * weight) / top));
    };
    constants.forEach((value) => value && bar(value, top, { fill: COLOUR.solid, alpha: 0.3 }));
    bars.forEach(([, value, weights]) => weights.forEach((weight) => bar(value, weight, { fill: COLOUR.robot, alpha: 0.55 })));
    // A name that would overlap a heavier term's is left out.
    const named = [];
    for (const [term, value, weights] of [...bars, ...constants.map((value, term) => [term, value])]) {
      if (!value) continue;
      const half = pen.measureText(terms[term]).width / 2 + 2;
      const middle = clamp(x((value[0] + value[1]) / 2), half, width - half);
      if (named.some(([other, otherHalf]) => Math.abs(other - middle) < half + otherHalf)) continue;
      named.push([middle, half]);
      Object.assign(pen, { fillStyle: weights ? COLOUR.ink : COLOUR.faint, textAlign: "center" }).fillText(terms[term], middle, 10);
    }
  }
}
