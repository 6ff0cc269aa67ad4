import * as z from "zod/mini";
import type { Entry, NewEntry } from "../core/entries.ts";
import { NOTE_SECTIONS } from "../core/outcome.ts";
import { RISKS } from "../core/permissions.ts";
import { STEP_STATUSES } from "../core/plan.ts";

type Shapes = Record<NewEntry["type"], z.ZodMiniType>;

/** Loose objects: only what the folds, the requests and the gate go on to use is checked. */
function buildShapes(): Shapes {
  const [object, string, number, array] = [z.looseObject, z.string, z.number, z.array];
  const [optional, literal, boolean] = [z.optional, z.literal, z.boolean];
  const id = string().check(z.regex(/^[\w-]{1,80}$/));
  const count = number().check(z.gte(0));
  const usage = object({ input: count, output: count, cache_read: count, cache_write: count });
  const cost = z.nullable(count);
  const image = object({ type: literal("image"), data: string() });
  const text = object({ type: literal("text"), text: string() });
  const input = z.record(string(), z.unknown());
  const call = object({ type: literal("call"), id, name: string(), input, fault: optional(string()) });
  const note = object({ section: z.enum(NOTE_SECTIONS), text: string() });
  const summary = object({ level: string(), from: count, to: count, text: string() });
  const block = z.union([
    text,
    call,
    object({ type: literal("thinking"), text: string(), signature: string() }),
    object({ type: literal("redacted_thinking"), data: string() }),
  ]);
  const budget = z.partialRecord(z.enum(["steps", "tokens", "cost", "time"]), count);
  const question = optional(object({ text: string(), options: array(string()) }));
  const shown = { tool: string(), target: string(), preview: string(), why: string() };
  const anything = object({});

  return {
    session: object({ id }),
    options: object({
      options: object({ cwd: string(), workspace: string(), model: string(), deny: array(string()), budget }),
    }),
    name: object({ name: string() }),
    prefix: object({ system: string(), tools: array(object({ name: id, description: string(), schema: input })) }),
    prompt: object({ text: string(), attachments: optional(array(z.union([text, image]))) }),
    notice: object({
      topic: string(),
      text: string(),
      whole: optional(string()),
      recalled: optional(array(object({ text: string() }))),
    }),
    reply: object({ model: string(), blocks: array(block), usage, cost }),
    fault: object({ message: string(), usage: optional(usage), cost: optional(cost) }),
    window: object({ model: string(), tokens: count }),
    summary: object({ text: string(), notes: array(note), usage, cost }),
    compaction: object({
      clearBefore: count,
      cut: optional(object({ before: count, head: array(string()), summaries: array(summary) })),
    }),
    retract: object({ claim: string(), correction: string() }),
    plan: object({
      steps: array(
        object({
          id: string(),
          title: string(),
          status: z.enum(STEP_STATUSES),
          depends_on: optional(array(string())),
          check: optional(string()),
        }),
      ),
    }),
    task: object({ call }),
    child: object({ child: id, upTo: count, usage: optional(usage), cost: optional(cost) }),
    candidate: object({ candidate: anything }),
    aside: object({ text: string(), usage: optional(usage), cost: optional(cost) }),
    inner: object({ parent: id, call }),
    decision: object({ call: id, target: string(), why: string() }),
    pending: object({
      pending: object({ id, input, risk: z.enum(RISKS), rules: array(string()), question, ...shown }),
    }),
    answer: object({ call: id, answer: anything }),
    grant: object({ rules: optional(array(string())), generated: optional(array(object({ path: string() }))) }),
    start: object({ call: id }),
    blocked: object({ call: id, hosts: array(string()) }),
    tracking: object({ snapshot: string() }),
    trial: object({ command: string(), files: array(string()), output: string() }),
    undoing: object({ to: count, planned: array(object({ path: string() })) }),
    outcome: object({
      call: id,
      text: string(),
      images: optional(array(image)),
      note: optional(note),
    }),
    check: object({ command: string(), passed: boolean(), output: string() }),
    verdict: object({ problem: optional(string()) }),
    shell: object({ command: string(), output: string() }),
    undo: object({
      changes: array(object({ path: string() })),
      skipped: array(object({ path: string(), reason: string() })),
    }),
    rewind: object({ to: count }),
    end: object({ status: string() }),
    strip: anything,
    begin: anything,
    crash: anything,
    background: object({ changes: array(object({ path: string() })) }),
    import: anything,
  };
}

/** A new session reads no entry, and so does not pay for them. */
let shapes: Shapes | undefined;

/** The first field of an entry that is missing or of the wrong kind. */
export function faultyField(entry: Entry): string | undefined {
  shapes ??= buildShapes();
  if (!Object.hasOwn(shapes, entry.type)) return "type";
  if (typeof entry.at !== "number") return "at";
  return shapes[entry.type].safeParse(entry).error?.issues[0]?.path.join(".");
}
