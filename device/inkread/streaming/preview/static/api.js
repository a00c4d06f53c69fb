// Requests to the server. Each URL carries the token of the page's own link.

const token = new URLSearchParams(location.search).get("token");

/** `status` is the HTTP status, or 0 if no response arrived. */
export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function buildUrl(path, parameters = {}) {
  const query = new URLSearchParams(token ? { ...parameters, token } : parameters).toString();
  return query ? `${path}?${query}` : path;
}

/** Return the successful Response, or throw RequestError. `timeout` is in milliseconds. */
export async function sendRequest(path, { method = "GET", parameters, json, body, timeout = 15_000 } = {}) {
  let response;
  try {
    response = await fetch(buildUrl(path, parameters), {
      method,
      headers: json ? { "Content-Type": "application/json" } : {},
      body: json ? JSON.stringify(json) : body,
      signal: AbortSignal.timeout(timeout),
    });
  } catch {
    throw new RequestError("no connection to inkread", 0);
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new RequestError(error ?? `${response.status} ${response.statusText}`, response.status);
}

export async function requestJson(path, options) {
  return (await sendRequest(path, options)).json();
}
