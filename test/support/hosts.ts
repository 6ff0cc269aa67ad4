// Calls that make a sandboxed command want a host, or serve a port.
import http from "node:http";
import { onTestFinished } from "vitest";
import { bash } from "./model.ts";

/** Starts a server on an address of loopback that the sandbox does not take for its own, and gives a call to it. */
export async function callToHost() {
  const server = http.createServer((_, response) => response.end("from-the-host"));
  await new Promise((listening) => server.listen(0, "127.0.0.2", listening));
  onTestFinished(() => void server.close());
  const host = `127.0.0.2:${server.address().port}`;
  // In a script, so that the gate cannot see the host before the command runs.
  return { host, files: { "fetch.sh": `exec curl -s http://${host}/` }, call: bash("sh fetch.sh") };
}

export function callToServe() {
  // Below the range of ports that the system hands out, as a dev server's is. If it is taken outside, it is renumbered.
  const port = 20_000 + (process.pid % 10_000);
  return bash(`node -e 'http.createServer((_, r) => r.end("from-the-sandbox")).listen(${port})'`, { background: true });
}
