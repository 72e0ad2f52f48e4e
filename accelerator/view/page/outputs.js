// Each output's footprint of uncertainty for the chosen sector. The footprint is put together here
// from the rules' strengths, only to be drawn. Its interval comes from the engine.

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

/** The grades at each sample of an output, or of each of its terms if those are values. */
function footprint(stage, number, row) {
  const { curves, terms, implication, aggregation } = stage.outputs[number];
  let shape = (curves?.[0] ?? terms).map(() => [0, 0]);
  for (const [rule, ...fired] of row?.fired ?? []) {
    for (const then of stage.rules[rule].then.filter(({ output }) => output === number)) {
      const strength = then.hedges.reduce(hedged, fired);
      const implied = (at) => {
        if (!curves) return at === then.term ? strength : [0, 0];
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
    this.panels = stage.outputs.map(({ name }, number) => {
      const onclick = () => {
        this.panels.forEach(({ panel }, other) => panel.classList.toggle("tabled", other === number));
        pick(number);
      };
      const [value, interval, canvas] = [make("b"), make("span"), make("canvas")];
      const label = make("div", {}, make("span", { title: name, onclick }, value, " ", name), interval);
      const className = number === 0 && stage.table ? "output tabled" : "output";
      return { value, interval, canvas, panel: make("div", { className }, label, canvas) };
    });
    byId("outputs").replaceChildren(...this.panels.map(({ panel }) => panel));
  }

  show(row) {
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
    const { range: [min, max], curves, terms } = this.stage.outputs[number];
    const [shape, floor] = [footprint(this.stage, number, row), height - 14];
    const top = Math.max(1, ...shape.map((grades) => grades[1]));
    const y = (grade) => floor - ((floor - 4) * grade) / top;
    const x = (value) => clamp((value - min) / (max - min), 0, 1) * width;
    const bound = (grades, side) => grades.map((pair, at) => [(at * width) / (grades.length - 1), y(pair[side])]);
    if (curves) {
      curves.forEach((curve) => paint(pen, { stroke: COLOUR.solid }, () => traceLine(pen, bound(curve, 1))));
      paint(pen, { fill: COLOUR.robot, alpha: 0.15 }, () => traceLine(pen, [[0, floor], ...bound(shape, 0), [width, floor]]));
      paint(pen, { fill: COLOUR.robot, alpha: 0.85 }, () => traceLine(pen, [...bound(shape, 1), ...bound(shape, 0).reverse()]));
    } else {
      const side = width / terms.length;
      shape.forEach((grades, term) => {
        const bar = (grade) => () => pen.rect(term * side + 1, floor, side - 2, y(grade) - floor);
        grades.forEach((grade) => paint(pen, { fill: COLOUR.robot, alpha: 0.45 }, bar(grade)));
        Object.assign(pen, { fillStyle: COLOUR.ink, textAlign: "center" }).fillText(terms[term], (term + 0.5) * side, floor - 4, side - 2);
      });
    }
    paint(pen, { stroke: COLOUR.solid }, () => traceLine(pen, [[0, floor], [width, floor]]));
    for (const [end, textAlign] of [[min, "left"], [max, "right"]]) {
      Object.assign(pen, { fillStyle: COLOUR.faint, textAlign }).fillText(Number(end.toPrecision(4)), x(end), height - 1);
    }
    if (!ends) return;
    const [left, right] = ends.map(x);
    paint(pen, { fill: COLOUR.goal }, () => pen.rect(left - 1, floor + 1, right - left + 2, 5));
    paint(pen, { stroke: COLOUR.goal }, () => traceLine(pen, [[(left + right) / 2, curves ? 2 : floor], [(left + right) / 2, floor + 9]]));
  }
}
