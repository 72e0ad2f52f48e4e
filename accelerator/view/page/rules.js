// The rules, shaded by firing strength: as a table if they form one, and otherwise as a list.

const strengthText = ([, lower, upper]) => (lower === upper ? figure(upper) : `${figure(lower)} to ${figure(upper)}`);

/**
 * Why a frame shows no rules.
 * @param {Frame} frame
 * @returns {string}
 */
const whyNoRules = ({ no_rule_trace, pilot }) =>
  no_rule_trace === "unused"
    ? `The ${pilot} pilot steers, and it asks no rules.`
    : "The robot steers by rules of its own, which the host does not have.";

class Rules {
  constructor(stage) {
    this.stage = stage;
    this.layOut(0);
  }

  /** Fills the table with what the rules conclude for one output. */
  layOut(output) {
    const { table, inputs, outputs, rules } = this.stage;
    this.note = table ? `for ${outputs[output].name}; outlined for this sector, dim for the others` : "those that fired, the strongest first";
    if (!table) return;
    const cell = (numbers) => {
      const thens = numbers.flatMap((number) => rules[number].then).filter((then) => then.output === output);
      const terms = thens.map((then) => outputs[output].terms[then.term]);
      return Object.assign(make("td", {}, ...wrappable(terms.join(", "))), { numbers });
    };
    const head = (text, properties) => make("th", properties, ...wrappable(text));
    const [across, sides] = [inputs[table.top], table.sides.map((side) => inputs[side])];
    const labels = (row) => table.labels[row].map((term, side) => head(sides[side].terms[term] ?? "", { scope: "row" }));
    const axis = (input, properties) => head(input.name, { className: "axis", ...properties });
    this.table = make(
      "table",
      {},
      make("tr", {}, head("", { colSpan: sides.length }), axis(across, { scope: "colgroup", colSpan: across.terms.length })),
      make("tr", {}, ...sides.map((side) => axis(side, { scope: "col" })), ...across.terms.map((term) => head(term, { scope: "col" }))),
      ...table.cells.map((cells, row) => make("tr", {}, ...labels(row), ...cells.map(cell))),
    );
  }

  show(frame, row) {
    const words = ([number]) => this.stage.rules[number].words;
    const notes = {
      lookahead: `${this.note}. The rollouts ask these rules at each step, and the best rollout steers`,
      nearest: `${this.note}. This pilot asks about the nearest obstacle only`,
    };
    setText(byId("rules-note"), frame.rule_trace ? (notes[frame.pilot] ?? this.note) : "");
    if (!frame.rule_trace) return byId("rules").replaceChildren(whyNoRules(frame));
    if (!this.table) {
      const lines = (row?.fired ?? []).map((fired) => {
        const line = make("div", { className: "rule" }, make("b", {}, strengthText(fired)), words(fired));
        line.style.setProperty("--strength", fired[2]);
        return line;
      });
      byId("rules").replaceChildren(...(lines.length ? lines : ["No rule fired."]));
      return;
    }
    if (!this.table.isConnected) byId("rules").replaceChildren(this.table);
    const anywhere = frame.rule_trace.rows.flatMap((other) => other.fired);
    for (const cell of this.table.querySelectorAll("td")) {
      const isHere = ([number]) => cell.numbers.includes(number);
      const chosen = row?.fired.find(isHere);
      const strengths = (chosen ? [chosen] : anywhere.filter(isHere)).map((fired) => fired[2]);
      cell.className = chosen ? "chosen" : "";
      cell.style.setProperty("--strength", Math.max(0, ...strengths));
      cell.title = chosen ? `${strengthText(chosen)}: ${words(chosen)}` : cell.numbers.map((it) => words([it])).join("\n");
    }
  }
}
