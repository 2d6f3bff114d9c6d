// Requests to the server. Paths are relative, so the page works under a proxy's prefix.

export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const setToken = (token) => sessionStorage.setItem("token", token.trim());

function authorization() {
  // A header holds bytes, so a token with curly quotes or the like is sent as UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem("token")).filter((byte) => byte >= 32);
  return hasToken() ? { Authorization: `Bearer ${String.fromCharCode(...bytes)}` } : {};
}

/** The answer, or an error that has the `status` if the server gave one. */
export async function get(path, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  if (path !== "v1/info") given.push(["tz", "UTC"]); // The page shows every time in UTC.
  const response = await fetch(`${path}?${new URLSearchParams(given)}`, { headers: authorization(), signal });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(detail ?? `the server answered ${response.status}`), { status: response.status });
}
