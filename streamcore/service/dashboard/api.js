// Requests to the server. Paths are relative, so the page works under a proxy's prefix.

export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

function authorization() {
  // A header holds bytes, so a token with curly quotes or the like is sent as UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem("token")).filter((byte) => byte >= 32);
  return hasToken() ? { Authorization: `Bearer ${String.fromCharCode(...bytes)}` } : {};
}

/** The answer, or an error that has the `status` if the server gave one. */
export async function call(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const response = await fetch(`${path}?${query}`, { headers: { "Streamcore-Dashboard": "1", ...authorization() }, ...options });
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `the server answered with status ${response.status}`), { status: response.status });
}

/** `{ answer }` or `{ error }`. */
export const attempt = (...request) => call(...request).then((answer) => ({ answer }), (error) => ({ error }));
