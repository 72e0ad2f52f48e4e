// Starts a report, whose frames are packed in the page.

async function unpack(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).text()).split("\n").map((line) => JSON.parse(line));
}

/** Lists the bookmarks by their kinds. Choosing one goes to its frame. */
function offer(bookmarks, player) {
  const groups = [...new Set(bookmarks.map(({ kind }) => kind))].map((label) => {
    const option = ({ frame, time_s, text }) => make("option", { value: frame }, `${figure(time_s, 1)} s: ${text}`);
    return make("optgroup", { label }, ...bookmarks.filter(({ kind }) => kind === label).map(option));
  });
  const list = Object.assign(byId("bookmarks"), { hidden: !bookmarks.length });
  list.replaceChildren(make("option", { disabled: true, selected: true }, "Jump to a near miss"), ...groups);
  list.onchange = () => {
    player.seek(Number(list.value));
    list.blur();
  };
}

let player;

async function start() {
  const [{ stage, summary, bookmarks, stride }, ...frames] = await unpack(byId("packed").textContent);
  player = new Player(stage, { stride, ending: summary });
  player.add(frames);
  offer(bookmarks, player);
  const thinning = stride > 1 ? ` · each frame is the gravest of ${stride}` : "";
  byId("summary").textContent = summary + thinning;
  player.toggle();
}

start().catch((error) => (byId("summary").textContent = `This report cannot be shown: ${error.message}`));
