// Requests to the program.

/** @param {string} url @param {RequestInit} init */
export async function request(url, init = {}) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15_000), ...init });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? response.statusText, { cause: response.status });
}

export const messageOf = (/** @type {unknown} */ error) =>
  error instanceof Error && error.cause ? error.message.replace(/^hybrid: /, "") : "The program does not answer.";

/** Keeps a request open until the run ends. It needs no timer, so it goes on in a hidden tab.
 * @returns {Promise<FinalView | null>} null if the connection fails first */
export async function awaitEnd() {
  try {
    for (;;) {
      const response = await request("api/end");
      if (response.status === 200) return await response.json();
    }
  } catch {
    return null;
  }
}
