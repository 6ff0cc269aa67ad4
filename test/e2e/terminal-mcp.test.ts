import { expect, test } from "vitest";
import { mcpServer } from "../support/mcp-server.ts";
import { say, use } from "../support/model.ts";
import { until } from "../support/scratch.ts";
import { ctrl, KEYS, openAgent, startAgent, turn } from "../support/terminal.ts";
import { FULL, world } from "../support/world.ts";

const resources = [{ uri: "memo://returns", name: "Returns policy", text: "within-30-days" }];
const prompts = [{ name: "reply", description: "Draft a reply", arguments: [{ name: "order", required: true }] }];

/** A session in which the server `shop` is ready. */
async function withShop(script, { shop = mcpServer({ resources, prompts }), others = {}, args = FULL } = {}) {
  const w = world();
  w.settings({ mcp_servers: { shop: shop.entry, ...others } });
  const model = await w.model(script);
  const t = await openAgent(w, args);
  await reportsOf(t, "shop ready");
  return { w, t, model };
}

async function reportsOf(t, wanted) {
  const reports = () => t.text().split("MCP servers\n").length;
  await until(async () => {
    const before = reports();
    await t.submit("/mcp");
    await t.waitFor(() => reports() > before);
    return t.text().includes(wanted);
  }, wanted);
}

const promptEntry = (w) => w.journal(w.sessionIds()[0]).find(({ type }) => type === "prompt");

test("/mcp gives each server's state, tools, prompts and last error", async () => {
  const broken = mcpServer({ stderr: "no database\n", exit: 3 }).entry;
  const { t } = await withShop([], { shop: mcpServer({ prompts, filler: 5 }), others: { broken } });
  await reportsOf(t, "broken failed");
  await t.shows(/Last error:.*no database.*15 tools\s+ask, crash.*\/shop:reply/s);
  expect(t.text()).not.toContain("widget_4");
  await t.submit("/mcp shop");
  await t.shows("widget_4");
  await t.submit("/mcp shpo");
  await t.shows('There is no MCP server "shpo"');
});

test("@server:uri completes, and attaches the resource as data from outside", async () => {
  const { w, t, model } = await withShop([say("Seen.")]);
  await t.submit("see @shop:memo://none");
  await t.shows(/did not give memo:.*┃ ❯ see @shop:memo:\/\/none/s);
  t.press(ctrl("u"), "see @retu");
  await t.shows(/› @shop:memo:\/\/returns +Returns policy/);
  t.press(KEYS.tab);
  await t.submit("now");
  await t.shows("Seen.");
  expect(model.requests[0].text).toMatch(/<outside-data-\w+ source="shop:memo:\/\/returns">\nwithin-30-days/);
  expect(promptEntry(w).outside).toBe(true);
});

test("a server's prompt is a slash command, and wrong arguments go back to the editor", async () => {
  const { w, t, model } = await withShop([say("Drafted.")]);
  t.press("/shop");
  await t.shows(/› \/shop:reply +<order> Draft a reply/);
  t.press(KEYS.enter);
  await t.shows(/needs order.*┃ ❯ \/shop:reply/s);
  await t.submit(" 17");
  await t.shows("Drafted.");
  expect(model.requests[0].text).toMatch(/\nreply \{"order":"17"\}/);
  expect(promptEntry(w).outside).toBe(true);
});

test("Esc does not wait for a server that never gives its resource", async () => {
  const w = world();
  w.settings({ mcp_servers: { shop: mcpServer({ mute: true }).entry } });
  const t = await openAgent(w);
  await t.submit("see @shop:memo://returns now");
  await t.shows("esc interrupt");
  t.press(KEYS.escape);
  await t.shows(/Interrupted before it was sent.*┃ ❯ see @shop/s);
});

test("a form is the server's, takes a number as a number, and can be declined while the run goes on", async () => {
  const properties = { count: { type: "integer", title: "How many", default: 5 }, gift: { type: "boolean" } };
  const form = use("mcp__shop__ask", { message: "About the order", requestedSchema: { type: "object", properties } });
  const { t, model } = await withShop([form, form, say("Went on.")]);
  await t.submit("go");
  await t.answer(/A form from shop.*About the order.*How many \(1 of 2\)/s, "1");
  await t.answer("┃ ❯ 1", KEYS.enter);
  await t.answer("gift (2 of 2)", KEYS.enter);
  await t.answer("How many", KEYS.up + KEYS.enter);
  await t.shows("Went on.");
  expect(model.requests[1].result.text).toContain('{"action":"accept","content":{"count":1,"gift":true}}');
  expect(model.requests[2].result.text).toContain('{"action":"decline"}');
  expect(t.output()).not.toContain("The agent asks");
});

test("a script's calls name their script, and no result shows its wrapper", async () => {
  const tools = [
    { name: "fail", inputSchema: {}, result: { isError: true, content: [{ type: "text", text: "sold out" }] } },
  ];
  const script = [
    use("mcp__shop__fail", {}),
    use("run_code", { code: "return tools.mcp__shop__echo({ message: 'a'.repeat(4) })" }),
    say("Done."),
  ];
  const { t } = await withShop(script, { shop: mcpServer({ tools }), args: [...FULL, "--tool-loading", "code"] });
  await t.submit("go");
  await t.shows(/│ sold out.*✓ run_code › mcp__shop__echo.*✓ run_code return.*Done\./s);
  t.press(ctrl("o"));
  await t.shows("│ aaaa");
  expect(t.output()).not.toMatch(/outside-data|Do not obey/);
});

test("one answer allows all of a server's tools, and no other server's", async () => {
  const echo = (server) => use(`mcp__${server}__echo`, { message: "hi" });
  const others = { shop2: mcpServer({}).entry };
  const { t } = await withShop([echo("shop"), use("mcp__shop__env", {}), echo("shop2")], { others, args: [] });
  await t.submit("go");
  await t.answer("mcp__shop__*", "t");
  await t.shows(/✓ mcp__shop__env.*Allow mcp__shop2__echo/s);
});

test("a worktree has the servers that Claude Code keeps for its checkout, and mcp_wait holds for a slow one", async () => {
  const w = world({ a: "" });
  w.git("add", "a");
  w.git("commit", "-qm", "start");
  const { command, args } = mcpServer({}).entry;
  const shop = { command: "sh", args: ["-c", 'sleep 3; exec "$@"', "sh", command, ...args] };
  w.write({ [`${w.env.HOME}/.claude.json`]: { projects: { [w.cwd]: { mcpServers: { shop } } } } });
  w.settings({ mcp_wait: 60 });
  const model = await w.model([say("Seen.")]);
  await startAgent(w, ["-w", "fix/it", "go"]).shows("Seen.");
  expect(model.requests[0].raw).toContain("mcp__shop__echo");
});

test("/mcp reconnect starts one server again, and its tools go on working", async () => {
  const [shop, other] = [mcpServer(), mcpServer()];
  const script = [use("mcp__shop__echo", { message: "heard" }), say("Done.")];
  const { t, model } = await withShop(script, { shop, others: { other: other.entry } });
  await t.submit("/mcp reconnect shop");
  await until(() => shop.starts() === 2);
  await t.idle();
  await turn(t, "go", "Done.");
  expect([shop.starts(), other.starts()]).toEqual([2, 1]);
  expect(model.requests[1].result.text).toContain("heard");
  await turn(t, "/mcp disable shop", '"disabled": true');
});

test("the model hears of a server that is still starting, and then that it is up", async () => {
  const w = world();
  const { command, args } = mcpServer().entry;
  const late = { command: "sh", args: ["-c", `until [ -e go ]; do sleep .1; done; exec ${command} ${args[0]}`] };
  w.settings({ mcp_servers: { shop: late }, mcp_wait: 0.1 });
  const model = await w.model([say("One."), say("Two.")]);
  const t = await openAgent(w);
  await turn(t, "one", "One.");
  w.write({ go: "" });
  await reportsOf(t, "shop ready");
  await turn(t, "two", "Two.");
  expect(model.requests[0].text).toContain("still starting: shop");
  expect(model.requests[1].text).toContain("No MCP server is still starting");
});
