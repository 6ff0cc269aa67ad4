import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { png } from "../lib/text/images.ts";
import { editor, pick } from "../support/editor.ts";
import { callToHost, callToServe } from "../support/hosts.ts";
import { mcpServer } from "../support/mcp-server.ts";
import { bash, say, use } from "../support/model.ts";
import { isRunning, needs, uniqueSleep, until } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";
import { FULL, KEY, world } from "../support/world.ts";

const write = (path, content = "new\n") => use("write", { path, content });
const never = () => new Promise(() => {});

describe("a turn", () => {
  test("streams text, thoughts, the plan and calls with their diffs, and prints only the protocol", async () => {
    const w = world({ "a.txt": "one\ntwo\n" });
    await w.model([
      { ...use("read", { path: "a.txt", offset: 1 }), thinking: "Look first." },
      use("edit", { path: "a.txt", old_string: "two", new_string: "2" }),
      use("plan", { steps: [{ id: "a", title: "Edit", status: "done" }] }),
      use("read", { path: "gone.txt" }),
      say("Changed it."),
    ]);
    const e = await editor(w, { flags: ["--verify", "true", "--allow", "bassh"] });
    expect(await (await e.open()).prompt("go")).toBe("end_turn");

    const diff = { type: "diff", path: w.path("a.txt"), oldText: "one\ntwo\n", newText: "one\n2\n" };
    expect(e.asked[0].toolCall.content[0]).toEqual(diff);
    expect(e.calls()).toMatchObject([
      { kind: "read", status: "completed", locations: [{ path: w.path("a.txt"), line: 1 }] },
      { kind: "edit", status: "completed", title: "edit a.txt", content: [diff] },
      { kind: "think" },
      { kind: "read", status: "failed" },
      { kind: "execute", title: "check true", status: "completed" },
    ]);
    expect(e.text("agent_thought_chunk")).toBe("Look first.");
    expect(e.text()).toMatch(/Warning: The rule bassh[\s\S]*Changed it\.\s.*```\nChanged +a\.txt/s);
    expect(e.all("plan")).toMatchObject([{ entries: [{ content: "Edit", status: "completed" }] }]);
    const { code, stdout, stderr } = await e.quit();
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    for (const line of stdout.trim().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
  });

  test("takes images, embedded files and links, and refuses what no model could take", async () => {
    const w = world({ "b c.txt": "on-disk" });
    const model = await w.model([say("Seen.")]);
    const session = await (await editor(w)).open();
    const image = { type: "image", mimeType: "image/jpeg", data: png(3000, 30).toString("base64") };
    await expect(session.prompt([{ ...image, data: "AAAA" }])).rejects.toThrow(/not text, PNG/);
    await expect(session.prompt(" ")).rejects.toThrow(/empty/);
    await session.prompt([
      { type: "text", text: "Compare " },
      { type: "resource_link", name: "b", uri: pathToFileURL(w.path("b c.txt")).href },
      { type: "resource", resource: { uri: "untitled:1", text: "unsaved" } },
      image,
    ]);
    const [{ text, raw }] = model.requests;
    expect(text).toContain(`Compare ${w.path("b c.txt")} untitled:1 [image]\nuntitled:1:\nunsaved`);
    expect(raw).toContain('"media_type":"image/png"');
    expect(raw).not.toContain("on-disk");
    expect(Buffer.from(/"data":"([^"]+)/.exec(raw)[1], "base64").readUInt32BE(16)).toBe(2000);
  });

  test.each([
    ["max_turn_requests", ["--max-steps", "1"], [use("glob", { pattern: "*" })]],
    ["max_tokens", ["--max-tokens", "10"], []],
    ["refusal", [], [{ text: "No.", stop: "refusal" }]],
  ])("stops with %s", async (reason, flags, script) => {
    const w = world();
    await w.model(script);
    expect(await (await (await editor(w, { flags })).open()).prompt("go")).toBe(reason);
  });

  test("a refused prompt, and all after it, leaves the history", async () => {
    const w = world();
    const refusal = { text: "No.", stop: "refusal" };
    const model = await w.model([say("Kept."), use("glob", { pattern: "dropped-call" }), refusal, say("Fine.")]);
    const session = await (await editor(w)).open();
    await session.prompt("kept-prompt");
    expect(await session.prompt("dropped-prompt")).toBe("refusal");
    expect(await session.prompt("next")).toBe("end_turn");
    expect(model.requests[3].raw.match(/(kept|dropped)-\w+/g)).toEqual(["kept-prompt"]);
  });

  test("ends with the receipt, when that has changed", async () => {
    const w = world();
    await w.model([write("a.txt"), say("Done."), say("Same.")]);
    const e = await editor(w, { flags: [...FULL, "--verify", "true"] });
    const session = await e.open();
    await session.prompt("go");
    await session.prompt("and?");
    expect(e.text()).toMatch(/^Done\.\s+```\nChanged .*a\.txt[^`]*true[^`]*```\s+Same\.$/);
  });

  test("asks about a host for the session, and gives a dev server's address", async (context) => {
    for (const program of ["bwrap", "curl"]) needs(context, program);
    const { host, files, call } = await callToHost();
    const w = world(files);
    const model = await w.model([call, callToServe(), say("Serving.")]);
    const e = await editor(w, { flags: ["--mode", "auto"], permit: () => pick("session") });
    await (await e.open()).prompt("go");
    expect(e.asked).toMatchObject([
      {
        toolCall: { title: `Connect to ${host}`, kind: "fetch" },
        options: [{ kind: "allow_always" }, { kind: "reject_once" }],
      },
    ]);
    expect(model.requests[1].result.text).toContain("from-the-host");
    await until(() => /is open at http/.test(e.text()));
  });

  test("a failure is an error with its cause, and the session goes on", async () => {
    const w = world();
    await w.model([{ status: 400, message: "no such model" }, say("Back.")]);
    const session = await (await editor(w)).open();
    await expect(session.prompt("go")).rejects.toThrow(/no such model/);
    expect(await session.prompt("again")).toBe("end_turn");
  });

  test("cancelling ends a command, whose output was shown as it ran", async () => {
    const [w, sleep] = [world(), uniqueSleep()];
    await w.model([bash(`echo $((6*7)); ${sleep}`), say("Here.")]);
    const e = await editor(w, { flags: FULL });
    const session = await e.open();
    const turn = session.prompt("go");
    await until(() => e.calls()[0]?.content?.[0].content.text === "```\n42\n```");
    await expect(session.prompt("too soon")).rejects.toThrow(/still working/);
    await session.cancel();
    expect(await turn).toBe("cancelled");
    expect(isRunning(sleep)).toBe(false);
    expect(await session.prompt("again")).toBe("end_turn");
  });
});

describe("permissions", () => {
  test("a call is refused or allowed for the session, and a critical one has no lasting choice", async () => {
    const w = world({ ".env": "A=1\n" });
    await w.model([write("a"), write("b"), write("b", "2"), use("read", { path: ".env" }), say("Done.")]);
    const answers = ["refuse", "session", "session"];
    const e = await editor(w, { permit: () => pick(answers.shift()) });
    await (await e.open()).prompt("go");
    expect(e.asked.map(({ options }) => options.map(({ kind }) => kind).join())).toEqual([
      "allow_once,allow_always,reject_once",
      "allow_once,allow_always,reject_once",
      "allow_once,reject_once",
    ]);
    expect(e.calls().map(({ status }) => status)).toEqual(["failed", "completed", "completed", "failed"]);
    expect([w.exists("a"), w.read("b")]).toEqual([false, "2"]);
  });

  test.each([
    ["never answers", never],
    ["answers that it is cancelled", () => ({ outcome: { outcome: "cancelled" } })],
  ])("nothing runs when the editor %s", async (_, permit) => {
    const w = world();
    await w.model([write("a")]);
    const e = await editor(w, { permit });
    const session = await e.open();
    const turn = session.prompt("go");
    await until(() => e.asked.length > 0);
    if (permit === never) await session.cancel();
    expect([await turn, w.exists("a")]).toEqual(["cancelled", false]);
  });

  test("a sub-agent asks too, and its changes show on the call that started it", async () => {
    const w = world();
    await w.model([use("delegate", { task: "t", agent: "work" }), write("a"), say("Wrote."), say("Done.")]);
    const e = await editor(w);
    await (await e.open()).prompt("go");
    expect(e.calls()).toMatchObject([
      { status: "completed", content: [{}, { type: "diff", oldText: null, newText: "new\n" }] },
      { status: "completed", kind: "edit" },
    ]);
  });

  test("modes can be changed, but neither that nor loading leads to full", async () => {
    const w = world();
    await w.model([say("Hi."), write("a"), say("Done.")]);
    const { session: id } = await w.run([...FULL, "hello"]);
    const e = await editor(w);
    const session = await e.load(id);
    expect(session.modes.currentModeId).toBe("ask");
    expect(session.modes.availableModes.map((mode) => mode.id)).toEqual(["plan", "ask", "edit", "auto"]);
    await expect(session.setMode("full")).rejects.toThrow(/--mode full/);
    await session.setMode("edit");
    await session.prompt("go");
    expect([e.asked, w.exists("a")]).toEqual([[], true]);
  });
});

describe("a question", () => {
  const script = [use("ask_user", { question: "Which colour?", options: ["red", "blue"] }), say("Fine.")];

  test.each([
    [
      "a form",
      {
        capabilities: { elicitation: { form: {} } },
        elicit: () => ({ action: "accept", content: { choice: "blue" } }),
      },
    ],
    ["buttons", { permit: () => pick("2") }],
  ])("is answered with %s", async (_, options) => {
    const w = world();
    const model = await w.model(script);
    await (await (await editor(w, options)).open()).prompt("go");
    expect(model.requests[1].result.text).toBe("The user answered: blue");
  });

  test("is answered by the next message", async () => {
    const w = world();
    const model = await w.model(script);
    const e = await editor(w, { permit: () => pick("other") });
    const session = await e.open();
    expect([await session.prompt("go"), e.text().trim()]).toEqual(["end_turn", "Which colour?"]);
    expect(await session.prompt("green")).toBe("end_turn");
    expect(model.requests[1].result.text).toBe("The user answered: green");
  });
});

describe("sessions", () => {
  test("a paused one is listed, shows its history, and asks again", async () => {
    const w = world();
    await w.model([{ ...write("a"), text: "First." }, write("b"), say("Done.")]);
    const { session: id } = await w.run(["--allow", "edit(a)", "make both"], 3);
    const e = await editor(w);
    const { sessions } = await e.agent.request("session/list", { cwd: w.cwd });
    expect(sessions).toMatchObject([{ sessionId: id, title: "make both" }]);
    await e.load(id);
    expect([e.text("user_message_chunk"), e.text()]).toEqual(["make both", "First."]);
    expect(e.calls()[0]).toMatchObject({ status: "completed", content: [{ type: "diff", path: w.path("a") }] });
    await until(() => e.text().includes("Done."));
    expect([e.asked.length, w.exists("b")]).toEqual([1, true]);
  });

  test("two work at once, each in its own folder", async () => {
    const [w, other] = [world(), world()];
    const model = await w.model(async ({ step }) => {
      await until(() => model.requests.length >= 2);
      return step ? say("Done.") : bash("pwd > where");
    });
    const e = await editor(w, { flags: FULL });
    const sessions = await Promise.all([e.open(), e.open({ cwd: other.cwd })]);
    await Promise.all(sessions.map((session) => session.prompt("go")));
    expect([w.read("where"), other.read("where")]).toEqual([`${w.cwd}\n`, `${other.cwd}\n`]);
    expect(new Set(e.all("tool_call").map(({ session }) => session)).size).toBe(2);
    await e.agent.request("session/close", { sessionId: sessions[0].id });
    await expect(sessions[0].prompt("more")).rejects.toThrow(/not found/i);
  });

  test("what cannot be opened says why, and a missing key asks for authentication", async () => {
    const w = world();
    delete w.env.ANTHROPIC_API_KEY;
    const e = await editor(w);
    await expect(e.open()).rejects.toMatchObject({
      code: -32000,
      message: expect.stringContaining("ANTHROPIC_API_KEY"),
    });
    await expect(e.open({ cwd: "project" })).rejects.toThrow(/absolute/);
    await expect(e.open({ cwd: w.path("gone") })).rejects.toThrow(/not a directory/);
    await expect(e.load("nobody")).rejects.toThrow(/no session "nobody"/);
    expect(await w.misuse(["acp", "--output", "json"])).toContain("--output");
    expect(await w.misuse(["acp", "-C", "."])).toContain("-C");
  });

  test("the editor's MCP servers are used, and one that fails is a notice", async () => {
    const w = world();
    const model = await w.model([use("mcp__shop__env", { name: "COLOUR" }), say("Done.")]);
    const remote = await serve((_, response) => response.writeHead(500).end());
    const headers = [{ name: "X-Team", value: "blue" }];
    const mcpServers = [
      { name: "shop", ...mcpServer().entry, env: [{ name: "COLOUR", value: "teal" }] },
      ...["http", "sse"].map((type) => ({ type, name: type, url: `${remote.url}/${type}`, headers })),
    ];
    const e = await editor(w, { capabilities: { session: { notices: {} } } });
    await (await e.open({ mcpServers })).prompt("go");
    expect(model.requests[1].result.text).toContain("teal");
    expect(remote.requests.map(({ method, url, headers }) => `${method} ${url} ${headers["x-team"]}`)).toEqual(
      expect.arrayContaining(["POST /http blue", "GET /sse blue"]),
    );
    expect(e.all("notice").map(({ title }) => title)).toContainEqual(expect.stringMatching(/sse is not available/));
    expect(e.seen.stdout).not.toContain(KEY);
  });

  test.each([
    ["its input ends", 0, (e) => e.child.stdin.end()],
    ["it is terminated", 143, (e) => e.child.kill("SIGTERM")],
  ])("nothing outlives the program when %s", async (_, code, end) => {
    const [w, sleep, server] = [world(), uniqueSleep(), mcpServer()];
    await w.model([bash(sleep)]);
    const e = await editor(w, { flags: FULL });
    const session = await e.open({ mcpServers: [{ name: "shop", ...server.entry, env: [] }] });
    await e.open();
    session.prompt("go").catch(() => {});
    await until(() => isRunning(sleep));
    end(e);
    expect(await e.done).toMatchObject({ code, stderr: "" });
    expect([isRunning(sleep), isRunning(server.script)]).toEqual([false, false]);
    expect(await w.json(["sessions", "list"])).toMatchObject([{ id: session.id, status: "interrupted" }]);
  });
});
