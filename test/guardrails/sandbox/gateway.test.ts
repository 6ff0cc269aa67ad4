import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createGateway } from "../../../src/guardrails/sandbox/gateway.ts";

test("the hosts that Chrome calls for itself get no question and no remark", async () => {
  const asked = [];
  async function listen(port) {
    const server = net.createServer().listen(port, "127.0.0.1");
    await once(server, "listening");
    return server;
  }
  // Every question is refused, so nothing is connected to.
  const gateway = createGateway({ hosts: () => [], askHost: async (address) => !asked.push(address) }, { listen });
  onTestFinished(gateway.close);
  const { port } = new URL(await gateway.open([], { env: {}, logins: [] }));
  for (const host of ["update.googleapis.com", "clients2.google.com", "other.invalid"]) {
    const request = http.request({ host: "127.0.0.1", port, method: "CONNECT", path: `${host}:443` }).end();
    const [response, socket] = await once(request, "connect");
    socket.destroy();
    expect(response.statusCode).toBe(403);
  }
  expect([asked, gateway.takeRefused()]).toEqual([["other.invalid"], ["other.invalid"]]);
});
