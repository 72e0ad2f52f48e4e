// The rules, lit by how strongly they fire: as a table if they make one, and otherwise as a list.

const strengthText = ([, lower, upper]) => (lower === upper ? figure(upper) : `${figure(lower)} to ${figure(upper)}`);

class Rules {
  constructor(stage) {
    this.stage = stage;
    this.layOut(0);
  }

  /** Fills the table with what the rules conclude for one output. */
  layOut(output) {
    const { table, inputs, outputs, rules } = this.stage;
    byId("rules-note").textContent = table
      ? `for ${outputs[output].name}; outlined for this sector, dim for the others`
      : "those that fired, the strongest first";
    if (!table) return;
    const cell = (numbers) => {
      const thens = numbers.flatMap((number) => rules[number].then).filter((then) => then.output === output);
      const terms = thens.map((then) => outputs[output].terms[then.term]);
      return Object.assign(make("td", {}, terms.join(", ")), { numbers });
    };
    const head = (text) => make("th", { title: text }, text);
    const rows = table.map((row, term) => make("tr", {}, head(inputs[1].terms[term]), ...row.map(cell)));
    byId("rules").replaceChildren(make("table", {}, make("tr", {}, head(""), ...inputs[0].terms.map(head)), ...rows));
  }

  show(frame, row) {
    const words = ([number]) => this.stage.rules[number].words;
    if (!this.stage.table) {
      const lines = (row?.fired ?? []).map((fired) => {
        const line = make("div", { className: "rule" }, make("b", {}, strengthText(fired)), words(fired));
        line.style.setProperty("--strength", fired[2]);
        return line;
      });
      byId("rules").replaceChildren(...(lines.length ? lines : ["No rule fired."]));
      return;
    }
    const anywhere = (frame.thoughts?.rows ?? []).flatMap((other) => other.fired);
    for (const cell of byId("rules").querySelectorAll("td")) {
      const isHere = ([number]) => cell.numbers.includes(number);
      const chosen = row?.fired.find(isHere);
      const strengths = (chosen ? [chosen] : anywhere.filter(isHere)).map((fired) => fired[2]);
      cell.className = chosen ? "chosen" : "";
      cell.style.setProperty("--strength", Math.max(0, ...strengths));
      cell.title = chosen ? `${strengthText(chosen)}: ${words(chosen)}` : cell.numbers.map((it) => words([it])).join("\n");
    }
  }
}
