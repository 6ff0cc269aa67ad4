import { expect, test } from "vitest";
import { createHostDecider } from "../../src/runtime/calls/hosts.ts";

test("nobody is asked about the hosts that Chrome calls for itself", async () => {
  const policy = { allow: [], deny: [], sandbox: { hosts: [], registries: () => [], registryAccess: "ask" } };
  const agent = { journal: { state: { seq: 1 }, append() {} }, guard: { policy: () => policy } };
  const asked = [];
  const approver = async ({ target }) => asked.push(target) && { kind: "refuse" };
  const decide = createHostDecider(agent, { approver }, { name: "bash" }, { opens: [] }, new AbortController().signal);
  for (const host of ["update.googleapis.com", "clients2.google.com", "storage.googleapis.com"])
    expect(await decide(host)).toBe(false);
  expect(asked).toEqual(["storage.googleapis.com"]);
});
