import { sha256 } from "../lib/files.ts";
import { splitTerms } from "../lib/search/terms.ts";
import type { Database, Values } from "./database.ts";
import { entityName } from "./entities.ts";
import { type Memory, MIN_TRUST, toWording } from "./record.ts";

/** The database as one project sees it. */
export interface View {
  db: Database;
  project: [string, ...string[]];
}

/** The hard filters, beyond scope. */
export interface Filter {
  /** Also those that have expired or been superseded. */
  all?: boolean;
  trusted?: boolean;
  entity?: string;
  /** Bounds on when a memory was made, both included. */
  since?: string;
  until?: string;
  /** For a list: at most this many. */
  latest?: number;
}

export interface Stored {
  key: number;
  memory: Memory;
}

const USER = "user";

/** A condition on the table `memories`, with its values. */
export function condition({ project }: View, { all, trusted, entity, since, until }: Filter): [string, Values] {
  const tests = [
    "owner IN (SELECT value FROM json_each(:owners))",
    !all && "superseded_by IS NULL AND (expires_at IS NULL OR expires_at > :now)",
    trusted && `trust >= ${MIN_TRUST}`,
    entity && "key IN (SELECT key FROM entities WHERE name = :entity)",
    since && "created_at >= :since",
    until && "created_at <= :until",
  ];
  const values = {
    owners: JSON.stringify([USER, ...project]),
    now: new Date().toISOString(),
    entity: entityName(entity ?? ""),
    since: since ?? null,
    until: until ?? null,
  };
  return [tests.filter(Boolean).join(" AND "), values];
}

/** One column, since the driver is slow to hand over many. A patch drops the fields that are null. */
const AS_JSON = `json_patch('{}', json_object(
  'id', id, 'text', text, 'kind', kind, 'scope', iif(owner = '${USER}', 'user', 'project'),
  'importance', importance, 'trust', trust, 'source', source, 'evidence', evidence, 'entities', json(entities),
  'confirmations', confirmations, 'created_at', created_at, 'updated_at', updated_at,
  'expires_at', expires_at, 'superseded_by', superseded_by))`;

/** `index` is named because, with no statistics, SQLite would take the one on `owner` and read the whole project. */
function select(view: View, filter: Filter, index: string, rest: string, values: Values): Stored[] {
  const [where, bound] = condition(view, filter);
  return view.db
    .all<{ key: number; json: string }>(
      `SELECT key, ${AS_JSON} AS json FROM memories ${index} WHERE ${where} ${rest}`,
      { ...bound, ...values },
    )
    .map(({ key, json }) => ({ key, memory: JSON.parse(json) }));
}

/** The latest first. */
export const listed = (view: View, filter: Filter): Stored[] =>
  select(view, filter, "", "ORDER BY updated_at DESC, key DESC LIMIT :latest", { latest: filter.latest ?? -1 });

export const withKeys = (view: View, filter: Filter, keys: number[]): Stored[] =>
  select(view, filter, "NOT INDEXED", "AND key IN (SELECT value FROM json_each(:keys))", {
    keys: JSON.stringify(keys),
  });

export const withId = (view: View, id: string): Stored | undefined =>
  select(view, { all: true }, "", "AND id = :id", { id })[0];

/** It may have expired, since stating it again revives it. */
export const findDuplicate = (view: View, text: string): Stored | undefined =>
  select(view, { all: true }, "INDEXED BY by_wording", "AND wording = :wording AND superseded_by IS NULL", {
    wording: sha256(toWording(text)),
  })[0];

/** The keys of the memories that are about any of these names, the most important first. */
export function keysAbout(view: View, filter: Filter, names: string[], limit: number): number[] {
  const [where, values] = condition(view, filter);
  const about = "SELECT key FROM entities WHERE name IN (SELECT value FROM json_each(:names))";
  return view.db
    .all<{ key: number }>(
      `SELECT key FROM memories NOT INDEXED WHERE key IN (${about}) AND ${where}
       ORDER BY importance DESC, key DESC LIMIT :limit`,
      { ...values, names: JSON.stringify(names), limit },
    )
    .map(({ key }) => key);
}

/** In any project. */
export const isTaken = ({ db }: View, id: string): boolean =>
  db.all("SELECT 1 FROM memories WHERE id = :id", { id }).length > 0;

const indexedTerms = ({ text, entities }: Memory): string[] => {
  const lower = text.toLowerCase();
  return splitTerms([text, ...entities.filter((name) => !lower.includes(name))].join(" "));
};

/** Stores a memory, in place of the one with its id. Its vector is made again when it is next wanted. */
export function save(view: View, memory: Memory): void {
  const { db, project } = view;
  remove(view, memory.id);
  const key = db.run(
    `INSERT INTO memories (id, owner, superseded_by, expires_at, importance, trust, kind, confirmations,
       created_at, updated_at, wording, text, source, evidence, entities)
     VALUES (:id, :owner, :superseded_by, :expires_at, :importance, :trust, :kind, :confirmations,
       :created_at, :updated_at, :wording, :text, :source, :evidence, :entities)`,
    {
      ...memory,
      owner: memory.scope === "user" ? USER : project[0],
      superseded_by: memory.superseded_by ?? null,
      expires_at: memory.expires_at ?? null,
      evidence: memory.evidence ?? null,
      wording: sha256(toWording(memory.text)),
      entities: JSON.stringify(memory.entities),
    },
  );
  db.run("INSERT INTO words (rowid, terms) VALUES (:key, :terms)", { key, terms: indexedTerms(memory).join(" ") });
  for (const name of memory.entities) db.run("INSERT INTO entities VALUES (:name, :key)", { name, key });
}

export function remove(view: View, id: string): void {
  // Even a deletion of nothing makes the index write out what it has gathered, which would slow an import.
  if (isTaken(view, id)) view.db.run("DELETE FROM memories WHERE id = :id", { id });
}

/** Erases what was last stated before this time, in every project. */
export function eraseOlder(db: Database, before: string): void {
  if (db.all("SELECT 1 FROM memories WHERE updated_at < :before LIMIT 1", { before }).length === 0) return;
  db.run("DELETE FROM memories WHERE updated_at < :before", { before });
  db.scrub();
}
