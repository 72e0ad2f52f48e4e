// A live page's requests to its server. Each has a timeout, so none can hold a connection for ever.

const token = new URLSearchParams(location.search).get("token");

/**
 * @typedef {object} Answer
 * @property {boolean} ok Whether the server did what was asked.
 * @property {string} text What was asked for, or else the server's reason.
 */

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {string} path
 * @param {Record<string, number | null | undefined>} fields Those with no value are left out.
 * @param {number} timeoutMs The idle timeout between the answer's bytes.
 * @param {RequestInit} [options]
 * @returns {Promise<Answer | null>} Null if no whole answer came.
 */
async function request(path, fields, timeoutMs, options = {}) {
  const given = Object.entries({ token, ...fields }).filter(([, value]) => value != null);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const aborter = new AbortController();
  const abort = () => aborter.abort();
  let timer = setTimeout(abort, timeoutMs);
  const progress = new TransformStream({
    transform(chunk, output) {
      clearTimeout(timer);
      timer = setTimeout(abort, timeoutMs);
      output.enqueue(chunk);
    },
  });
  options.signal?.addEventListener("abort", abort);
  try {
    const { ok, body } = await fetch(`${path}?${query}`, { ...options, signal: aborter.signal });
    return { ok, text: await new Response(body?.pipeThrough(progress)).text() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", abort);
  }
}
