import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../../lib/files.ts";
import { realPath } from "../../lib/paths.ts";
import type { Locations } from "../home.ts";
import { findMainCheckout } from "../main-checkout.ts";
import { readStored, writeStored } from "../stored.ts";
import { NOT_SHOWN } from "./enables.ts";
import { readProject, type TrustRequest } from "./project.ts";

export type { TrustRequest };

const TRUST_VERSION = 1;
const MAX_EARLIER = 16;

type Decision = "granted" | "declined";

/** What trusting the workspace would enable, whether or not it is trusted. Undefined when nothing needs trust. */
export async function trustRequest(locations: Locations): Promise<TrustRequest | undefined> {
  return (await readProject(locations)).request;
}

export const isTrusted = (agentHome: string, workspace: string, digest: string): boolean =>
  (decisionOn(agentHome, workspace, digest) ?? decisionOn(agentHome, findMainCheckout(workspace), digest)) ===
  "granted";

export const wasDeclined = (agentHome: string, workspace: string, digest: string): boolean =>
  decisionOn(agentHome, workspace, digest) === "declined";

export const grantTrust = (agentHome: string, workspace: string, digest: string, enables: string[] = []): void =>
  decide(agentHome, workspace, digest, "granted", enables.map(sha256));

/** Those of these lines that the last grant did not cover. One that leaves out a value may have changed unseen. */
export function listNewSince(agentHome: string, workspace: string, enables: string[]): string[] {
  const { items } = readRecord(agentHome, workspace) ?? readRecord(agentHome, findMainCheckout(workspace)) ?? {};
  return enables.filter((line) => !Array.isArray(items) || !items.includes(sha256(line)) || line.endsWith(NOT_SHOWN));
}

export const declineTrust = (agentHome: string, workspace: string, digest: string): void =>
  decide(agentHome, workspace, digest, "declined");

/** Forgets the decision, and says whether it had been a grant. */
export function revokeTrust(agentHome: string, workspace: string): boolean {
  const wasGranted = readRecord(agentHome, workspace)?.decision === "granted";
  fs.rmSync(recordFile(agentHome, workspace), { force: true });
  return wasGranted;
}

function decisionOn(agentHome: string, workspace: string, digest: string): unknown {
  const record = readRecord(agentHome, workspace);
  if (record?.digest === digest) return record.decision;
  return listGranted(record).includes(digest) ? "granted" : undefined;
}

/** The latest last. Branches differ in their settings, and going back to one should not ask again. */
const listGranted = ({ decision, digest, earlier }: Record<string, unknown> = {}): unknown[] =>
  decision === "granted" ? [...(Array.isArray(earlier) ? earlier : []), digest] : [];

function decide(agentHome: string, workspace: string, digest: string, decision: Decision, items?: string[]): void {
  // Reading first also refuses to overwrite a newer release's record.
  const earlier = listGranted(readRecord(agentHome, workspace)).filter((each) => each !== digest);
  writeStored(recordFile(agentHome, workspace), TRUST_VERSION, {
    workspace: realPath(workspace),
    digest,
    decision,
    items,
    ...(decision === "granted" && earlier.length > 0 && { earlier: earlier.slice(-MAX_EARLIER) }),
  });
}

const readRecord = (agentHome: string, workspace: string): Record<string, unknown> | undefined =>
  readStored(recordFile(agentHome, workspace), TRUST_VERSION);

/** One file a workspace, replaced whole, so that several processes need no lock. */
const recordFile = (agentHome: string, workspace: string): string =>
  path.join(agentHome, "trust", `${sha256(realPath(workspace))}.json`);
