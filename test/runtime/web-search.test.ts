import { expect, test } from "vitest";
import { say, use } from "../support/model.ts";
import { world } from "../support/world.ts";

const ALLOWED = ["--allow", "WebSearch"];
const result = (content) => [
  { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} },
  { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content },
];
const HITS = result([
  { type: "web_search_result", title: "Herons", url: "https://example.com/h", encrypted_content: "x" },
]);

async function searching(reply) {
  const w = world();
  return { w, model: await w.model([use("web_search", { query: "herons" }), reply, say("ok")]) };
}

test("the provider searches, its results count as content from outside, and the search is paid for", async () => {
  const { w, model } = await searching({ serverBlocks: HITS, text: "They wade." });
  const { session } = await w.run([...ALLOWED, "go"]);
  const [, search, next] = model.requests;
  expect([search.text, search.body.tools]).toEqual([
    "herons",
    [{ type: "web_search_20250305", name: "web_search", max_uses: 1 }],
  ]);
  expect(next.result.text).toMatch(/outside-data.*1\. Herons\s+https:\/\/example\.com\/h.*They wade/s);
  expect(w.journal(session).find(({ type }) => type === "aside").cost).toBeGreaterThan(0.01);
});

test.each([
  [{ text: "From memory." }],
  [{ serverBlocks: result({ type: "web_search_tool_result_error", error_code: "unavailable" }), text: "From memory." }],
  [{ status: 400, message: "web search is not enabled" }],
])("an answer without a search is an error: %j", async (reply) => {
  const w = world();
  const model = await w.model(({ headers, step }) =>
    headers["x-agent-purpose"] !== "turn" ? reply : step ? say("ok") : use("web_search", { query: "herons" }),
  );
  await w.run([...ALLOWED, "go"]);
  expect(model.requests.at(-1).result).toMatchObject({ isError: true, text: expect.stringContaining('"web_search"') });
  expect(model.requests.at(-1).text).not.toContain("From memory");
});

test("a script has it only by a rule, and a budget keeps it from searching", async () => {
  for (const [flags, said] of [
    [[], "web_search"],
    [[...ALLOWED, "--max-cost", "1"], "budget"],
  ]) {
    const { w, model } = await searching(say("ok"));
    await w.run([...flags, "go"]);
    expect(model.requests[0].body.tools.some(({ name }) => name === "web_search")).toBe(flags.length > 0);
    expect(model.requests[1].result).toMatchObject({ isError: true, text: expect.stringContaining(said) });
  }
});
