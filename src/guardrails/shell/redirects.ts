import type { Redirect, Redirection } from "unbash";
import type { Arg } from "./effects.ts";
import { reaches } from "./hazards.ts";
import { findUses } from "./place.ts";
import { COMPUTED_REDIRECT, obscure, type Trace } from "./trace.ts";
import type { Access, Hazard, Use, WorkingFolders } from "./types.ts";
import { expand, scalar, toHereDocument } from "./words.ts";

export interface Redirected {
  uses: Use[];
  hazards: Hazard[];
  /** Whether standard input was replaced, and with which text if it is given in place. */
  fed: boolean;
  input?: Arg;
}

const ACCESSES: Partial<Record<Redirect["operator"], Access[]>> = {
  "<": ["read"],
  "<&": ["read"],
  "<>": ["read", "write"],
};

export function readRedirects(redirects: readonly Redirection[], place: WorkingFolders, trace: Trace): Redirected {
  const found: Redirected = { uses: [], hazards: [], fed: false };
  for (const redirect of redirects) {
    if (readDescriptor(redirect) === 0)
      Object.assign(found, { fed: true, input: extractText(redirect, trace.environment.home) });
    if (redirect.type !== "Redirect" || !redirect.target) continue;
    for (const target of expand(redirect.target, place, trace)) {
      noteSigns(redirect, target, trace);
      if (isDuplication(redirect, target)) continue;
      const socket = /^\/dev\/(?:tcp|udp)\/([^/]*)/.exec(target.value);
      if (socket) found.hazards.push(reaches(target.known ? [socket[1]] : []));
      else
        found.uses.push(...(ACCESSES[redirect.operator] ?? ["write"]).flatMap((how) => findUses(place, [target], how)));
    }
  }
  if (found.uses.some((use) => !use.path)) obscure(trace, COMPUTED_REDIRECT);
  return found;
}

function readDescriptor({ descriptor, operator }: Redirection): number | undefined {
  if (descriptor) return descriptor.type === "FileDescriptor" ? descriptor.value : undefined;
  return operator.startsWith("<") ? 0 : 1;
}

function extractText(redirect: Redirection, home: string): Arg | undefined {
  if (redirect.type === "HereDoc") return toHereDocument(redirect, home);
  return redirect.type === "HereString" && redirect.target ? scalar(redirect.target, home) : undefined;
}

const isDuplication = ({ operator }: Redirect, target: Arg): boolean =>
  operator.endsWith("&") && /^(\d+-?|-)$/.test(target.value);

/** `1<file >/dev/stdout` opens a file for reading, then truncates it. */
function noteSigns(redirect: Redirect, target: Arg, trace: Trace): void {
  const descriptor = readDescriptor(redirect);
  const mayBeInput = isDuplication(redirect, target) ? !/^[12-]$/.test(target.value) : redirect.operator === "<";
  if (mayBeInput && (descriptor === 1 || descriptor === 2)) trace.signs.add("input as output");
  if (/^\/dev\/std(out|err)$/.test(target.value)) trace.signs.add("reopens output");
}
